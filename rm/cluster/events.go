package cluster

import (
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// Publishing says which events a cluster reports. Each level includes the one before.
type Publishing uint8

// The levels.
const (
	PublishNothing Publishing = iota
	PublishMasters            // applications, attempts and masters' containers
	PublishAll
)

// Events are what a timeline server keeps. They hold nothing that changes, and none of the cluster's large objects.
type Events struct {
	Apps       []AppEvent
	Attempts   []AttemptEvent
	Containers []ContainerEvent
}

// Empty reports whether there is no event.
func (e *Events) Empty() bool { return len(e.Apps)+len(e.Attempts)+len(e.Containers) == 0 }

// AppStep is a step in an application's life.
type AppStep uint8

// The steps.
const (
	AppCreated AppStep = iota
	AppLaunched
	AppRunning
	AppUpdated // its queue or its priority has changed
	AppFinished
)

// AppEvent is a step, with the application as it was then. Times here are in Unix milliseconds.
type AppEvent struct {
	Step          AppStep
	ID            ids.App
	At, Submitted int64
	Queue         string
	Priority      int32
	Origin        *AppOrigin  // with AppCreated
	Outcome       *AppOutcome // with AppFinished
}

// AppOrigin is what was submitted.
type AppOrigin struct {
	Name, Type, User   string
	Label, MasterLabel string
	ViewACL            string
	Tags, Command      []string
	Unmanaged          bool
}

// AppOutcome is how an application ended, and what it had used by then.
type AppOutcome struct {
	State       pb.YarnApplicationState
	Status      pb.FinalApplicationStatus
	Diagnostics string
	LastAttempt int32 // 0 if it had none

	MemorySeconds, VCoreSeconds                   int64
	PreemptedMemorySeconds, PreemptedVCoreSeconds int64
}

// AttemptEvent is the registration of an attempt's master, or the attempt's end.
type AttemptEvent struct {
	At       int64
	Report   *pb.ApplicationAttemptReport
	Finished bool
	Status   pb.FinalApplicationStatus
}

// ContainerEvent is the grant of a container, or with Ended set, its end.
type ContainerEvent struct {
	ID               ids.Container
	Node             *Address
	Started, Ended   int64
	MemoryMiB        int64
	VCores, Priority int32
	Exit             int32
	Master           bool
	Diagnostics      string
}

func (c *Cluster) publishApp(a *app, step AppStep, at time.Time) {
	if c.cfg.Publishing == PublishNothing {
		return
	}
	e := AppEvent{Step: step, ID: a.id, At: *millis(at), Submitted: *millis(a.submitted), Queue: a.queue(), Priority: a.priority()}
	switch step {
	case AppCreated:
		e.Origin = a.origin()
	case AppFinished:
		e.Outcome = a.outcome(c.now)
	}
	c.out.Events.Apps = append(c.out.Events.Apps, e)
}

func (a *app) origin() *AppOrigin {
	spec := a.context.GetAmContainerSpec()
	o := &AppOrigin{
		Name: a.context.GetApplicationName(), Type: a.context.GetApplicationType(), User: a.user, Unmanaged: a.unmanaged(),
		Label: labelText(a.context.NodeLabelExpression), Tags: a.context.GetApplicationTags(), Command: spec.GetCommand(),
	}
	if !o.Unmanaged {
		o.MasterLabel = labelText(new(masterLabel(a.context)))
	}
	for _, entry := range spec.GetApplicationAcls() {
		if entry.GetAccessType() == pb.ApplicationAccessType_APPACCESS_VIEW_APP {
			o.ViewACL = entry.GetAcl()
		}
	}
	return o
}

func (a *app) outcome(now time.Time) *AppOutcome {
	used := a.usage.read(now)
	o := &AppOutcome{
		State: a.state, Status: a.finalStatus(), Diagnostics: a.verdict.diagnostics,
		MemorySeconds: int64(used[resource.Memory]), VCoreSeconds: int64(used[resource.VCores]),
		PreemptedMemorySeconds: a.preempted.Seconds(resource.Memory), PreemptedVCoreSeconds: a.preempted.Seconds(resource.VCores),
	}
	if t := a.current(); t != nil {
		o.LastAttempt = t.id.Number
	}
	return o
}

// publishAttempt reports the attempt's end if it is closed, and else its registration.
func (c *Cluster) publishAttempt(t *attempt) {
	if c.cfg.Publishing == PublishNothing {
		return
	}
	e := AttemptEvent{At: c.now.UnixMilli(), Report: c.attemptReport(t), Finished: t.closed}
	if t.closed {
		e.At, e.Report.Diagnostics = *millis(t.end.at), new(t.end.diagnostics)
		if t.end.status != nil {
			e.Status = *t.end.status
		}
	}
	c.out.Events.Attempts = append(c.out.Events.Attempts, e)
}

// publishRecovered repeats what the store knows of an application, since the last
// ResourceManager may have gone with a backlog. The same times make it the same events.
func (c *Cluster) publishRecovered(a *app) {
	c.publishApp(a, AppCreated, a.submitted)
	if !a.launched.IsZero() {
		c.publishApp(a, AppLaunched, a.launched)
	}
	for _, t := range a.attempts {
		if t.closed {
			c.publishAttempt(t)
		}
	}
}

// publishContainer reports a container's end, or with a nil status, its grant.
func (c *Cluster) publishContainer(k *container, end *status) {
	if c.cfg.Publishing == PublishNothing || c.cfg.Publishing == PublishMasters && !k.slot.Master {
		return
	}
	size := k.size()
	e := ContainerEvent{
		ID: k.id(), Node: k.node.address, Started: k.created.UnixMilli(), Master: k.slot.Master,
		MemoryMiB: size[resource.Memory], VCores: int32(size[resource.VCores]), Priority: k.slot.Priority,
	}
	if end != nil {
		e.Ended, e.Exit = c.now.UnixMilli(), end.exit
		if end.exit != 0 {
			e.Diagnostics = c.bounded(decoded[pb.ContainerStatus](end.encoded).GetDiagnostics())
		}
	}
	c.out.Events.Containers = append(c.out.Events.Containers, e)
}
