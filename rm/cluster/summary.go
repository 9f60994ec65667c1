package cluster

import (
	"errors"
	"fmt"
	"strings"

	"github.com/bobbin-yarn/bobbin/internal/audit"
	"github.com/bobbin-yarn/bobbin/internal/daemonlog"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

func (c *Cluster) audit(a *app, operation, target string, failure error, details ...any) {
	c.note("audit", daemonlog.LineKey, audit.Entry{
		Daemon: audit.RM, User: a.user, Operation: operation, Target: target, Failure: failure, Details: append([]any{"APPID", a.id}, details...),
	})
}

// summarize logs an application's end once its use is final. One that ended under an earlier ResourceManager was logged there.
func (c *Cluster) summarize(a *app) {
	if a.verdict.stored == nil {
		return
	}
	switch a.state {
	case pb.YarnApplicationState_FINISHED:
		c.audit(a, "Application Finished - Succeeded", "RMAppManager", nil)
	case pb.YarnApplicationState_KILLED:
		c.audit(a, "Application Finished - Killed", "RMAppManager", nil)
	default:
		c.audit(a, "Application Finished - Failed", "RMAppManager", errors.New("App failed with state: FAILED"))
	}
	link, host, granted := unavailable, unavailable, 0
	if t := a.current(); t != nil {
		if link = c.attemptReport(t).GetTrackingUrl(); t.master != nil {
			host = t.master.Node.ID.Host
		}
	}
	for _, t := range a.attempts {
		granted += int(t.granted)
	}
	used, lost := a.usage.read(c.now), a.preempted
	c.note("application summary", daemonlog.LineKey, audit.Summary{
		"appId", a.id, "name", a.context.GetApplicationName(), "user", a.user, "queue", a.queue(), "state", a.state,
		"trackingUrl", link, "appMasterHost", host,
		"submitTime", *millis(a.submitted), "startTime", *millis(a.submitted), "launchTime", *millis(a.launched), "finishTime", *millis(a.finished()),
		"finalStatus", strings.TrimPrefix(a.finalStatus().String(), "APP_"),
		"memorySeconds", int64(used[resource.Memory]), "vcoreSeconds", int64(used[resource.VCores]),
		"preemptedMemorySeconds", lost.Seconds(resource.Memory), "preemptedVcoreSeconds", lost.Seconds(resource.VCores),
		"preemptedAMContainers", lost.Masters, "preemptedNonAMContainers", lost.Tasks, "preemptedResources", c.cfg.Types.Format(lost.Resources),
		"applicationType", a.context.GetApplicationType(),
		"resourceSeconds", used.text(c.cfg.Types), "preemptedResourceSeconds", lost.used.text(c.cfg.Types),
		"applicationTags", strings.Join(a.context.GetApplicationTags(), ","), "applicationNodeLabel", a.context.GetNodeLabelExpression(),
		"diagnostics", a.verdict.diagnostics, "totalAllocatedContainers", granted,
	})
}

func (s seconds) text(types *resource.Types) string {
	text := fmt.Sprintf("%d MB-seconds, %d vcore-seconds", int64(s[resource.Memory]), int64(s[resource.VCores]))
	for i := resource.VCores + 1; i < types.Len(); i++ {
		t := types.All()[i]
		text += fmt.Sprintf(", %d %s-%sseconds", int64(s[i]), t.Name, t.Units)
	}
	return text
}
