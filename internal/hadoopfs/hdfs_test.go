package hadoopfs

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs/internal/hdfspb"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

var getFileInfo = hadooprpc.Method[hdfspb.NameRequest, hdfspb.StatusResponse]{Protocol: clientProtocol, Name: "getFileInfo"}

// fakeNameNode answers getFileInfo. Block data needs a real HDFS: see compat-tests.
type fakeNameNode struct {
	net.Listener
	server       *hadooprpc.Server
	conns, calls atomic.Int32
}

func (n *fakeNameNode) Accept() (net.Conn, error) {
	conn, err := n.Listener.Accept()
	n.conns.Add(1)
	return conn, err
}

// startNameNode describes every path as a file with the extra fields that answer gives.
func startNameNode(t *testing.T, options hadooprpc.ServerOptions, answer func(ctx context.Context, call int32) (string, error)) *fakeNameNode {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	options.Log = slog.New(slog.DiscardHandler)
	n := &fakeNameNode{Listener: listener, server: hadooprpc.NewServer(options)}
	getFileInfo.Handle(n.server, func(ctx context.Context, _ *hdfspb.NameRequest) (*hdfspb.StatusResponse, error) {
		extra, err := answer(ctx, n.calls.Add(1))
		if err != nil {
			return nil, err
		}
		resp := &hdfspb.StatusResponse{Status: new(hdfspb.FileStatus)}
		return resp, prototext.Unmarshal([]byte(`type:FILE path:"" length:7 permission{perm:420} modification_time:1234 `+extra), resp.Status)
	})
	go func() { _ = n.server.Serve(n) }()
	t.Cleanup(func() { n.server.Close() })
	return n
}

func active(context.Context, int32) (string, error) { return "", nil }

func throw(class string) error {
	return &hadooprpc.RemoteError{Class: "org.apache.hadoop." + class, Message: "the server's words\n\tat Stack.trace"}
}

func standby(context.Context, int32) (string, error) { return "", throw("ipc.StandbyException") }

func newPool(t *testing.T, settings map[string]string) *Pool {
	t.Helper()
	cfg, err := conf.FromMap(settings)
	if err != nil {
		t.Fatal(err)
	}
	pool := NewPool(cfg)
	t.Cleanup(pool.Close)
	return pool
}

func haPool(t *testing.T, nodes ...*fakeNameNode) *Pool {
	t.Helper()
	settings := map[string]string{
		"fs.defaultFS": "hdfs://ns", "hadoop.rpc.protection": "privacy",
		"dfs.client.failover.sleep.base.millis": "1", "dfs.client.failover.sleep.max.millis": "2",
	}
	for i, n := range nodes {
		id := string(rune('a' + i))
		settings["dfs.ha.namenodes.ns"] += id + ","
		settings["dfs.namenode.rpc-address.ns."+id] = n.Addr().String()
	}
	return newPool(t, settings)
}

