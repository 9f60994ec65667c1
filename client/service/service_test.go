package service

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/client/internal/minicluster"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// TestMain lets the test binary be the master that the tests ship.
func TestMain(m *testing.M) {
	if !slices.Contains(os.Args, MasterCommand) {
		os.Exit(m.Run())
	}
	cfg, err := conf.FromMap(map[string]string{"hadoop.user.group.static.mapping.overrides": "carol=ops;dave=guests"})
	if err == nil {
		err = Master(context.Background(), cfg, slog.Default())
	}
	if err != nil {
		slog.Error(err.Error())
		os.Exit(1)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

// live is a service on a cluster of its own. Its instances find a folder in $OUT.
type live struct {
	*testing.T
	*Remote
	ctx     context.Context
	cfg     *conf.Config
	spec    *Spec
	options Options
	app     ids.App
	out     string
}

func startService(t *testing.T, staging, text string) *live {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	s := &live{T: t, ctx: ctx, out: t.TempDir(), options: Options{Binary: must(os.Executable()), MasterMemoryMB: 256}}
	if staging != "" {
		s.options.Staging = "file://" + filepath.Join(s.out, staging)
	}
	s.cfg = minicluster.For(t, map[string]string{conf.RMMaxAttempts.Name(): "5"})
	s.spec = must(parse("test.yaml", fmt.Appendf(nil, "name: test\nenv: {OUT: %s}\n%s", s.out, text)))
	s.Remote = must(NewRemote(s.cfg, nil))
	t.Cleanup(func() { s.Close() })
	s.app = must(Start(ctx, s.cfg, s.spec, s.options))
	return s
}

func (s *live) settle() *Status { return must(s.Await(s.ctx, s.app, 0, func(string) {})) }

func (s *live) eventually(what string, done func() bool) {
	s.Helper()
	for pace := client.NewPace(time.Second); !done(); {
		if pace.Wait(s.ctx) != nil {
			s.Fatalf("gave up waiting for %s", what)
		}
	}
}

// told waits until an instance has written these words after its process id, and returns that.
func (s *live) told(instance, want string) (pid int) {
	s.Helper()
	s.eventually(fmt.Sprintf("%s to say %q", instance, want), func() bool {
		text, _ := os.ReadFile(filepath.Join(s.out, instance))
		number, words, _ := strings.Cut(string(text), " ")
		pid, _ = strconv.Atoi(number)
		return words == want+"\n" && alive(pid)
	})
	return pid
}

func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

// awaitHeartbeat returns once the node has reported all that runs now: a new master inherits nothing else.
// The end of a later container, which the master hears of, comes in such a report.
func (s *live) awaitHeartbeat() {
	must(s.Scale(s.ctx, s.app, map[string]int{"spare": 1}))
	s.settle()
	must(s.Scale(s.ctx, s.app, map[string]int{"spare": 0}))
	s.settle()
}

func (s *live) failMaster() {
	attempt := must(s.rm.Application(s.ctx, s.app)).GetCurrentApplicationAttemptId()
	must(protocols.FailApplicationAttempt.Call(s.ctx, s.rm, &pb.FailApplicationAttemptRequest{ApplicationAttemptId: attempt}))
}

func containers(s *Status) (all []string) {
	for _, i := range s.Instances {
		all = append(all, fmt.Sprint(i.Name(), i.Container, i.Ports))
	}
	return all
}

const headsAndWorkers = `
components:
  worker:
    command: echo $$ $BOBBIN_ADDRESSES_HEAD_NODE_WEB > $OUT/worker-$BOBBIN_INDEX; exec sleep 600
    count: 2
    needs: head-node
  head-node:
    command: echo $$ $BOBBIN_SERVICE $BOBBIN_HOST:$BOBBIN_PORT_WEB > $OUT/$BOBBIN_COMPONENT-$BOBBIN_INDEX; exec sleep 600
    ports: [rpc, web]
  spare: {command: sleep 600, count: 0}
`

func webAddress(i Instance) string { return fmt.Sprintf("%s:%d", i.Host, i.Ports["web"]) }

func TestInstancesFindEachOtherAndAreRestarted(t *testing.T) {
	s := startService(t, "", headsAndWorkers)
	first := webAddress(s.settle().Instances[2])
	head, worker := s.told("head-node-0", "test "+first), s.told("worker-1", first)

	check(syscall.Kill(head, syscall.SIGKILL))
	s.eventually("a new head at the same address", func() bool { return s.told("head-node-0", "test "+first) != head })
	if i := s.settle().Instances[2]; i.Restarts != 1 || !strings.Contains(i.LastFailure, "status 137") || !alive(worker) {
		t.Errorf("the head is %+v, and the worker is alive: %v", i, alive(worker))
	}

	must(s.Scale(s.ctx, s.app, map[string]int{"head-node": 2}))
	worker = s.told("worker-1", first+","+webAddress(s.settle().Instances[3]))

	_, err := Start(s.ctx, s.cfg, s.spec, s.options)
	wantError(t, err, "you already have a service called test")
	check(s.Stop(s.ctx, must(s.Find(s.ctx, "test"))))
	if report := must(s.rm.Application(s.ctx, s.app)); report.GetFinalApplicationStatus() != pb.FinalApplicationStatus_APP_SUCCEEDED {
		t.Errorf("the report is %v", report)
	}
	s.eventually("the worker's end", func() bool { return !alive(worker) })
	_, err = s.Find(s.ctx, "test")
	wantError(t, err, "no live service")
}

func TestANewMasterKeepsContainersPortsAndCounts(t *testing.T) {
	for name, staging := range map[string]string{"in place": "", "staged": "staging"} {
		t.Run(name, func(t *testing.T) {
			s := startService(t, staging, headsAndWorkers)
			s.settle()
			must(s.Scale(s.ctx, s.app, map[string]int{"worker": 1}))
			before := s.settle()
			worker := s.told("worker-0", webAddress(before.Instances[1]))
			s.awaitHeartbeat()
			s.failMaster()
			if after := s.settle(); !slices.Equal(containers(after), containers(before)) || !alive(worker) {
				t.Errorf("the new master has %v, and the old one had %v", containers(after), containers(before))
			}
			must(s.Scale(s.ctx, s.app, map[string]int{"worker": 0}))
			s.eventually("the inherited worker's end", func() bool { return !alive(worker) })
			check(s.Stop(s.ctx, s.app))
			if left, _ := filepath.Glob(filepath.Join(s.out, "*", s.app.String())); left != nil {
				t.Errorf("%v is left", left)
			}
		})
	}
}

func TestOnlyTheOwnerAndTheModifyListChangeAService(t *testing.T) {
	s := startService(t, "", "acl: {view: erin guests, modify: bob ops}\ncomponents: {idle: {command: sleep 600, count: 0}}")
	s.settle()
	as := func(user string) *Remote {
		other := *s.Remote
		other.login.User = user
		return &other
	}
	one := map[string]int{"idle": 1}
	for _, user := range []string{"erin", "dave", "mallory"} {
		_, err := as(user).Scale(s.ctx, s.app, one)
		wantError(t, err, user+" may not change")
		wantError(t, as(user).Stop(s.ctx, s.app), user+" may not change")
		if status, err := as(user).Status(s.ctx, s.app); user == "mallory" {
			wantError(t, err, "mallory may not see")
		} else if err != nil || status.Counts["idle"] != 0 {
			t.Errorf("%s got %v, %v", user, status, err)
		}
	}
	_, err := s.Scale(s.ctx, s.app, map[string]int{"idle": 1, "busy": 1})
	wantError(t, err, `no component is called "busy"; there are idle`)
	_, err = s.Scale(s.ctx, s.app, map[string]int{"idle": MaxInstances + 1})
	wantError(t, err, "must be from 0 to 1000")
	if status := must(as("carol").Scale(s.ctx, s.app, one)); status.Counts["idle"] != 1 {
		t.Errorf("the counts are %v", status.Counts)
	}
	check(as("bob").Stop(s.ctx, s.app))
}

func TestFailuresAreNamedAndHoldNoOtherComponentUp(t *testing.T) {
	s := startService(t, "", "components: {broken: {command: exit 7}, misplaced: {command: sleep 600, label: none}, good: {command: sleep 600}}")
	_, err := s.Await(s.ctx, s.app, time.Hour, func(string) {})
	wantError(t, err, "has failed 3 times in a row")
	s.eventually("each to show its fate", func() bool {
		all := must(s.Status(s.ctx, s.app)).Instances
		return strings.Contains(all[0].LastFailure, "exited with code 7") && strings.Contains(all[1].LastFailure, "label") && all[2].State == Running
	})
}

func TestCountsOfVersion1Open(t *testing.T) {
	f := must(openFolder(must(conf.FromMap(nil)), "file://"+must(filepath.Abs("testdata/version1")), "", nil))
	defer f.close()
	if got := fmt.Sprint(must(f.readCounts(t.Context()))); got != "map[head:1 worker:3]" {
		t.Errorf("got %s", got)
	}
}
