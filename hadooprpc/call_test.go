package hadooprpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/bobbin-yarn/bobbin/hadooprpc/internal/wire"
)

func TestConcurrentCallsShareOneConnection(t *testing.T) {
	var wires tap
	c := newClient(t, serveTCP(t, ServerOptions{}, nil), ClientOptions{Dial: wires.dial})
	var wg sync.WaitGroup
	for i := range 200 {
		wg.Go(func() { wantEcho(t, c, strings.Repeat("x", i*i)) })
	}
	wg.Wait()
	if _, conns := wires.seen(); len(conns) != 1 {
		t.Errorf("dialled %d times", len(conns))
	}
}

func TestAFailedCallLeavesTheConnectionWorking(t *testing.T) {
	errKnown := errors.New("known")
	mapError := func(err error) *RemoteError {
		if errors.Is(err, errKnown) {
			return Remote("com.example.Known", err)
		}
		return nil
	}
	var wires tap
	c := newClient(t, serveTCP(t, ServerOptions{MapError: mapError}, func(_ context.Context, req *text) (*text, error) {
		if req.GetValue() == "panic" {
			panic("boom")
		}
		return nil, map[string]error{
			"mapped": fmt.Errorf("it is %w", errKnown),
			"remote": fmt.Errorf("wrapped: %w", &RemoteError{"com.example.Own", "own words"}),
			"plain":  io.ErrNoProgress,
		}[req.GetValue()]
	}), ClientOptions{Dial: wires.dial})

	for _, tc := range []struct {
		method             Method[text, text]
		arg, class, phrase string
	}{
		{custom, "mapped", "com.example.Known", "it is known"},
		{custom, "remote", "com.example.Own", "own words"},
		{custom, "plain", classIO, io.ErrNoProgress.Error()},
		{custom, "panic", classRuntime, "internal error in custom"},
		{Method[text, text]{testProtocol, "missing"}, "", ClassNoSuchMethod, "Unknown method missing"},
		{Method[text, text]{Protocol{"other", 1}, "echo"}, "", ClassNoSuchProtocol, "Unknown protocol: other"},
		{Method[text, text]{Protocol{testProtocol.Name, 2}, "echo"}, "", classVersionMismatch, "client = 2, server = 1"},
	} {
		_, err := call(t.Context(), tc.method, c, tc.arg)
		wantRemote(t, err, tc.class, tc.phrase)
	}
	err := c.Invoke(t.Context(), testProtocol, "echo", wrapperspb.Bytes([]byte{0xff}), new(text))
	wantRemote(t, err, classInvalidProtobuf, "cannot decode the request of echo")
	if got, err := call(t.Context(), custom, c, "nil response"); got != "" || err != nil {
		t.Errorf("a nil response gave %q, %v", got, err)
	}
	if _, conns := wires.seen(); len(conns) != 1 {
		t.Errorf("dialled %d times", len(conns))
	}
}

func TestIncompleteMessagesFailTheCall(t *testing.T) {
	strict := Method[wire.RpcSasl, wire.RpcSasl]{testProtocol, "strict"}
	s := newServer(t, ServerOptions{}, nil)
	strict.Handle(s, func(context.Context, *wire.RpcSasl) (*wire.RpcSasl, error) { return new(wire.RpcSasl), nil })
	c := pipeClient(t, s, ClientOptions{})
	if _, err := strict.Call(t.Context(), c, new(wire.RpcSasl)); !errors.Is(err, ErrNotSent) {
		t.Errorf("an incomplete request: %v", err)
	}
	_, err := strict.Call(t.Context(), c, &wire.RpcSasl{State: wire.RpcSasl_WRAP.Enum()})
	wantRemote(t, err, classRuntime, "required field")
}

func TestBoundsOnRunningCalls(t *testing.T) {
	for name, tc := range map[string]struct {
		clients, calls int
		hold           bool
		want           int32
	}{
		"per connection":        {1, 10, false, 2},
		"per port":              {4, 10, false, 5},
		"held calls go free":    {4, 10, true, 40},
		"but not without limit": {1, maxHeldPerConn + 10, true, maxHeldPerConn + 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var running atomic.Int32
				release := make(chan struct{})
				s := newServer(t, ServerOptions{MaxCalls: 5, MaxCallsPerConn: 2}, func(ctx context.Context, req *text) (*text, error) {
					if tc.hold {
						Hold(ctx)
						Hold(ctx)
					}
					running.Add(1)
					<-release
					return req, nil
				})
				var wg sync.WaitGroup
				for range tc.clients {
					c := pipeClient(t, s, ClientOptions{})
					for range tc.calls {
						wg.Go(func() {
							if _, err := call(t.Context(), custom, c, ""); err != nil {
								t.Error(err)
							}
						})
					}
				}
				synctest.Wait()
				if got := running.Load(); got != tc.want {
					t.Errorf("%d calls run at once, want %d", got, tc.want)
				}
				close(release)
				wg.Wait()
				if n := len(s.slots); n != 0 {
					t.Errorf("%d slots are still taken", n)
				}
			})
		})
	}
}

