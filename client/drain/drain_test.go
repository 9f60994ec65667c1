package drain_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/client/drain"
	"github.com/bobbin-yarn/bobbin/client/internal/minicluster"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// site is a cluster of one node, on which an application runs one container until its gate opens.
type site struct {
	*testing.T
	cfg    *conf.Config
	rm     *client.Client
	app    ids.App
	master *client.Master
	gate   string
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func newSite(t *testing.T, settings map[string]string) *site {
	ctx := t.Context()
	s := &site{T: t, cfg: minicluster.For(t, settings), gate: filepath.Join(t.TempDir(), "gate")}
	login, err := client.Login(s.cfg)
	s.check(err)
	s.rm = client.New(client.RMEndpoint(s.cfg, conf.RMAddress), login, nil)
	t.Cleanup(func() { _ = s.rm.Close() })
	app, token, err := s.rm.SubmitUnmanaged(ctx, &pb.ApplicationSubmissionContext{})
	s.check(err)
	s.app, s.master = app, client.NewMaster(client.MasterOptions{Scheduler: client.RMEndpoint(s.cfg, conf.RMSchedulerAddress), Token: token, RPC: login})
	t.Cleanup(func() { _ = s.master.Close() })
	_, err = s.master.Register(ctx)
	s.check(err)
	s.ask()
	command := fmt.Sprintf("echo hello ><LOG_DIR>/stdout; until [ -e %s ]; do sleep 0.05; done", s.gate)
	_, err = s.master.Nodes.Start(ctx, s.awaitGrant(), &pb.ContainerLaunchContext{Command: []string{command}})
	s.check(err)
	return s
}

func (s *site) ask() {
	s.master.Ask(client.Ask{Count: 1, Size: &pb.Resource{Memory: new(int64(256)), VirtualCores: new(int32(1))}})
}

func (s *site) grants() []*pb.Container {
	reply, err := s.master.Allocate(s.Context(), 0)
	s.check(err)
	return reply.GetAllocatedContainers()
}

func (s *site) awaitGrant() *pb.Container {
	for pace := client.NewPace(time.Second); ; s.check(pace.Wait(s.Context())) {
		if grants := s.grants(); len(grants) > 0 {
			return grants[0]
		}
	}
}

// drain starts one. Its lines end with its error, if any.
func (s *site) drain(ctx context.Context) *bufio.Scanner {
	nodes, err := s.rm.Nodes(ctx)
	s.check(err)
	r, w := io.Pipe()
	go func() {
		if err := drain.Run(ctx, s.cfg, nodes[0].GetNodeId().GetHost(), w, nil); err != nil {
			fmt.Fprintln(w, err)
		}
		_ = w.Close()
	}()
	return bufio.NewScanner(r)
}

func (s *site) awaitLine(lines *bufio.Scanner, text string) {
	s.Helper()
	for lines.Scan() {
		if s.Log(lines.Text()); strings.Contains(lines.Text(), text) {
			return
		}
	}
	s.Fatalf("the drain ended without %q", text)
}

func TestADrainWaitsForContainersThenApplicationsThenLogs(t *testing.T) {
	t.Parallel()
	root := filepath.Join(t.TempDir(), "logs")
	if err := os.WriteFile(root, []byte("a file in the way"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := newSite(t, map[string]string{conf.LogAggregation.Name(): "true", conf.LogRoot.Name(): "file://" + root})
	lines := s.drain(t.Context())
	s.awaitLine(lines, "waiting for its containers (1); the end of "+s.app.String())
	s.ask()
	s.grants()
	s.check(os.WriteFile(s.gate, nil, 0o600))
	s.awaitLine(lines, "waiting for the end of "+s.app.String())
	if grants := s.grants(); len(grants) > 0 {
		t.Errorf("the node got %v", grants)
	}
	s.check(s.master.Finish(t.Context(), pb.FinalApplicationStatus_APP_SUCCEEDED, ""))
	s.awaitLine(lines, "waiting for the upload of the logs of "+s.app.String())
	s.check(os.Remove(root))
	s.awaitLine(lines, "is drained")
	if uploaded, _ := filepath.Glob(root + "/*/*/*/" + s.app.String() + "/*"); len(uploaded) != 1 {
		t.Errorf("the uploaded logs are %q", uploaded)
	}
}

func TestAnInterruptedDrainPutsTheNodeBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, map[string]string{conf.LogAggregation.Name(): "false"})
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	lines := s.drain(ctx)
	s.awaitLine(lines, "waiting for its containers")
	interrupt()
	s.awaitLine(lines, "is back in service")
	s.ask()
	s.awaitGrant()

	s.check(s.master.Finish(t.Context(), pb.FinalApplicationStatus_APP_SUCCEEDED, ""))
	s.awaitLine(s.drain(t.Context()), "is drained")
	if err := drain.Run(t.Context(), s.cfg, "nowhere", io.Discard, nil); err == nil || !strings.Contains(err.Error(), "nowhere is not registered") {
		t.Errorf("an unknown node gave %v", err)
	}
}
