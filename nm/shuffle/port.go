package shuffle

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

// Options is what every server is given.
type Options struct {
	Listener net.Listener
	TLS      *tls.Config // nil for none
	Disks    *Disks
	Log      *slog.Logger
}

// Stats counts what a port has done since the start.
type Stats struct {
	Bytes       atomic.Int64 // of tasks' output, without headers
	Blocks      atomic.Int64 // each is one partition of one task's output, or one cached block
	Failures    atomic.Int64 // requests that were refused or broke off
	Connections atomic.Int64 // now open
}

// A Port gives each of its connections a goroutine.
type Port struct {
	Options
	stats Stats

	mu    sync.Mutex
	conns map[net.Conn]struct{} // nil once closed
}

// NewPort returns a port that does not accept yet.
func NewPort(options Options) *Port {
	return &Port{Options: options, conns: map[net.Conn]struct{}{}}
}

// Stats returns the port's live counters.
func (p *Port) Stats() *Stats { return &p.stats }

// Serve calls handle for each connection, until the port is closed.
func (p *Port) Serve(handle func(net.Conn, *Sender)) {
	for {
		conn, err := p.Listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // as when the process is out of descriptors
			p.Log.Warn("the shuffle port could not accept a connection", "error", err)
			time.Sleep(time.Second)
		case p.admit(conn):
			go p.run(conn, handle)
		default:
			_ = conn.Close()
		}
	}
}

func (p *Port) admit(conn net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conns != nil {
		p.conns[conn] = struct{}{}
		p.stats.Connections.Add(1)
	}
	return p.conns != nil
}

func (p *Port) run(accepted net.Conn, handle func(net.Conn, *Sender)) {
	out := &Sender{conn: accepted, stats: &p.stats}
	if p.TLS != nil {
		out.conn = tls.Server(accepted, p.TLS)
		out.extendDeadline() // for the handshake
	}
	defer func() {
		if cause := recover(); cause != nil {
			p.Log.Error("a shuffle connection panicked", "cause", cause, "stack", string(debug.Stack()))
		}
		if out.giveBack(); out.err != nil {
			p.stats.Failures.Add(1)
			p.Log.Info("a shuffle fetch broke off", "from", accepted.RemoteAddr(), "error", out.err)
		}
		p.mu.Lock()
		delete(p.conns, accepted)
		p.mu.Unlock()
		p.stats.Connections.Add(-1)
		_ = out.conn.Close()
	}()
	handle(out.conn, out)
}

// Refused counts and logs a request that could not be served.
func (p *Port) Refused(conn net.Conn, err error) {
	p.stats.Failures.Add(1)
	p.Log.Warn("refused a shuffle request", "from", conn.RemoteAddr(), "error", err)
}

// Close stops accepting, and drops the connections.
func (p *Port) Close() error {
	err := p.Listener.Close()
	p.mu.Lock()
	conns := p.conns
	p.conns = nil
	p.mu.Unlock()
	for conn := range conns {
		go conn.Close() // It waits for a sendfile under way, whose disk may hang.
	}
	return err
}
