package chaos

import (
	"context"
	_ "embed"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

//go:embed task.sh
var taskScript string

const (
	jobsAtOnce  = 4 // together they ask for more than the nodes hold
	probePause  = 100 * time.Millisecond
	fillerPause = 250 * time.Millisecond
)

var containerSize = &pb.Resource{Memory: new(int64(1024)), VirtualCores: new(int32(1))}

// A load is the clients of a cluster. They write what they are told into its history.
type load struct {
	*cluster
	rm       *client.Client
	script   *pb.LocalResource
	draining atomic.Bool
	clients  sync.WaitGroup
	probes   atomic.Int64
	term     atomic.Int64 // that answered a probe last
	starts   sync.Map     // the latest acknowledged start on each node
}

func startLoad(c *cluster, seed uint64) *load {
	path := harness.WriteFile(c.t, filepath.Join(c.dir, "task.sh"), taskScript)
	info, err := os.Stat(path)
	harness.Check(c.t, err)
	l := &load{cluster: c, rm: client.New(client.RMEndpoint(c.cfg, conf.RMAddress), hadooprpc.ClientOptions{}, nil), script: &pb.LocalResource{
		Resource: hadoopfs.ParseLocation("file://" + path).Proto(), Timestamp: new(info.ModTime().UnixMilli()),
		Type: pb.LocalResourceType_FILE.Enum(), Visibility: pb.LocalResourceVisibility_APPLICATION.Enum(),
	}}
	for i := range jobsAtOnce {
		random := rand.New(rand.NewPCG(seed, uint64(i)))
		l.repeat(0, func() { l.runJob(random, i%2 == 0) })
	}
	l.repeat(fillerPause, func() { _ = l.submitAndKill(0) })
	for _, m := range c.rms {
		direct := hadooprpc.NewClient(m.id, hadooprpc.ClientOptions{})
		c.t.Cleanup(func() { _ = direct.Close() })
		l.repeat(probePause, func() { l.probe(m, direct) })
	}
	c.t.Cleanup(func() { c.abort(); _ = l.rm.Close(); l.clients.Wait() })
	return l
}

func (l *load) repeat(every time.Duration, work func()) {
	l.clients.Go(func() {
		for !l.draining.Load() && pause(l.ctx.Done(), every) {
			work()
		}
	})
}

// drain lets every job finish.
func (l *load) drain() {
	l.draining.Store(true)
	var done atomic.Bool
	go func() { l.clients.Wait(); done.Store(true) }()
	l.await("the jobs to finish", done.Load, append(l.rms, l.nms...)...)
}

// probe asks one ResourceManager for something that only an active one gives. The answer names its term.
func (l *load) probe(m *machine, direct *hadooprpc.Client) {
	name := fmt.Sprint(m.name, "-", l.probes.Add(1))
	l.history.add(asking, name)
	if resp, err := protocols.GetNewApplication.Call(l.ctx, direct, &pb.GetNewApplicationRequest{}); err == nil {
		l.history.add(answered, name, resp.GetApplicationId().GetClusterTimestamp())
		l.active.Store(m)
		l.term.Store(resp.GetApplicationId().GetClusterTimestamp())
	}
}

// insist repeats a call until it succeeds, and records each refusal. It gives up with the run.
func (l *load) insist(subject any, call func() error) bool {
	return l.insistUntil(l.ctx, subject, call)
}

func (l *load) insistUntil(ctx context.Context, subject any, call func() error) bool {
	last := ""
	for err := call(); err != nil; err = call() {
		if !pause(ctx.Done(), probePause) {
			return false
		}
		if err.Error() != last {
			l.history.add(refused, subject, err)
			last = err.Error()
		}
	}
	return true
}

func (l *load) newSubmission() (app ids.App, s *pb.ApplicationSubmissionContext, ok bool) {
	ok = l.insist("new-application", func() (err error) {
		app, _, err = l.rm.NewApplication(l.ctx)
		return err
	})
	if ok {
		l.history.add(issued, app)
	}
	return app, &pb.ApplicationSubmissionContext{
		ApplicationId: app.Proto(), UnmanagedAm: new(true), MaxAppAttempts: new(int32(1)), AmContainerSpec: &pb.ContainerLaunchContext{},
	}, ok
}

// submitOnce takes the bare reply for the acknowledgement. A client library would go on to check it.
func (l *load) submitOnce(s *pb.ApplicationSubmissionContext) error {
	_, err := protocols.SubmitApplication.Call(l.ctx, l.rm, &pb.SubmitApplicationRequest{ApplicationSubmissionContext: s})
	if err == nil {
		l.history.add(accepted, ids.AppFromProto(s.GetApplicationId()))
	}
	return err
}

// submitAndKill keeps the store busy with an application that has that much ballast. It returns any refusal.
func (l *load) submitAndKill(ballast int) error {
	app, s, ok := l.newSubmission()
	if !ok {
		return l.ctx.Err()
	}
	s.AmContainerSpec.Command = []string{strings.Repeat("x", ballast)}
	if err := l.submitOnce(s); err != nil {
		if l.ctx.Err() == nil {
			l.history.add(refused, app, err)
		}
		return err
	}
	if l.insist(app, func() error { return l.rm.Kill(l.ctx, app, "") }) {
		l.history.add(ended, app, pb.YarnApplicationState_KILLED, pb.FinalApplicationStatus_APP_KILLED)
	}
	return nil
}

func (l *load) launchContext(code int, until any) *pb.ContainerLaunchContext {
	return &pb.ContainerLaunchContext{
		Command:        []string{fmt.Sprintln(". ./task.sh", l.history.file.Name(), code, until)},
		LocalResources: []*pb.StringLocalResourceMap{{Key: new("task.sh"), Value: l.script}},
	}
}

// runJob takes one application to its end. If it is managed, its master is a container that lends us its token.
func (l *load) runJob(random *rand.Rand, managed bool) {
	app, s, ok := l.newSubmission()
	if !ok {
		return
	}
	j := &job{load: l, app: app, random: random}
	if managed {
		path := filepath.Join(l.dir, app.String())
		harness.Check(l.t, syscall.Mkfifo(path, 0o600))
		pipe, err := os.OpenFile(path, os.O_RDWR, 0)
		harness.Check(l.t, err)
		defer pipe.Close()
		j.release = func() { _, _ = pipe.WriteString("\n") }
		s.UnmanagedAm, s.Resource, s.AmContainerSpec = nil, containerSize, l.launchContext(0, path)
	}
	var offer event
	hasOffer := l.history.watch(func(e event) bool {
		id, err := ids.ParseContainer(e.subject)
		found := e.kind == offered && err == nil && id.App() == app && e != offer
		if found {
			offer = e
		}
		return found
	})
	if !l.insist(app, func() error { return l.submitOnce(s) }) {
		return
	}
	for report := new(pb.ApplicationReport); pause(l.ctx.Done(), 5*pollPause); {
		switch ok := l.insist(app, func() (err error) { report, err = l.rm.Application(l.ctx, app); return err }); {
		case !ok:
		case client.Ended(report):
			l.history.add(ended, app, outcome(report)...)
			return
		case hasOffer():
			id, _ := ids.ParseContainer(offer.subject)
			j.lead(id.Attempt, masterToken(offer.detail))
		case !managed && report.AmRmToken != nil && !j.finished:
			j.lead(ids.AttemptFromProto(report.GetCurrentApplicationAttemptId()), report.GetAmRmToken())
		}
	}
}

// masterToken returns nil if the power has been cut meanwhile.
func masterToken(path string) *pb.Token {
	data, _ := os.ReadFile(path)
	credentials, _ := tokens.ParseCredentials(data)
	return credentials.Select(tokens.KindAMRM, "")
}

func outcome(r *pb.ApplicationReport) []any {
	return []any{r.GetYarnApplicationState(), r.GetFinalApplicationStatus(), r.GetDiagnostics()}
}

// audit records which applications the cluster knows.
func (l *load) audit() {
	l.history.add(listing, "-")
	var reports []*pb.ApplicationReport
	if !l.insist("list", func() (err error) { reports, err = l.rm.Applications(l.ctx, &pb.GetApplicationsRequest{}); return err }) {
		return
	}
	for _, r := range reports {
		l.history.add(listed, ids.AppFromProto(r.GetApplicationId()), outcome(r)[:2]...)
	}
	l.history.add(listEnds, "-")
}
