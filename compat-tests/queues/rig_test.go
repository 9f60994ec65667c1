package queues

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/client/simnode"
	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// A rig plays the nodes, users and masters of one running ResourceManager.
type rig struct {
	t         *testing.T
	ctx       context.Context
	manager   manager
	addresses harness.Settings
	client    *client.Client

	nodes []*simnode.Node
	apps  []*app

	tokens    sync.Map // of the launched masters, by ids.App
	preempted int
	circles   int // steps after which preemption did not come to rest
}

// A job is what a user submits.
type job struct {
	User, Queue string
	Size        resource.Vector // of the master and of each task
	Priority    int32
}

type app struct {
	job
	id     ids.App
	ended  bool
	master *client.Master // nil until it registers
	wants  int            // tasks, those that it holds included
	tasks  []*pb.Container
}

func startRig(t *testing.T, m manager, s setup) (*rig, error) {
	addresses, err := m.start(t, s)
	if err != nil {
		return nil, err
	}
	r := &rig{t: t, ctx: t.Context(), manager: m, addresses: addresses}
	r.client = r.connect("")
	return r, nil
}

func (r *rig) endpoint(service string) client.Endpoint {
	return client.Endpoint{
		Addrs: []string{r.addresses[rmKeys+service+"address"]}, Retry: client.Retry{MaxWait: time.Minute, Interval: 100 * time.Millisecond},
	}
}

func (r *rig) link(service, user string) *client.Link {
	link := client.NewLink(r.endpoint(service), hadooprpc.ClientOptions{User: user}, nil)
	r.t.Cleanup(func() { _ = link.Close() })
	return link
}

func (r *rig) connect(user string) *client.Client { return &client.Client{Link: r.link("", user)} }

// queues lists the paths of the queues, in order.
func (r *rig) queues() (paths []string) {
	root, err := r.client.Queue(r.ctx, "root")
	harness.Check(r.t, err)
	for next := []*pb.QueueInfo{root}; len(next) > 0; next = append(next[1:], next[0].GetChildQueues()...) {
		paths = append(paths, cmp.Or(next[0].GetQueuePath(), next[0].GetQueueName()))
	}
	slices.Sort(paths)
	return paths
}

func proto(v resource.Vector) *pb.Resource { return resource.Types{}.Proto(v) }

func (r *rig) addNodes(count int, capacity resource.Vector) {
	tracker := r.link("resource-tracker.", "")
	for range count {
		host := simnode.Host(len(r.nodes))
		listener, err := net.Listen("tcp", host+":0")
		harness.Check(r.t, err)
		n := simnode.New(tracker, simnode.Options{
			ID: ids.Node{Host: host, Port: int32(listener.Addr().(*net.TCPAddr).Port)}, Capacity: capacity, MemoryOnly: true,
			Launched: func(id ids.Container, spec *pb.ContainerLaunchContext) {
				r.tokens.Store(id.App(), simnode.MasterToken(spec))
			},
		})
		go func() { _ = n.Serve(r.ctx, listener) }() // it ends with the test
		harness.Check(r.t, n.Register(r.ctx))
		r.nodes = append(r.nodes, n)
	}
	r.manager.catchUp(r.t)
	r.beat()
	r.manager.catchUp(r.t)
}

// resize changes the cluster's room in one event, so that all who wait compete for it.
func (r *rig) resize(node int, capacity resource.Vector) {
	admin := client.Admin{Link: r.link("admin.", "")}
	harness.Check(r.t, admin.ResizeNode(r.ctx, r.nodes[node].ID(), &pb.ResourceOption{Resource: proto(capacity), OverCommitTimeout: new(int32(-1))}))
}

// submit adds an application to r.apps, even if the ResourceManager rejects it.
func (r *rig) submit(j job) *app {
	user := r.connect(j.User)
	id, _, err := user.NewApplication(r.ctx)
	harness.Check(r.t, err)
	a := &app{job: j, id: id}
	r.apps = append(r.apps, a)
	_, err = protocols.SubmitApplication.Call(r.ctx, user, &pb.SubmitApplicationRequest{ApplicationSubmissionContext: &pb.ApplicationSubmissionContext{
		ApplicationId: id.Proto(), Queue: &j.Queue, Priority: &pb.Priority{Priority: &j.Priority},
		Resource: proto(j.Size), AmContainerSpec: &pb.ContainerLaunchContext{}, MaxAppAttempts: new(int32(1)),
	}})
	if _, refused := errors.AsType[*hadooprpc.RemoteError](err); refused {
		a.ended = true
		return a
	}
	harness.Check(r.t, err)
	report, err := r.client.Await(r.ctx, id, client.Accepted)
	harness.Check(r.t, err)
	a.ended, a.Queue = client.Ended(report), report.GetQueue()
	return a
}