func TestAClientThatDoesNotReadHoldsUpNobodyElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, ServerOptions{MaxCalls: 1}, nil)
		near, far := net.Pipe()
		s.running.Go(func() { s.serveConn(far) })
		if _, err := near.Write(append(simpleLogin(t), echoFrame(t, "unread")...)); err != nil {
			t.Fatal(err)
		}
		start := time.Now()
		wantEcho(t, pipeClient(t, s, ClientOptions{}), "served")
		if waited := time.Since(start); waited > 0 {
			t.Errorf("waited %v", waited)
		}
		time.Sleep(replyTimeout + time.Second)
		if _, err := near.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Errorf("the stuck connection is still open: %v", err)
		}
	})
}

func sleeper(ctx context.Context, req *text) (*text, error) {
	d, _ := time.ParseDuration(req.GetValue())
	select {
	case <-time.After(d):
		return req, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func TestLongCallOutlastsPingsButNotTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := pipeClient(t, newServer(t, ServerOptions{}, sleeper), ClientOptions{Timeout: 10 * time.Minute})
		if _, err := call(t.Context(), custom, c, "9m"); err != nil {
			t.Error(err)
		}
		start := time.Now()
		_, err := call(t.Context(), custom, c, "1h")
		if !errors.Is(err, ErrTimeout) || errors.Is(err, ErrNotSent) || time.Since(start) != 10*time.Minute {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
		wantEcho(t, c, "on a new connection")
	})
}

func TestWaitingCallPings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		c := newClient(t, "pipe", ClientOptions{Dial: func(context.Context, string, string) (net.Conn, error) { return near, nil }})
		go func() { _, _ = call(t.Context(), echo, c, "") }()
		if _, err := readPreamble(far); err != nil {
			t.Fatal(err)
		}
		for _, want := range []int32{idContext, 1, idPing} {
			if header, err := readRequest(far, 1000); err != nil || header.callID != want {
				t.Fatalf("got %v, %v; want call #%d", header, err, want)
			}
		}
	})
}

func TestCallerThatLeavesDisturbsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, ServerOptions{}, sleeper)
		c := pipeClient(t, s, ClientOptions{})
		impatient := func() {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if _, err := call(ctx, custom, c, "5s"); !errors.Is(err, context.DeadlineExceeded) || errors.Is(err, ErrNotSent) {
				t.Errorf("the impatient call: %v", err)
			}
		}
		go impatient()
		if _, err := call(t.Context(), custom, c, "10s"); err != nil {
			t.Errorf("the patient call: %v", err)
		}
		impatient()
		synctest.Wait()
		if len(s.slots) > 0 {
			t.Error("the handler runs on, though nobody waits on its connection")
		}
	})
}

func TestNotSentAndRedial(t *testing.T) {
	var wires tap
	var down atomic.Bool
	arrived := make(chan struct{})
	addr := serveTCP(t, ServerOptions{}, func(ctx context.Context, _ *text) (*text, error) {
		close(arrived)
		<-ctx.Done()
		return nil, ctx.Err()
	})
	c := newClient(t, addr, ClientOptions{Dial: func(ctx context.Context, network, addr string) (net.Conn, error) {
		if down.Load() {
			return nil, net.ErrClosed
		}
		return wires.dial(ctx, network, addr)
	}})

	down.Store(true)
	if _, err := call(t.Context(), echo, c, ""); !errors.Is(err, ErrNotSent) || !errors.Is(err, net.ErrClosed) {
		t.Errorf("with the server down: %v", err)
	}
	down.Store(false)
	go func() {
		<-arrived
		_, conns := wires.seen()
		_ = conns[0].Close()
	}()
	if _, err := call(t.Context(), custom, c, ""); err == nil || errors.Is(err, ErrNotSent) {
		t.Errorf("broken during the call: %v", err)
	}
	wantEcho(t, c, "again")
	_ = c.Close()
	if _, err := call(t.Context(), echo, c, ""); !errors.Is(err, ErrNotSent) || !errors.Is(err, ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestCloseEndsHandlersAndServe(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	arrived, served := make(chan struct{}), make(chan error)
	var returned atomic.Bool
	s := newServer(t, ServerOptions{}, func(ctx context.Context, _ *text) (*text, error) {
		close(arrived)
		<-ctx.Done()
		returned.Store(true)
		return nil, ctx.Err()
	})
	go func() { served <- s.Serve(l) }()
	go func() {
		<-arrived
		if _ = s.Close(); !returned.Load() {
			t.Error("Close did not wait for the handler")
		}
		served <- nil
	}()
	// The caller must see a broken connection, which it retries, and not the handler's error.
	_, err = call(t.Context(), custom, newClient(t, l.Addr().String(), ClientOptions{}), "")
	if _, remote := errors.AsType[*RemoteError](err); err == nil || remote {
		t.Errorf("the call gave %v", err)
	}
	if err := errors.Join(<-served, <-served); err != nil {
		t.Error(err)
	}
}

func BenchmarkCall(b *testing.B) {
	for _, level := range levels {
		b.Run(string(level), func(b *testing.B) {
			addr := serveTCP(b, ServerOptions{Tokens: checkToken, Protection: levels}, nil)
			c := newClient(b, addr, ClientOptions{Token: goodToken, Protection: []Protection{level}})
			req := wrapperspb.String(strings.Repeat("x", 200))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := echo.Call(b.Context(), c, req); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
