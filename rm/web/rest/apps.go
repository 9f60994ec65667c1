package rest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
	"github.com/bobbin-yarn/bobbin/rm/scheduler"
	"github.com/bobbin-yarn/bobbin/rm/web"
)

// apps streams the list, the newest first, so its size costs no memory.
func (s server) apps(r *http.Request) (answer, error) {
	filter, err := s.readFilter(r)
	if err != nil {
		return nil, err
	}
	view, err := s.readView(r)
	if err != nil {
		return nil, err
	}
	limit := filter.Limit
	if filter.finalStatus != nil { // which the limit must follow
		filter.Limit = nil
	}
	by, listed := s.Caller(r.Context()), int64(0)
	details := web.Stream(s.RM, s.FindApps(by, filter.GetApplicationsRequest), func(c *cluster.Cluster, app cluster.AppSummary) (cluster.AppDetails, bool) {
		if limit != nil && listed == *limit {
			return cluster.AppDetails{}, false
		}
		d, err := c.AppDetails(by, ids.AppFromProto(app.Context.GetApplicationId()), !view.omits[partAsks])
		if err != nil || !filter.stillPasses(d) {
			return d, false
		}
		listed++
		return d, true
	})
	return wrapped("apps", fields{"app", httpd.Lazily(details, view.describe)}), nil
}

func (s server) app(r *http.Request, id ids.App) (answer, error) {
	view, err := s.readView(r)
	if err != nil {
		return nil, err
	}
	d, err := s.details(r, id)
	if err != nil {
		return nil, err
	}
	return wrapped("app", view.describe(d)), nil
}

func (s server) details(r *http.Request, id ids.App) (cluster.AppDetails, error) {
	by := s.Caller(r.Context())
	d, err := web.Query(s.RM, func(c *cluster.Cluster) (cluster.AppDetails, error) { return c.AppDetails(by, id, true) })
	if err != nil {
		return d, noSuchApp(r)
	}
	return d, nil
}

func noSuchApp(r *http.Request) error {
	return httpd.NotFound.Errorf("app with id: %s not found", r.PathValue("app"))
}

// The parts of an application that deSelects can leave out.
const (
	partAsks = iota
	partTimeouts
	partLabel
	partMasterLabel
	partHoldings
)

var partNames = [...]string{"resourceRequests", "timeouts", "appNodeLabelExpression", "amNodeLabelExpression", "resourceInfo"}

// appView is how one request wants applications described.
type appView struct {
	server
	omits     [len(partNames)]bool
	clusterID any    // of an HA pair
	space     fields // of each description in turn, since it is sent before the next is made
}

func (s server) readView(r *http.Request) (appView, error) {
	view := appView{server: s, space: make(fields, 0, 128)}
	if id := s.Conf.Get("yarn.resourcemanager.cluster-id"); id != "" {
		view.clusterID = id
	}
	for _, name := range list(r, "deSelects") {
		part := slices.IndexFunc(partNames[:], func(known string) bool { return strings.EqualFold(known, name) })
		if part < 0 {
			return view, httpd.BadRequest.Errorf("Invalid deSelects string %s specified. It should be one of [%s]", name, strings.Join(partNames[:], ", "))
		}
		view.omits[part] = true
	}
	return view, nil
}

func (v appView) describe(d cluster.AppDetails) fields {
	var ui, link any = "UNASSIGNED", nil
	if d.GetYarnApplicationState() >= pb.YarnApplicationState_RUNNING {
		if ui = "History"; d.GetFinishTime() == 0 {
			ui = "ApplicationMaster"
		}
		if link = d.GetTrackingUrl(); d.GetTrackingUrl() != "N/A" && !strings.Contains(d.GetTrackingUrl(), "://") {
			link = conf.WebScheme(v.Conf) + "://" + d.GetTrackingUrl()
		}
	}
	f := v.space
	f = append(f,
		"id", ids.AppFromProto(d.GetApplicationId()).String(), "user", d.GetUser(), "name", d.GetName(), "queue", d.GetQueue(),
		"state", d.GetYarnApplicationState(), "finalStatus", javaName(d.GetFinalApplicationStatus(), "APP_"),
		"progress", 100*d.GetProgress(), "trackingUI", ui, "trackingUrl", link, "diagnostics", d.GetDiagnostics(),
		"clusterId", v.ID, "rmClusterId", httpd.Unless(!d.Viewable, v.clusterID), "applicationType", d.GetApplicationType(),
		"applicationTags", strings.Join(d.GetApplicationTags(), ","), "priority", d.GetPriority().GetPriority())
	f = v.addUsage(v.addRun(f, d), d)
	if len(d.Asks) > 0 && !v.omits[partAsks] {
		f = append(f, "resourceRequests", httpd.Each(d.Asks, v.ask))
	}
	if d.Viewable {
		f = append(f, "logAggregationStatus", javaName(d.GetLogAggregationStatus(), "LOG_"))
	}
	f = append(f, "unmanagedApplication", d.GetUnmanagedApplication())
	if d.Label != nil && !v.omits[partLabel] {
		f = append(f, "appNodeLabelExpression", *d.Label)
	}
	if d.MasterLabel != nil && !v.omits[partMasterLabel] {
		f = append(f, "amNodeLabelExpression", *d.MasterLabel)
	}
	if d.Holdings != nil && !v.omits[partHoldings] {
		f = append(f, "resourceInfo", fields{"resourceUsagesByPartition", httpd.Each(d.Holdings, func(h scheduler.Holding) fields {
			return v.leafHolding(h, h.MasterLimit)
		})})
	}
	if !v.omits[partTimeouts] {
		f = append(f, "timeouts", fields{"timeout", []fields{lifetime(d)}})
	}
	return f
}