func (r *rig) kill(a *app) {
	harness.Check(r.t, r.client.Kill(r.ctx, a.id, ""))
	a.ended, a.tasks = true, nil
}

func (r *rig) report(a *app) *pb.ApplicationReport {
	report, err := r.client.Application(r.ctx, a.id)
	harness.Check(r.t, err)
	return report
}

// launched reports whether the application's master has been given to a node.
func (r *rig) launched(a *app) bool {
	_, ok := r.tokens.Load(a.id)
	return ok
}

// awaitLaunches waits for the masters that have a container, and are on their way to its node.
func (r *rig) awaitLaunches() {
	for _, a := range r.apps {
		if a.ended || a.master != nil {
			continue
		}
		harness.Eventually(r.t, "a master's launch", func() error {
			report := r.report(a)
			a.ended = client.Ended(report)
			return unless(a.ended || r.launched(a) || report.GetAppResourceUsage().GetNumUsedContainers() <= 0, "%s is not launched", a.id)
		})
	}
}

func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// register starts a launched master.
func (r *rig) register(a *app) {
	harness.Eventually(r.t, "a launched attempt", func() error { // the node hears of it before the ResourceManager does
		attempt, err := r.client.Attempt(r.ctx, ids.AttemptFromProto(r.report(a).GetCurrentApplicationAttemptId()))
		return errors.Join(err, unless(attempt.GetYarnApplicationAttemptState() == pb.YarnApplicationAttemptState_APP_ATTEMPT_LAUNCHED, "it is %v", attempt))
	})
	token, _ := r.tokens.Load(a.id)
	master := client.NewMaster(client.MasterOptions{Token: token.(*pb.Token), Scheduler: r.endpoint("scheduler.")})
	r.t.Cleanup(func() { _ = master.Close() })
	_, err := master.Register(r.ctx)
	harness.Check(r.t, err)
	a.master = master
}

// want sets how many tasks the application would like to hold.
func (r *rig) want(a *app, tasks int) {
	if a.master == nil {
		r.register(a)
	}
	a.wants = tasks
	a.ask()
	r.allocate(a)
}

func (a *app) ask() {
	a.master.Ask(client.Ask{Priority: 1, Size: proto(a.Size), Count: int32(max(a.wants-len(a.tasks), 0))})
}

// finish gives back the application's oldest tasks, up to so many, and does not ask for them again.
func (r *rig) finish(a *app, tasks int) {
	tasks = min(tasks, len(a.tasks))
	for _, c := range a.tasks[:tasks] {
		a.master.Release(ids.ContainerFromProto(c.GetId()))
	}
	a.tasks, a.wants = a.tasks[tasks:], max(a.wants-tasks, 0)
	r.allocate(a)
}

// allocate is a master's heartbeat. Like real masters it asks again for what is preempted.
func (r *rig) allocate(a *app) (granted []*pb.Container) {
	reply, err := a.master.Allocate(r.ctx, 0)
	if err != nil {
		harness.Eventually(r.t, "the end of a preempted master", func() error { return unless(client.Ended(r.report(a)), "%w", err) })
		a.ended, a.tasks = true, nil
		return nil
	}
	granted = reply.GetAllocatedContainers()
	a.tasks = append(a.tasks, granted...)
	before := len(a.tasks)
	for _, status := range reply.GetCompletedContainerStatuses() {
		id := ids.ContainerFromProto(status.GetContainerId())
		a.tasks = slices.DeleteFunc(a.tasks, func(c *pb.Container) bool { return ids.ContainerFromProto(c.GetId()) == id })
	}
	if lost := before - len(a.tasks); lost > 0 && a.wants > 0 {
		r.preempted += lost
		a.ask()
		return append(granted, r.allocate(a)...)
	}
	return granted
}

func (r *rig) beat() {
	for _, n := range r.nodes {
		_, err := n.Heartbeat(r.ctx)
		harness.Check(r.t, err)
	}
}

// round has each master call once.
func (r *rig) round() {
	for _, a := range r.apps {
		if a.master != nil && !a.ended {
			r.allocate(a)
		}
	}
	r.awaitLaunches()
	r.manager.catchUp(r.t)
}
