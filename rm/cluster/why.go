package cluster

import (
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/rm/scheduler"
)

// starting is the one cause that the scheduler knows nothing of.
const starting scheduler.Cause = "master-starting"

// Why explains what an application waits for. The sentence is that of its diagnostics.
func (c *Cluster) Why(by Caller, id ids.App) (*pb.WhyResponse, error) {
	a, err := c.viewable(by, id)
	if err != nil {
		return nil, err
	}
	var reason scheduler.Reason
	if t := a.current(); t != nil && t.end == nil {
		reason = c.explain(t)
	}
	why := &pb.WhyResponse{ApplicationId: id.Proto(), State: new(a.state), Queue: new(a.queue()), Waiting: new(reason.Cause != "")}
	if reason.Cause != "" {
		why.Cause, why.Explanation = new(string(reason.Cause)), &reason.Text
	}
	if reason.Key != "" {
		why.Setting, why.File = &reason.Key, &reason.File
	}
	return why, nil
}

func (c *Cluster) explain(t *attempt) scheduler.Reason {
	switch t.state {
	case attemptScheduled, attemptRunning:
	case attemptLaunched:
		return scheduler.Reason{Cause: starting, Text: "AM container is launched, waiting for AM container to Register with RM"}
	default:
		return scheduler.Reason{Cause: starting, Text: "Scheduler has assigned a container for AM, waiting for AM container to be launched"}
	}
	return c.sched.Explain(c.now, t.app.slot)
}
