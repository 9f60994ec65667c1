package listen

import (
	"context"
	"errors"
	"net"
	"time"
)

// acceptPause is the wait after a failed accept. The likely cause, a lack of descriptors, passes.
const acceptPause = 50 * time.Millisecond

// A Relay keeps a port open for servers that take turns at it. Connections
// that arrive between two turns wait for the next.
type Relay struct {
	port  *Listener
	conns chan net.Conn
	done  <-chan struct{}
}

// NewRelay returns a relay whose Run accepts connections from port until ctx ends.
func NewRelay(ctx context.Context, port *Listener) *Relay {
	return &Relay{port: port, conns: make(chan net.Conn), done: ctx.Done()}
}

// Run returns when the port is closed.
func (r *Relay) Run() {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		<-r.done
		_ = r.port.Close()
	}()
	for {
		conn, err := r.port.Accept()
		switch {
		case err == nil:
			r.Pass(conn)
		case errors.Is(err, net.ErrClosed):
			<-closed
			return
		default:
			time.Sleep(acceptPause)
		}
	}
}

// Pass waits until some turn accepts a connection, or closes it with the port.
func (r *Relay) Pass(conn net.Conn) {
	select {
	case r.conns <- conn:
	case <-r.done:
		_ = conn.Close()
	}
}

// Turn returns a listener for the port. Closing it leaves the port open.
func (r *Relay) Turn() *Listener {
	endpoint := r.port.endpoint
	endpoint.OwnUserOnly = false // the port has checked
	ctx, cancel := context.WithCancel(context.Background())
	return &Listener{&turn{relay: r, over: ctx.Done(), end: cancel}, endpoint}
}

type turn struct {
	relay *Relay
	over  <-chan struct{}
	end   func()
}

func (t *turn) Accept() (net.Conn, error) {
	select {
	case <-t.over: // a closed turn must not compete with the next
		return nil, net.ErrClosed
	default:
	}
	select {
	case conn := <-t.relay.conns:
		return conn, nil
	case <-t.over:
		return nil, net.ErrClosed
	}
}

func (t *turn) Close() error {
	t.end()
	return nil
}

func (t *turn) Addr() net.Addr { return t.relay.port.Addr() }
