package client

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

var attempt = ids.App{Cluster: 1, Number: 1}.Attempt(1)

// scheduler is a ResourceManager that gives scripted replies and keeps a line for each call.
type scheduler struct {
	t      *testing.T
	master *Master

	mu      sync.Mutex
	calls   []string
	replies []any // *pb.AllocateResponse or error
}

func namedToken(name string) *pb.Token {
	return &pb.Token{Identifier: []byte(name), Password: []byte("secret"), Kind: new(""), Service: new("")}
}

var byTokenName = hadooprpc.ServerOptions{RequireToken: true, Tokens: func(identifier []byte) (hadooprpc.TokenLogin, error) {
	return hadooprpc.TokenLogin{Password: []byte("secret"), User: string(identifier)}, nil
}}

func newScheduler(t *testing.T) *scheduler {
	s := &scheduler{t: t}
	addr := serve(t, byTokenName, func(server *hadooprpc.Server) {
		protocols.RegisterApplicationMaster.Handle(server, func(context.Context, *pb.RegisterApplicationMasterRequest) (*pb.RegisterApplicationMasterResponse, error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.calls = append(s.calls, "register")
			return &pb.RegisterApplicationMasterResponse{}, nil
		})
		protocols.Allocate.Handle(server, s.allocate)
	})
	s.master = NewMaster(MasterOptions{Scheduler: Endpoint{Addrs: []string{addr}}, Token: namedToken("old")})
	t.Cleanup(func() { s.master.Close() })
	if _, err := s.master.Register(t.Context()); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *scheduler) allocate(ctx context.Context, req *pb.AllocateRequest) (*pb.AllocateResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	line := fmt.Sprintf("%s #%d", hadooprpc.CallerFrom(ctx).User, req.GetResponseId())
	for _, a := range req.GetAsk() {
		line += fmt.Sprintf(" %s=%d", a.GetResourceName(), a.GetNumContainers())
		if !a.GetRelaxLocality() {
			line += "!"
		}
	}
	for _, id := range req.GetRelease() {
		line += fmt.Sprintf(" release:%d", id.GetId())
	}
	for _, host := range req.GetBlacklistRequest().GetBlacklistAdditions() {
		line += " ban:" + host
	}
	s.calls = append(s.calls, line)
	reply := s.replies[0]
	s.replies = s.replies[1:]
	if err, ok := reply.(error); ok {
		return nil, err
	}
	resp := reply.(*pb.AllocateResponse)
	resp.ResponseId = new(req.GetResponseId() + 1)
	return resp, nil
}

// beat is try for a call that must succeed.
func (s *scheduler) beat(want string, replies ...any) {
	s.t.Helper()
	if _, err := s.try(want, replies...); err != nil {
		s.t.Error(err)
	}
}

// try calls Allocate once, and checks what the ResourceManager heard.
func (s *scheduler) try(want string, replies ...any) (*pb.AllocateResponse, error) {
	s.t.Helper()
	s.mu.Lock()
	s.calls, s.replies = nil, slices.Concat(replies, []any{&pb.AllocateResponse{}})
	s.mu.Unlock()
	resp, err := s.master.Allocate(s.t.Context(), 0)
	s.mu.Lock()
	defer s.mu.Unlock()
	if got := strings.Join(s.calls, "; "); got != want {
		s.t.Errorf("the ResourceManager heard %q, want %q", got, want)
	}
	return resp, err
}

func grants(numbers ...int64) *pb.AllocateResponse {
	resp := &pb.AllocateResponse{}
	for _, n := range numbers {
		resp.AllocatedContainers = append(resp.AllocatedContainers, &pb.Container{Id: attempt.Container(0, n).Proto(), AllocationRequestId: new(int64(0))})
	}
	return resp
}

