package cluster

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

const unavailable = "N/A"

// AppIDs lists all applications in no order, for a reader that then fetches their reports in pieces.
func (c *Cluster) AppIDs() []ids.App { return slices.Collect(maps.Keys(c.apps)) }

// AppReport is a report on an application.
type AppReport struct {
	*pb.ApplicationReport
	// Viewable says whether the caller may see the application. If not, the report holds only what anybody may know.
	Viewable bool
	// MasterKey is set if the report is to carry the token of an unmanaged master.
	MasterKey *tokens.Key
	// ClientKey is set if it is to carry a token with which the caller can reach the master.
	ClientKey *tokens.Key
}

// AppSummary is what a list of applications can be filtered by.
type AppSummary struct {
	ID                ids.App
	Context           *pb.ApplicationSubmissionContext
	User              string
	State             pb.YarnApplicationState
	Started, Finished int64
	Viewable          bool
	Final             []byte // its [Cluster.FinalReport], if that is at hand
}

// AppSummary costs much less than a report. It returns false for an application that has been forgotten.
func (c *Cluster) AppSummary(by Caller, id ids.App) (AppSummary, bool) {
	a := c.apps[id]
	if a == nil {
		return AppSummary{}, false
	}
	summary := AppSummary{
		ID: id, Context: a.context, User: a.user, State: a.state,
		Started: *millis(a.submitted), Finished: *millis(a.finished()), Viewable: c.allowed(by, a, a.acls.View),
	}
	if summary.Viewable && a.final.logs == c.logStatus(a) {
		summary.Final = a.final.encoded
	}
	return summary, true
}

func (a *app) finished() time.Time {
	if a.ended() {
		return a.verdict.at
	}
	return time.Time{}
}

// AppReport reports on an application.
func (c *Cluster) AppReport(by Caller, id ids.App) (AppReport, error) {
	a, err := c.findApp(id)
	if err != nil {
		return AppReport{}, err
	}
	report := AppReport{Viewable: c.allowed(by, a, a.acls.View), ApplicationReport: &pb.ApplicationReport{
		ApplicationId: a.context.GetApplicationId(), User: new(a.user), Queue: new(a.queue()),
		Name: new(a.context.GetApplicationName()), ApplicationType: new(a.context.GetApplicationType()),
		ApplicationTags: a.context.GetApplicationTags(), Priority: a.context.GetPriority(),
		UnmanagedApplication: new(a.unmanaged()), AppNodeLabelExpression: new(labelText(a.context.NodeLabelExpression)),
		YarnApplicationState: new(a.state), FinalApplicationStatus: new(a.finalStatus()),
		SubmitTime: millis(a.submitted), StartTime: millis(a.submitted), LaunchTime: millis(a.launched), FinishTime: millis(a.finished()),
		AppTimeouts: c.timeouts(a), CurrentApplicationAttemptId: id.Attempt(-1).Proto(),
		Host: new(unavailable), RpcPort: new(int32(-1)), Progress: new(float32(0)), Diagnostics: new(unavailable),
		TrackingUrl: new(unavailable), OriginalTrackingUrl: new(unavailable),
	}}
	if !a.unmanaged() {
		report.AmNodeLabelExpression = new(labelText(new(masterLabel(a.context))))
	}
	if !report.Viewable {
		report.AppResourceUsage = c.noUsage()
		return report, nil
	}
	report.Diagnostics, report.TrackingUrl = new(c.appDiagnostics(a)), new(c.masterPage(a))
	report.AppResourceUsage = c.usage(a)
	if t := a.current(); t != nil {
		brief := c.attemptReport(t)
		report.CurrentApplicationAttemptId, report.Host, report.RpcPort = brief.ApplicationAttemptId, brief.Host, brief.RpcPort
		report.TrackingUrl, report.OriginalTrackingUrl = brief.TrackingUrl, brief.OriginalTrackingUrl
		report.LogAggregationStatus, report.Progress = new(c.logStatus(a)), new(t.progress)
		if t.ended() && (t.registered || t.master != nil && !t.masterExited) {
			report.Progress = new(float32(1))
		}
		report.ClientKey = t.offeredClientKey()
		if a.unmanaged() && t.state == attemptLaunched && by.Name == a.user {
			report.MasterKey = c.masterKeys.newest()
		}
	}
	return report, nil
}

