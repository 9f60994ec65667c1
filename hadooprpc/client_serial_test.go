package hadooprpc

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestSerialCallsTakeTurnsOnOneConnection(t *testing.T) {
	for _, level := range levels {
		var wires tap
		addr := serveTCP(t, ServerOptions{Tokens: checkToken, Protection: levels}, func(context.Context, *text) (*text, error) {
			return nil, errors.New("refused")
		})
		c := newClient(t, addr, ClientOptions{Serial: true, Dial: wires.dial, Token: goodToken, Protection: []Protection{level}})
		var callers sync.WaitGroup
		for i := range 30 {
			callers.Go(func() { wantEcho(t, c, strings.Repeat("x", i*i*i)) })
		}
		_, err := call(t.Context(), custom, c, "")
		wantRemote(t, err, classIO, "refused")
		callers.Wait()
		if _, conns := wires.seen(); len(conns) != 1 {
			t.Errorf("%s: dialled %d times", level, len(conns))
		}
	}
}

func TestSerialCallsEndAndTheNextDialsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := pipeClient(t, newServer(t, ServerOptions{}, sleeper), ClientOptions{Serial: true})
		if _, err := call(t.Context(), custom, c, "1h"); !errors.Is(err, ErrTimeout) {
			t.Errorf("a long call: %v", err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := call(ctx, custom, c, "1m"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("an impatient call: %v", err)
		}
		wantEcho(t, c, "again")
		time.AfterFunc(time.Second, func() { _ = c.Close() })
		for range 2 {
			if _, err := call(t.Context(), custom, c, "1m"); !errors.Is(err, ErrClosed) {
				t.Errorf("at Close: %v", err)
			}
		}
	})
}