func TestMasterRestatesUnmetWishesAfterARestart(t *testing.T) {
	s := newScheduler(t)
	s.master.Ask(Ask{Count: 3})
	s.master.Blacklist("bad", true)
	s.beat("old #0 *=3 ban:bad", grants(2, 3))
	s.master.Release(attempt.Container(0, 2))
	s.master.Release(attempt.Container(0, 3))
	s.beat("old #1 release:2 release:3", &pb.AllocateResponse{
		CompletedContainerStatuses: []*pb.ContainerStatus{{ContainerId: attempt.Container(0, 2).Proto()}},
	})
	s.beat("old #2; register; old #0 *=1 release:3 ban:bad", yarnerr.MasterNotRegistered.Errorf("who?"))
}

func TestMasterReleasesWhatItNoLongerWants(t *testing.T) {
	s := newScheduler(t)
	s.master.Ask(Ask{Count: 1})
	if resp, err := s.try("old #0 *=1", grants(2, 3)); err != nil || len(resp.AllocatedContainers) != 1 {
		t.Errorf("got %v, %v; want one container", resp, err)
	}
	s.beat("old #1 release:3")
}

func TestMasterClearsPlacesThatAnAskLeaves(t *testing.T) {
	s := newScheduler(t)
	s.master.Ask(Ask{Count: 2, Places: []string{"h1", "/r1"}, Strict: true})
	s.beat("old #0 h1=2 /r1=2! *=2!")
	s.master.Ask(Ask{Count: 1, Places: []string{"/r2"}})
	s.beat("old #1 h1=0 /r1=0! *=1 /r2=1")
}

func TestMasterRepeatsAnUnansweredCallUnchanged(t *testing.T) {
	s := newScheduler(t)
	s.master.Ask(Ask{Count: 1})
	if _, err := s.try("old #0 *=1", yarnerr.Standby.Errorf("not now")); err == nil {
		t.Error("the failure was not reported")
	}
	s.master.Blacklist("bad", true)
	s.beat("old #0 *=1")
	s.beat("old #1 ban:bad")
}

func TestMasterForgetsARefusedAsk(t *testing.T) {
	s := newScheduler(t)
	s.master.Ask(Ask{Count: 1})
	if _, err := s.try("old #0 *=1", yarnerr.InvalidResourceRequest.Errorf("too large")); !yarnerr.InvalidResourceRequest.Matches(err) {
		t.Errorf("got %v", err)
	}
	s.beat("old #0; register; old #0", yarnerr.MasterNotRegistered.Errorf("who?"))
}

func TestMasterLogsInWithARolledToken(t *testing.T) {
	s := newScheduler(t)
	s.beat("old #0", &pb.AllocateResponse{AmRmToken: namedToken("new")})
	s.beat("new #1")
}

func TestNodesUseTheNewestTokenAndReportRefusals(t *testing.T) {
	logins := make(chan string, 2)
	node, err := ids.ParseNode(serve(t, byTokenName, func(server *hadooprpc.Server) {
		protocols.StopContainers.Handle(server, func(ctx context.Context, req *pb.StopContainersRequest) (*pb.StopContainersResponse, error) {
			logins <- hadooprpc.CallerFrom(ctx).User
			return &pb.StopContainersResponse{FailedRequests: []*pb.ContainerExceptionMap{
				{ContainerId: req.ContainerId[0], Exception: yarnerr.Serialize(yarnerr.InvalidContainer.Errorf("unknown"))},
			}}, nil
		})
	}))
	if err != nil {
		t.Fatal(err)
	}
	nodes := NewNodes(Retry{}, hadooprpc.ClientOptions{}, nil)
	defer nodes.Close()
	c := &pb.Container{Id: attempt.Container(0, 2).Proto(), NodeId: node.Proto()}
	if err := nodes.Stop(t.Context(), c); err == nil || !strings.Contains(err.Error(), "no NM token") {
		t.Errorf("without a token: got %v", err)
	}
	for _, name := range []string{"old", "new"} {
		nodes.AddTokens([]*pb.NMToken{{NodeId: node.Proto(), Token: namedToken(name)}})
		if err := nodes.Stop(t.Context(), c); !yarnerr.InvalidContainer.Matches(err) {
			t.Fatalf("got %v, want the node's refusal", err)
		}
	}
	if got := []string{<-logins, <-logins}; !slices.Equal(got, []string{"old", "new"}) {
		t.Errorf("logged in as %q", got)
	}
}