func labelText(expression *string) string {
	if expression == nil {
		return "<Not set>"
	}
	return cmp.Or(strings.TrimSpace(*expression), "<DEFAULT_PARTITION>")
}

func (a *app) finalStatus() pb.FinalApplicationStatus {
	t := a.current()
	switch {
	case !a.ended():
		return pb.FinalApplicationStatus_APP_UNDEFINED
	case t != nil && t.end.status != nil:
		return *t.end.status
	case a.state == pb.YarnApplicationState_KILLED:
		return pb.FinalApplicationStatus_APP_KILLED
	}
	return pb.FinalApplicationStatus_APP_FAILED
}

func (c *Cluster) appDiagnostics(a *app) string {
	if a.ended() {
		return a.verdict.diagnostics
	}
	if t := a.current(); t != nil {
		return c.attemptDiagnostics(t)
	}
	return ""
}

// ended reports whether clients see the attempt's end.
func (t *attempt) ended() bool { return t.closed || t.state == attemptFinishing }

func (c *Cluster) attemptDiagnostics(t *attempt) string {
	if t.ended() {
		return t.end.diagnostics
	}
	return cmp.Or(c.explain(t).Text, t.complaint)
}

func (c *Cluster) timeouts(a *app) []*pb.AppTimeoutsMap {
	kind := pb.ApplicationTimeoutType_APP_TIMEOUT_LIFETIME.Enum()
	expiry, left := "UNLIMITED", int64(-1)
	if !a.deadline.IsZero() {
		expiry, left = a.deadline.Format(TimeLayout), 0
		if a.verdict == nil {
			left = int64(max(a.deadline.Sub(c.now), 0) / time.Second)
		}
	}
	return []*pb.AppTimeoutsMap{{
		ApplicationTimeoutType: kind,
		ApplicationTimeout:     &pb.ApplicationTimeout{ApplicationTimeoutType: kind, ExpireTime: &expiry, RemainingTime: &left},
	}}
}

// noUsage is how stock reports on an application that is not in the scheduler.
func (c *Cluster) noUsage() *pb.ApplicationResourceUsageReport {
	none := c.cfg.Types.Proto(resource.Of(-1, -1))
	return &pb.ApplicationResourceUsageReport{
		NumUsedContainers: new(int32(-1)), NumReservedContainers: new(int32(-1)),
		UsedResources: none, ReservedResources: none, NeededResources: none,
	}
}

func (c *Cluster) usage(a *app) *pb.ApplicationResourceUsageReport {
	types, report := c.cfg.Types, c.noUsage()
	if a.slot != nil {
		now := c.sched.Usage(a.slot)
		report = &pb.ApplicationResourceUsageReport{
			NumUsedContainers: new(int32(now.Containers)), NumReservedContainers: new(int32(now.ReservedContainers)),
			UsedResources: types.Proto(now.Used), ReservedResources: types.Proto(now.Reserved),
			NeededResources:      types.Proto(now.Used.Plus(now.Reserved)),
			QueueUsagePercentage: &now.QueuePercent, ClusterUsagePercentage: &now.ClusterPercent,
		}
	}
	used := a.usage.read(c.now)
	report.MemorySeconds, report.VcoreSeconds = new(int64(used[resource.Memory])), new(int64(used[resource.VCores]))
	report.ApplicationResourceUsageMap = used.proto(types)
	report.PreemptedMemorySeconds, report.PreemptedVcoreSeconds = new(a.preempted.Seconds(resource.Memory)), new(a.preempted.Seconds(resource.VCores))
	report.ApplicationPreemptedResourceUsageMap = a.preempted.used.proto(types)
	return report
}

func (c *Cluster) appPage(a *app) string    { return c.cfg.WebURL + "/cluster/app/" + a.id.String() }
func (c *Cluster) masterPage(a *app) string { return c.cfg.ProxyURL + ProxyPath(a.id) + "/" }

// ProxyPath is the path under which the web proxy serves a master's pages.
func ProxyPath(id ids.App) string { return "/proxy/" + id.String() }

