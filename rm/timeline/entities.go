package timeline

import (
	"strings"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
)

// entity adds events and facts to whatever the server has under the same type and id. The server
// files it by the start time that it first hears, so each names it, and they may arrive in any order.
type entity struct {
	Type    string              `json:"entitytype"`
	ID      string              `json:"entity"`
	Start   int64               `json:"starttime"`
	Events  []event             `json:"events"`
	Filters map[string][]string `json:"primaryfilters,omitempty"`
	Info    info                `json:"otherinfo,omitempty"`
}

type event struct {
	Type string `json:"eventtype"`
	At   int64  `json:"timestamp"`
	Info info   `json:"eventinfo,omitempty"`
}

type info map[string]any

// The types of entities, which also begin the names of their events and facts.
const (
	app       = "YARN_APPLICATION"
	attempt   = "YARN_APPLICATION_ATTEMPT"
	container = "YARN_CONTAINER"
)

func (c *Client) entity(e entry) entity {
	switch event := e.event.(type) {
	case *cluster.AppEvent:
		return appEntity(event)
	case *cluster.AttemptEvent:
		return c.attemptEntity(event)
	default:
		return c.containerEntity(event.(*cluster.ContainerEvent))
	}
}

func statusName(status pb.FinalApplicationStatus) string {
	return strings.TrimPrefix(status.String(), "APP_")
}

func appEntity(e *cluster.AppEvent) entity {
	out := entity{Type: app, ID: e.ID.String(), Start: e.Submitted}
	switch e.Step {
	case cluster.AppCreated:
		out.Events = []event{{app + "_CREATED", e.At, nil}, {app + "_ACLS_UPDATED", e.At, nil}}
		out.Info = originInfo(e)
	case cluster.AppLaunched:
		out.Events = []event{{app + "_LAUNCHED", e.At, nil}}
	case cluster.AppRunning:
		out.Events = []event{{app + "_STATE_UPDATED", e.At, info{app + "_STATE": "RUNNING"}}}
	case cluster.AppUpdated:
		out.Events = []event{{app + "_UPDATED", e.At, info{app + "_QUEUE": e.Queue, app + "_PRIORITY": e.Priority}}}
	case cluster.AppFinished:
		o := e.Outcome
		end := info{app + "_STATE": o.State.String(), app + "_FINAL_STATUS": statusName(o.Status), app + "_DIAGNOSTICS_INFO": o.Diagnostics}
		if o.LastAttempt > 0 {
			end[app+"_LATEST_APP_ATTEMPT"] = e.ID.Attempt(o.LastAttempt).String()
		}
		out.Events = []event{{app + "_FINISHED", e.At, end}}
		out.Info = info{
			app + "_MEMORY": o.MemorySeconds, app + "_CPU": o.VCoreSeconds,
			app + "_MEM_PREEMPT_METRIC": o.PreemptedMemorySeconds, app + "_CPU_PREEMPT_METRIC": o.PreemptedVCoreSeconds,
		}
	}
	return out
}

func originInfo(e *cluster.AppEvent) info {
	o := e.Origin
	facts := info{
		app + "_NAME": o.Name, app + "_TYPE": o.Type, app + "_USER": o.User, app + "_QUEUE": e.Queue, app + "_PRIORITY": e.Priority,
		app + "_SUBMITTED_TIME": e.Submitted, app + "_TAGS": append([]string{}, o.Tags...), app + "_VIEW_ACLS": o.ViewACL,
		app + "_UNMANAGED_APPLICATION": o.Unmanaged, app + "_STATE": "NEW_SAVING", "YARN_APP_NODE_LABEL_EXPRESSION": o.Label,
	}
	if !o.Unmanaged {
		facts["YARN_AM_NODE_LABEL_EXPRESSION"] = o.MasterLabel
	}
	if len(o.Command) > 0 { // the store forgets it once the application has ended
		facts["YARN_AM_CONTAINER_LAUNCH_COMMAND"] = o.Command
	}
	return facts
}

func (c *Client) attemptEntity(e *cluster.AttemptEvent) entity {
	r := e.Report
	id := ids.AttemptFromProto(r.GetApplicationAttemptId())
	facts := info{attempt + "_TRACKING_URL": r.GetTrackingUrl(), attempt + "_ORIGINAL_TRACKING_URL": r.GetOriginalTrackingUrl()}
	if r.AmContainerId != nil {
		facts[attempt+"_MASTER_CONTAINER"] = ids.ContainerFromProto(r.AmContainerId).String()
	}
	kind := attempt + "_REGISTERED"
	if e.Finished {
		kind = attempt + "_FINISHED"
		facts[attempt+"_STATE"] = strings.TrimPrefix(r.GetYarnApplicationAttemptState().String(), "APP_ATTEMPT_")
		facts[attempt+"_FINAL_STATUS"], facts[attempt+"_DIAGNOSTICS_INFO"] = statusName(e.Status), r.GetDiagnostics()
		if r.GetYarnApplicationAttemptState() != pb.YarnApplicationAttemptState_APP_ATTEMPT_FINISHED { // its page would be ours, which we will forget
			page := c.scheme + "://" + c.address + "/applicationhistory/app/" + id.App.String()
			facts[attempt+"_TRACKING_URL"], facts[attempt+"_ORIGINAL_TRACKING_URL"] = page, page
		}
	} else {
		facts[attempt+"_HOST"], facts[attempt+"_RPC_PORT"] = r.GetHost(), r.GetRpcPort()
	}
	return entity{
		Type: attempt, ID: id.String(), Start: r.GetStartTime(), Events: []event{{kind, e.At, facts}},
		Filters: map[string][]string{attempt + "_PARENT": {id.App.String()}},
	}
}

func (c *Client) containerEntity(e *cluster.ContainerEvent) entity {
	const allocated = container + "_ALLOCATED"
	out := entity{
		Type: container, ID: e.ID.String(), Start: e.Started,
		Filters: map[string][]string{container + "_PARENT": {e.ID.Attempt.String()}},
		Info:    info{allocated + "_HOST": e.Node.ID.Host, allocated + "_PORT": e.Node.ID.Port},
	}
	if e.Ended != 0 {
		out.Events = []event{{container + "_FINISHED", e.Ended, info{
			container + "_STATE": "COMPLETE", container + "_EXIT_STATUS": e.Exit, container + "_DIAGNOSTICS_INFO": e.Diagnostics,
		}}}
		return out
	}
	out.Events = []event{{container + "_CREATED", e.Started, nil}}
	out.Info[allocated+"_MEMORY"], out.Info[allocated+"_VCORE"], out.Info[allocated+"_PRIORITY"] = e.MemoryMiB, e.VCores, e.Priority
	out.Info[allocated+"_HOST_HTTP_ADDRESS"] = c.scheme + "://" + e.Node.HTTP
	return out
}
