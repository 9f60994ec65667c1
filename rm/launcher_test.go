package rm

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

// tappedListener hands out each connection that it accepts.
type tappedListener struct {
	net.Listener
	conns chan net.Conn
}

func (l tappedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil {
		l.conns <- conn
	}
	return conn, err
}

func TestALaunchWhoseReplyIsLostStillCounts(t *testing.T) {
	r := startRM(t, nil)
	port, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	listener := tappedListener{port, make(chan net.Conn, 16)}
	n := &testNode{testRM: r, id: ids.Node{Host: "127.0.0.1", Port: int32(port.Addr().(*net.TCPAddr).Port)}}
	n.register(nil)
	key := tokens.KeyFromProto(n.registered.GetNmTokenMasterKey())
	server := hadooprpc.NewServer(hadooprpc.ServerOptions{RequireToken: true, Tokens: func(identifier []byte) (hadooprpc.TokenLogin, error) {
		return hadooprpc.TokenLogin{Password: key.Password(identifier), User: "attempt"}, nil
	}})
	var calls atomic.Int32
	protocols.StartContainers.Handle(server, func(context.Context, *pb.StartContainersRequest) (*pb.StartContainersResponse, error) {
		if calls.Add(1) == 1 {
			return nil, (<-listener.conns).Close()
		}
		again := yarnerr.Serialize(errors.New("Unauthorized request to start container.\n Attempt to relaunch the same container"))
		return &pb.StartContainersResponse{FailedRequests: []*pb.ContainerExceptionMap{{Exception: again}}}, nil
	})
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	n.beat()

	id := r.submit("alice", func(*submission) {})
	report := r.report("alice", id)
	for report.GetLaunchTime() == 0 && report.GetYarnApplicationState() == pb.YarnApplicationState_ACCEPTED {
		n.beat()
		report = r.report("alice", id)
	}
	want(t, report.GetDiagnostics(), report.GetYarnApplicationState(), pb.YarnApplicationState_ACCEPTED)
	want(t, "calls", calls.Load(), 2)
}
