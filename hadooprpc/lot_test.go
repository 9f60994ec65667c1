package hadooprpc

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/bobbin-yarn/bobbin/hadooprpc/internal/wire"
)

var (
	quick = Method[text, text]{testProtocol, "quick"} // echoes
	swell = Method[text, text]{testProtocol, "swell"} // answers with more than a socket takes
)

const swollen = 16 << 20

func inlineServer(t *testing.T, opts ServerOptions) (*Server, string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := newServer(t, opts, nil)
	quick.HandleInline(s, func(_ context.Context, request, reply []byte) ([]byte, error) { return append(reply, request...), nil })
	swell.HandleInline(s, func(_ context.Context, _, reply []byte) ([]byte, error) {
		return Encode(reply, wrapperspb.String(strings.Repeat("x", swollen)))
	})
	go func() { _ = s.Serve(l) }()
	return s, l.Addr().String()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting for", what)
		}
	}
}

func awaitParked(t *testing.T, s *Server, count int) {
	t.Helper()
	if l := s.lot(); l != nil {
		eventually(t, "parked connections", func() bool {
			l.mu.Lock()
			defer l.mu.Unlock()
			return len(l.conns) == count
		})
	}
}

func wantQuick(t *testing.T, c *Client, arg string) {
	t.Helper()
	if got, err := call(t.Context(), quick, c, arg); err != nil || got != arg {
		t.Errorf("quick echo of %.20q = %.20q, %v", arg, got, err)
	}
}

func TestAParkedConnectionServesEveryKindOfCall(t *testing.T) {
	s, addr := inlineServer(t, ServerOptions{})
	var wires tap
	c := newClient(t, addr, ClientOptions{Dial: wires.dial})
	for _, other := range []func(){
		func() { wantQuick(t, c, "while parked") },
		func() { wantEcho(t, c, "on a goroutine") },
		func() { wantQuick(t, c, strings.Repeat("longer than a read", lotBuffer)) },
		func() {
			if got, err := call(t.Context(), swell, c, ""); len(got) != swollen {
				t.Errorf("got %d bytes, %v", len(got), err)
			}
		},
	} {
		wantQuick(t, c, "first")
		wantQuick(t, c, "second") // the first may have come while the last call still had its slot
		other()
	}
	if _, conns := wires.seen(); len(conns) != 1 {
		t.Errorf("dialled %d times", len(conns))
	}
	_ = c.Close()
	eventually(t, "the connection's end", func() bool { return s.Stats().Connections == 0 })
	awaitParked(t, s, 0)
}

func TestCallsSplitAnywhereAreAllAnswered(t *testing.T) {
	_, addr := inlineServer(t, ServerOptions{})
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	const calls = 300
	random, stream := rand.New(rand.NewPCG(1, 2)), simpleLogin(t)
	for id := range int32(calls) {
		target := &wire.RequestHeader{MethodName: &quick.Name, DeclaringClassProtocolName: &testProtocol.Name, ClientProtocolVersion: &testProtocol.Version}
		if random.IntN(10) == 0 {
			target.MethodName = &echo.Name
			stream = append(stream, frameOf(t, requestHeader(idPing, nil))...)
		}
		stream = append(stream, frameOf(t, requestHeader(id, nil), target, wrapperspb.String(strings.Repeat("x", int(id))))...)
	}
	go func() {
		for len(stream) > 0 {
			n, _ := conn.Write(stream[:min(len(stream), 1+random.IntN(400))])
			stream = stream[max(n, 1):]
			time.Sleep(50 * time.Microsecond)
		}
	}()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	var answered []int32
	for range calls {
		var got text
		resp, err := readResponse(conn, 1000)
		if err == nil {
			_, err = decodeMessage(resp.body, &got)
		}
		if err != nil || len(got.GetValue()) != int(resp.callID) || slices.Contains(answered, resp.callID) {
			t.Fatalf("call #%d got %q, %v", resp.callID, got.GetValue(), err)
		}
		answered = append(answered, resp.callID)
	}
}

func TestACrowdIsServedAndClosed(t *testing.T) {
	s, addr := inlineServer(t, ServerOptions{Gather: time.Millisecond})
	var wires tap
	var callers sync.WaitGroup
	for range crowd + 10 {
		c := newClient(t, addr, ClientOptions{Dial: wires.dial})
		callers.Go(func() {
			for range 5 {
				wantQuick(t, c, "x")
			}
		})
	}
	callers.Wait()
	awaitParked(t, s, crowd+10)
	if _ = s.Close(); s.Stats().Connections != 0 {
		t.Errorf("%d connections are open", s.Stats().Connections)
	}
}

func TestNoReplyIsSentWithoutLeave(t *testing.T) {
	var forbidden atomic.Bool
	s, addr := inlineServer(t, ServerOptions{MayReply: func() bool { return !forbidden.Load() }})
	parked := newClient(t, addr, ClientOptions{})
	wantQuick(t, parked, "x")
	awaitParked(t, s, 1)
	forbidden.Store(true)
	for _, method := range []Method[text, text]{quick, quick, echo} { // while parked, then on new connections
		if _, err := call(t.Context(), method, parked, "x"); !errors.Is(err, io.EOF) {
			t.Errorf("%s gave %v", method.Name, err)
		}
	}
}