func defaultFS(t *testing.T, pool *Pool, who Identity) FileSystem {
	t.Helper()
	files, err := pool.FileSystem(Location{}, who)
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestFailoverFindsAndRemembersTheActiveNameNode(t *testing.T) {
	var none hadooprpc.ServerOptions
	dead, second, third := startNameNode(t, none, active), startNameNode(t, none, standby), startNameNode(t, none, active)
	dead.server.Close()
	_ = dead.Close()
	files := defaultFS(t, haPool(t, dead, second, third), Identity{User: "ann"})
	for range 3 {
		info, err := files.Stat(t.Context(), "/f")
		if err != nil || info.Size != 7 || info.ModTime.UnixMilli() != 1234 || info.Mode != 0o644 {
			t.Fatalf("Stat = %+v, %v", info, err)
		}
	}
	if n := second.calls.Load(); n != 1 {
		t.Errorf("the standby was asked %d times, want once", n)
	}
	if n := third.conns.Load(); n != 1 {
		t.Errorf("three calls used %d connections, want one", n)
	}
}

func TestCallsOutlastAnElection(t *testing.T) {
	winner := startNameNode(t, hadooprpc.ServerOptions{}, func(ctx context.Context, call int32) (string, error) {
		switch call {
		case 1, 2:
			return standby(ctx, call)
		case 3:
			return "", throw("ipc.RetriableException")
		}
		return "", nil
	})
	pool := haPool(t, startNameNode(t, hadooprpc.ServerOptions{}, standby), winner)
	if _, err := defaultFS(t, pool, Identity{}).Stat(t.Context(), "/f"); err != nil {
		t.Fatal(err)
	}
}

func TestFailoverGivesUp(t *testing.T) {
	pool := haPool(t, startNameNode(t, hadooprpc.ServerOptions{}, standby))
	_, err := defaultFS(t, pool, Identity{}).Stat(t.Context(), "/f")
	if err == nil || !strings.Contains(err.Error(), "no NameNode of ns served the call in 16 attempts") {
		t.Fatalf("got %v", err)
	}
}

func TestRefusalKeepsTheServersWords(t *testing.T) {
	n := startNameNode(t, hadooprpc.ServerOptions{}, func(context.Context, int32) (string, error) {
		return "", throw("security.AccessControlException")
	})
	_, err := defaultFS(t, haPool(t, n), Identity{}).Stat(t.Context(), "/f")
	if !errors.Is(err, fs.ErrPermission) || !strings.HasSuffix(err.Error(), "the server's words") || !strings.Contains(err.Error(), "hdfs://ns/f") {
		t.Errorf("got %v", err)
	}
	if n.calls.Load() != 1 {
		t.Errorf("a refusal was retried")
	}
}

func TestCancellingEndsACallThatHangs(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	n := startNameNode(t, hadooprpc.ServerOptions{}, func(context.Context, int32) (string, error) {
		cancel()
		<-t.Context().Done()
		return "", nil
	})
	if _, err := defaultFS(t, haPool(t, n), Identity{}).Stat(ctx, "/f"); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}

func TestUsersAndTokensNeverShareAConnection(t *testing.T) {
	var caller atomic.Value
	n := startNameNode(t, hadooprpc.ServerOptions{
		Protection: []hadooprpc.Protection{hadooprpc.Privacy},
		Tokens: func(identifier []byte) (hadooprpc.TokenLogin, error) {
			return hadooprpc.TokenLogin{Password: []byte("secret"), User: string(identifier)}, nil
		},
	}, func(ctx context.Context, _ int32) (string, error) {
		caller.Store(hadooprpc.CallerFrom(ctx).User)
		return "", nil
	})
	withToken := func(owner, service string) Identity {
		var creds tokens.Credentials
		creds.Add(service, &pb.Token{Identifier: []byte(owner), Password: []byte("secret"), Kind: new(hdfsTokenKind), Service: &service})
		return Identity{User: "ann", Credentials: &creds}
	}
	pool := haPool(t, n)
	for want, who := range map[string]Identity{
		"ann": withToken("stranger", "ha-hdfs:other"), "bob": {User: "bob"},
		"first": withToken("first", "ha-hdfs:ns"), "second": withToken("second", "ha-hdfs:ns"),
	} {
		if _, err := defaultFS(t, pool, who).Stat(t.Context(), "/f"); err != nil || caller.Load() != want {
			t.Errorf("called as %v (%v), want %s", caller.Load(), err, want)
		}
	}
}

func TestAJobWithoutATokenNeverBorrowsTheDaemonsLogin(t *testing.T) {
	n := startNameNode(t, hadooprpc.ServerOptions{}, active)
	pool := newPool(t, map[string]string{"fs.defaultFS": "hdfs://" + n.Addr().String(), "hadoop.security.authentication": "kerberos"})
	_, err := defaultFS(t, pool, Identity{User: "ann", Credentials: new(tokens.Credentials)}).Stat(t.Context(), "/f")
	if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "no HDFS_DELEGATION_TOKEN token for hdfs://") || n.calls.Load() > 0 {
		t.Errorf("got %v after %d calls", err, n.calls.Load())
	}
}
