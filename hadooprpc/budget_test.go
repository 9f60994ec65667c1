package hadooprpc

import (
	"context"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

var long = strings.Repeat("x", 100<<10)

func TestLongRequestsWaitForRoomAndShortOnesPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running atomic.Int32
		release := make(chan struct{})
		s := newServer(t, ServerOptions{MaxBuffered: 5 * len(long) / 2}, func(context.Context, *text) (*text, error) {
			running.Add(1)
			<-release
			return nil, nil
		})
		var callers sync.WaitGroup
		for range 10 {
			c := pipeClient(t, s, ClientOptions{})
			callers.Go(func() {
				if _, err := call(t.Context(), custom, c, long); err != nil {
					t.Error(err)
				}
			})
		}
		if synctest.Wait(); running.Load() != 2 {
			t.Errorf("%d long requests are in memory", running.Load())
		}
		wantEcho(t, pipeClient(t, s, ClientOptions{}), "short")
		close(release)
		callers.Wait()
	})
}

func TestUnreadRepliesAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, ServerOptions{MaxBuffered: 3 * len(long) / 2}, nil)
		near, far := net.Pipe()
		s.running.Go(func() { s.serveConn(far) })
		if _, err := near.Write(append(simpleLogin(t), echoFrame(t, long)...)); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		c := pipeClient(t, s, ClientOptions{})
		_, err := call(t.Context(), echo, c, long)
		wantRemote(t, err, classRetriable, "busy")
		wantEcho(t, c, "short")
		_ = near.Close()
		synctest.Wait()
		wantEcho(t, c, long)
	})
}