func (c *Cluster) attemptReport(t *attempt) *pb.ApplicationAttemptReport {
	own := cmp.Or(strings.TrimSpace(t.trackingURL), unavailable)
	report := &pb.ApplicationAttemptReport{
		ApplicationAttemptId: t.id.Proto(), YarnApplicationAttemptState: new(t.state),
		Host: new(unavailable), RpcPort: new(int32(-1)), TrackingUrl: &own, OriginalTrackingUrl: &own,
		StartTime: millis(t.started), FinishTime: new(int64(0)),
	}
	if t.state != attemptFailed && t.state != attemptKilled {
		if t.registered {
			report.Host, report.RpcPort = new(t.host), new(t.port)
		}
		if !t.app.unmanaged() {
			report.TrackingUrl = new(c.masterPage(t.app))
		}
	}
	if t.master != nil {
		report.AmContainerId = t.master.ID.Proto()
	}
	if t.ended() {
		report.FinishTime = millis(t.end.at)
	}
	return report
}

func (c *Cluster) viewable(by Caller, id ids.App) (*app, error) {
	a, err := c.findApp(id)
	if err == nil && !c.allowed(by, a, a.acls.View) {
		return nil, yarnerr.General.Errorf("User %s does not have privilege to see this application %s", by.Name, id)
	}
	return a, err
}

func (c *Cluster) viewableAttempt(by Caller, id ids.Attempt) (*attempt, error) {
	a, err := c.viewable(by, id.App)
	if err != nil {
		return nil, err
	}
	return a.findAttempt(id)
}

// AttemptReport reports on an attempt.
func (c *Cluster) AttemptReport(by Caller, id ids.Attempt) (*pb.ApplicationAttemptReport, error) {
	t, err := c.viewableAttempt(by, id)
	if err != nil {
		return nil, err
	}
	return c.fullAttemptReport(t), nil
}

// AttemptReports reports on an application's attempts, oldest first.
func (c *Cluster) AttemptReports(by Caller, id ids.App) ([]*pb.ApplicationAttemptReport, error) {
	a, err := c.viewable(by, id)
	if err != nil {
		return nil, err
	}
	reports := make([]*pb.ApplicationAttemptReport, len(a.attempts))
	for i, t := range a.attempts {
		reports[i] = c.fullAttemptReport(t)
	}
	return reports, nil
}

func (c *Cluster) fullAttemptReport(t *attempt) *pb.ApplicationAttemptReport {
	report := c.attemptReport(t)
	report.Diagnostics = new(c.attemptDiagnostics(t))
	return report
}

// ContainerIDs lists in no order the application's live containers. Like stock,
// it lists the current attempt's whichever attempt is named.
func (c *Cluster) ContainerIDs(by Caller, id ids.Attempt) ([]ids.Container, error) {
	t, err := c.viewableAttempt(by, id)
	if err != nil {
		return nil, err
	}
	return t.app.containers.ids(), nil
}

// ContainerReport reports on a live container.
func (c *Cluster) ContainerReport(by Caller, id ids.Container) (*pb.ContainerReport, error) {
	t, err := c.viewableAttempt(by, id.Attempt)
	if err != nil {
		return nil, err
	}
	k := t.app.containers.find(id)
	if k == nil {
		return nil, yarnerr.ContainerNotFound.Errorf("Container with id '%s' doesn't exist in RM.", id)
	}
	pages := "http://" + k.node.address.HTTP
	if strings.HasPrefix(c.cfg.WebURL, "https:") { // a cluster has one policy
		pages = "https://" + k.node.address.HTTP
	}
	return &pb.ContainerReport{
		ContainerId: id.Proto(), Resource: c.cfg.Types.Proto(k.size()), NodeId: k.node.address.ID.Proto(),
		Priority: &pb.Priority{Priority: new(k.slot.Priority)}, CreationTime: millis(k.created), FinishTime: new(int64(0)),
		ContainerState: pb.ContainerState_C_RUNNING.Enum(), ContainerExitStatus: new(int32(0)),
		NodeHttpAddress: &pages, LogUrl: new(pages + "/node/containerlogs/" + id.String() + "/" + t.app.user),
		ExecutionType: pb.ExecutionType_GUARANTEED.Enum(),
	}, nil
}
