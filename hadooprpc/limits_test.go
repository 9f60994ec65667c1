package hadooprpc

import (
	"bytes"
	"context"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/types/known/structpb"
)

func TestASilentConnectionIsClosedAndItsClientDialsAgain(t *testing.T) {
	s, addr := inlineServer(t, ServerOptions{IdleTimeout: 200 * time.Millisecond})
	c := newClient(t, addr, ClientOptions{})
	closed := func() bool { return s.Stats().Connections == 0 }
	for _, method := range []Method[text, text]{quick, echo, quick} { // parked, and not
		eventually(t, "an answer", func() bool { _, err := call(t.Context(), method, c, "hello"); return err == nil })
		eventually(t, "the connection's end", closed)
	}
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, _ = conn.Write(append(simpleLogin(t), 0, 0, 0, 9, 1))
	if _, err := io.ReadAll(conn); err != nil {
		t.Errorf("after half a frame: %v", err)
	}
}

func TestALongCallIsNotIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, ServerOptions{IdleTimeout: time.Second}, func(ctx context.Context, req *text) (*text, error) {
			time.Sleep(time.Minute)
			return req, ctx.Err()
		})
		if got, err := call(t.Context(), custom, pipeClient(t, s, ClientOptions{}), "slow"); got != "slow" {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestAConnectionTooManyIsClosedUntilThereIsRoom(t *testing.T) {
	addr := serveTCP(t, ServerOptions{MaxConnections: 1}, nil)
	first, second := newClient(t, addr, ClientOptions{}), newClient(t, addr, ClientOptions{})
	wantEcho(t, first, "one")
	if _, err := call(t.Context(), echo, second, "two"); err == nil {
		t.Error("a second connection was served")
	}
	_ = first.Close()
	eventually(t, "room", func() bool { _, err := call(t.Context(), echo, second, "two"); return err == nil })
}

func TestARequestOfTooManyElementsIsNotDecoded(t *testing.T) {
	var list structpb.ListValue
	tooMany := bytes.Repeat([]byte{0x0a, 0}, MaxElements+1)
	if err := Decode(tooMany, &list); err == nil || !strings.Contains(err.Error(), "more than 2000000") || len(list.Values) > 0 {
		t.Errorf("decoded %d values: %v", len(list.Values), err)
	}
	long, _ := Encode(nil, structpb.NewStringValue(strings.Repeat("\x0a\x00", MaxElements+1)))
	if err := Decode(long, new(structpb.Value)); err != nil {
		t.Errorf("a long string: %v", err)
	}
}

func FuzzCountOff(f *testing.F) {
	f.Add([]byte{0x0a, 4, 0x32, 2, 0x0a, 0})
	f.Fuzz(func(t *testing.T, b []byte) {
		var list structpb.ListValue
		counted := len(b) - countOff(len(b), b, list.ProtoReflect().Descriptor(), maxNesting)
		if Decode(b, &list) == nil && counted < len(list.Values) {
			t.Errorf("counted %d of %d values", counted, len(list.Values))
		}
	})
}