// addRun adds when and where the application runs.
func (v appView) addRun(f fields, d cluster.AppDetails) fields {
	if !d.Viewable {
		return append(f, "startedTime", 0, "launchTime", 0, "finishedTime", 0, "elapsedTime", 0, "masterNodeId", "")
	}
	f = append(f, "startedTime", d.GetStartTime(), "launchTime", d.GetLaunchTime(), "finishedTime", d.GetFinishTime(),
		"elapsedTime", elapsed(d.GetStartTime(), d.GetFinishTime()))
	node := ""
	if m := d.Master; m != nil {
		f, node = append(f, "amContainerLogs", v.logsLink(m, d.GetUser()), "amHostHttpAddress", m.Node.HTTP), m.Node.ID.String()
	}
	if d.GetHost() != "N/A" && d.GetRpcPort() != -1 {
		f = append(f, "amRPCAddress", fmt.Sprint(d.GetHost(), ":", d.GetRpcPort()))
	}
	return append(f, "masterNodeId", node)
}

func elapsed(start, finish int64) int64 { return max(cmp.Or(finish, time.Now().UnixMilli())-start, 0) }

func (s server) logsLink(master *cluster.Grant, user string) string {
	return conf.WebScheme(s.Conf) + "://" + master.Node.HTTP + "/node/containerlogs/" + master.ID.String() + "/" + url.PathEscape(user)
}

func (v appView) addUsage(f fields, d cluster.AppDetails) fields {
	use, lost := d.GetAppResourceUsage(), d.Preempted
	if !d.Viewable {
		use = nil
	}
	return append(f,
		"allocatedMB", use.GetUsedResources().GetMemory(), "allocatedVCores", use.GetUsedResources().GetVirtualCores(),
		"reservedMB", use.GetReservedResources().GetMemory(), "reservedVCores", use.GetReservedResources().GetVirtualCores(),
		"runningContainers", use.GetNumUsedContainers(), "memorySeconds", use.GetMemorySeconds(), "vcoreSeconds", use.GetVcoreSeconds(),
		"queueUsagePercentage", use.GetQueueUsagePercentage(), "clusterUsagePercentage", use.GetClusterUsagePercentage(),
		"resourceSecondsMap", secondsMap(use.GetApplicationResourceUsageMap(), d.Master != nil || d.GetFinishTime() == 0 || use.GetMemorySeconds() > 0),
		"preemptedResourceMB", lost.Resources[memory], "preemptedResourceVCores", lost.Resources[cores],
		"numNonAMContainerPreempted", lost.Tasks, "numAMContainerPreempted", lost.Masters,
		"preemptedMemorySeconds", use.GetPreemptedMemorySeconds(), "preemptedVcoreSeconds", use.GetPreemptedVcoreSeconds(),
		"preemptedResourceSecondsMap", secondsMap(use.GetApplicationPreemptedResourceUsageMap(), lost.Tasks+lost.Masters > 0))
}

// secondsMap repeats the name "entry" even in JSON, as stock does, so most parsers keep only the last.
func secondsMap(entries []*pb.StringLongMap, filled bool) fields {
	f := fields{}
	for _, entry := range entries {
		if filled {
			f = append(f, "entry", fields{"key", entry.GetKey(), "value", strconv.FormatInt(entry.GetValue(), 10)})
		}
	}
	return f
}

func (v appView) ask(a scheduler.Ask) fields {
	return fields{
		"priority", a.Priority, "allocationRequestId", a.RequestID, "resourceName", a.Place, "capability", v.amount(a.Size),
		"numContainers", a.Count, "relaxLocality", a.Relax, "nodeLabelExpression", a.Label,
		"executionTypeRequest", fields{"executionType", "GUARANTEED", "enforceExecutionType", false},
	}
}

func lifetime(d cluster.AppDetails) fields {
	t := d.GetAppTimeouts()[0].GetApplicationTimeout()
	return fields{"type", "LIFETIME", "expiryTime", t.GetExpireTime(), "remainingTimeInSeconds", t.GetRemainingTime()}
}
