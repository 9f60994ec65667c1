package chaos

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

const allocatePause = 50 * time.Millisecond

// A job is one application of the load.
type job struct {
	*load
	app      ids.App
	random   *rand.Rand
	release  func() // lets a managed master's container exit
	finished bool
}

// An attempt is a job's master at work. It never stops or releases a container that may be running.
type attempt struct {
	*job
	*client.Master
	ctx      context.Context // ends if the master's container dies
	starters sync.WaitGroup
	awaited  sync.Map // the containers whose ends it must be told
	nmTokens map[ids.Node]*pb.NMToken
}

// lead runs some containers and unregisters, unless the master's container loses power first.
func (j *job) lead(id ids.Attempt, token *pb.Token) {
	if token == nil {
		return
	}
	ctx, cancel := context.WithCancel(j.ctx)
	a := &attempt{job: j, ctx: ctx, nmTokens: map[ids.Node]*pb.NMToken{}, Master: client.NewMaster(client.MasterOptions{
		Scheduler: client.RMEndpoint(j.cfg, conf.RMSchedulerAddress), NodeRetry: client.NodeRetry(j.cfg), Token: token,
	})}
	defer a.Close()
	defer a.starters.Wait()
	defer cancel()
	a.starters.Go(func() {
		for dead := j.history.masterDied(id); pause(ctx.Done(), pollPause); {
			if dead() {
				cancel()
			}
		}
	})
	if !a.insist(id, a.register) || !a.work(id) {
		return
	}
	j.history.add(finishing, id)
	if j.finished = a.insist(id, a.finish); j.finished && j.release != nil {
		j.release()
	}
}

// masterDied returns a function that reports whether the node that ran the attempt's master has lost power since.
func (h *history) masterDied(attempt ids.Attempt) func() bool {
	node, grants := "", map[string]bool{}
	return h.watchFrom(0, func(e event) bool {
		if e.kind == granted {
			grants[e.subject] = true
		}
		if e.kind == ran && !grants[e.subject] {
			if id, _ := ids.ParseContainer(e.subject); id.Attempt == attempt {
				node = e.detail
			}
		}
		return e.kind == powerCut && e.subject == node
	})
}

func (a *attempt) insist(subject any, call func() error) bool {
	return a.insistUntil(a.ctx, subject, call)
}

// register takes the refusal of a repeat, whose first reply was lost, for success.
func (a *attempt) register() error {
	_, err := a.Register(a.ctx)
	if err != nil && strings.Contains(err.Error(), "already registered") {
		return nil
	}
	return err
}

// finish takes the end of the application for success. Its token no longer serves a repeat.
func (a *attempt) finish() error {
	err := a.Finish(a.ctx, pb.FinalApplicationStatus_APP_SUCCEEDED, "")
	if err == nil {
		a.history.add(ended, a.app, pb.YarnApplicationState_FINISHED, pb.FinalApplicationStatus_APP_SUCCEEDED)
	} else if report, _ := a.rm.Application(a.ctx, a.app); client.Ended(report) {
		return nil
	}
	return err
}

func (a *attempt) work(id ids.Attempt) bool {
	wanted := 4 + a.random.IntN(8)
	a.Ask(client.Ask{Count: int32(wanted), Size: containerSize})
	for pause(a.ctx.Done(), allocatePause) {
		var news *pb.AllocateResponse
		term := a.term.Load()
		if !a.insist(id, func() (err error) { news, err = a.Allocate(a.ctx, 0); return err }) {
			return false
		}
		for _, token := range news.GetNmTokens() {
			a.nmTokens[ids.NodeFromProto(token.GetNodeId())] = token
		}
		for _, c := range news.GetAllocatedContainers() {
			wanted--
			a.launch(c, term)
		}
		for _, status := range news.GetCompletedContainerStatuses() {
			id := ids.ContainerFromProto(status.GetContainerId())
			a.history.add(completed, id, status.GetExitStatus(), status.GetDiagnostics())
			a.awaited.Delete(id)
		}
		idle := true
		for range a.awaited.Range {
			idle = false
		}
		if idle && wanted == 0 {
			return true
		}
	}
	return false
}

// A start is all that it takes to send a container's start again.
type start struct {
	container *pb.Container
	context   *pb.ContainerLaunchContext
	token     *pb.NMToken
}

// launch starts a container that the given term, or a later one, has granted.
func (a *attempt) launch(c *pb.Container, term int64) {
	id, node := ids.ContainerFromProto(c.GetId()), ids.NodeFromProto(c.GetNodeId())
	a.history.add(granted, id, node)
	a.awaited.Store(id, true)
	s := start{c, a.launchContext(a.random.IntN(100), 0.05+1.5*a.random.Float32()*a.random.Float32()), a.nmTokens[node]}
	a.starters.Go(func() {
		switch _, err := a.Nodes.Start(a.ctx, c, s.context); {
		case a.ctx.Err() != nil:
		case err == nil:
			a.history.add(started, id)
			a.starts.Store(node.String(), s)
		case client.AlreadyStarted(err):
		default:
			// A node may have dropped the keys of a former term along with its grants.
			if now, _, _ := a.rm.NewApplication(a.ctx); now.Cluster == term || !yarnerr.InvalidToken.Matches(err) {
				a.history.add(refused, id, err)
			}
			a.Release(id)
			a.awaited.Delete(id)
		}
	})
}

// replay sends a node its latest start again. Whatever it answers, the container must not run again.
func (l *load) replay(s start) {
	nodes := client.NewNodes(client.NodeRetry(l.cfg), hadooprpc.ClientOptions{}, nil)
	defer nodes.Close()
	nodes.AddTokens([]*pb.NMToken{s.token})
	_, _ = nodes.Start(l.ctx, s.container, s.context)
}
