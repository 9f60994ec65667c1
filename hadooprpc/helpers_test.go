package hadooprpc

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/types/known/wrapperspb"
)

type text = wrapperspb.StringValue

var (
	testProtocol = Protocol{Name: "com.example.TestPB", Version: 1}
	echo         = Method[text, text]{testProtocol, "echo"}
	custom       = Method[text, text]{testProtocol, "custom"}

	goodToken = &Token{Identifier: []byte("alice's"), Password: []byte("secret")}
)

func checkToken(identifier []byte) (TokenLogin, error) {
	if string(identifier) != string(goodToken.Identifier) {
		return TokenLogin{}, errors.New("no such token")
	}
	return TokenLogin{Password: goodToken.Password, User: "alice", RealUser: "oozie", Identity: 7}, nil
}

type handlerFunc = func(context.Context, *text) (*text, error)

// newServer answers echo, and custom with fn.
func newServer(t testing.TB, opts ServerOptions, fn handlerFunc) *Server {
	s := NewServer(opts)
	echo.Handle(s, func(_ context.Context, req *text) (*text, error) { return req, nil })
	custom.Handle(s, fn)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// serveTCP starts a server on loopback and returns its address.
func serveTCP(t testing.TB, opts ServerOptions, fn handlerFunc) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := newServer(t, opts, fn)
	go func() { _ = s.Serve(l) }()
	return l.Addr().String()
}

// pipeClient reaches s in memory, so that a test can run on fake time.
func pipeClient(t testing.TB, s *Server, opts ClientOptions) *Client {
	opts.Dial = func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		s.running.Go(func() { s.serveConn(far) })
		return near, nil
	}
	return newClient(t, "pipe", opts)
}

func newClient(t testing.TB, addr string, opts ClientOptions) *Client {
	if opts.User == "" {
		opts.User = "bob"
	}
	c := NewClient(addr, opts)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func call(ctx context.Context, m Method[text, text], c *Client, arg string) (string, error) {
	resp, err := m.Call(ctx, c, wrapperspb.String(arg))
	return resp.GetValue(), err
}

func wantEcho(t testing.TB, c *Client, arg string) {
	t.Helper()
	if got, err := call(t.Context(), echo, c, arg); err != nil || got != arg {
		t.Errorf("echo of %.20q = %.20q, %v", arg, got, err)
	}
}

func wantRemote(t testing.TB, err error, class, phrase string) {
	t.Helper()
	if remote, ok := errors.AsType[*RemoteError](err); !ok || remote.Class != class || !strings.Contains(remote.Message, phrase) {
		t.Errorf("got %v, want %s saying %q", err, class, phrase)
	}
}

// tap records the traffic of the connections that it dials.
type tap struct {
	mu    sync.Mutex
	bytes []byte
	conns []net.Conn
}

func (t *tap) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.conns = append(t.conns, conn)
	return tappedConn{conn, t}, nil
}

func (t *tap) record(p []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bytes = append(t.bytes, p...)
}

func (t *tap) seen() (traffic string, conns []net.Conn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.bytes), t.conns
}

type tappedConn struct {
	net.Conn
	tap *tap
}

func (c tappedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.tap.record(p[:n])
	return n, err
}

func (c tappedConn) Write(p []byte) (int, error) {
	c.tap.record(p)
	return c.Conn.Write(p)
}
