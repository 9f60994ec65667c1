package hadoopfs

import (
	"net"
	"slices"
	"sync"
	"time"
)

// maxIdlePerLogin bounds the connections kept after a burst of parallel calls.
const maxIdlePerLogin = 8

// login is all that tells one NameNode connection from another.
type login struct {
	addr, user string
	token      string // identifier and password
}

// connPool keeps logged-in NameNode connections between calls.
type connPool struct {
	maxIdle time.Duration

	mu     sync.Mutex
	idle   map[login][]*idleConn
	closed bool
}

type idleConn struct {
	net.Conn
	expiry *time.Timer
}

// take returns the most recently used idle connection, or nil.
func (p *connPool) take(l login) net.Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	conns := p.idle[l]
	if len(conns) == 0 {
		return nil
	}
	c := conns[len(conns)-1]
	p.remove(l, c)
	return c.Conn
}

func (p *connPool) put(l login, conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || len(p.idle[l]) >= maxIdlePerLogin {
		_ = conn.Close()
		return
	}
	c := &idleConn{Conn: conn}
	c.expiry = time.AfterFunc(p.maxIdle, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.remove(l, c) {
			_ = c.Close()
		}
	})
	if p.idle == nil {
		p.idle = map[login][]*idleConn{}
	}
	p.idle[l] = append(p.idle[l], c)
}

// remove reports whether c was still idle.
func (p *connPool) remove(l login, c *idleConn) bool {
	i := slices.Index(p.idle[l], c)
	if i < 0 {
		return false
	}
	c.expiry.Stop()
	if p.idle[l] = slices.Delete(p.idle[l], i, i+1); len(p.idle[l]) == 0 {
		delete(p.idle, l)
	}
	return true
}

func (p *connPool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conns := range p.idle {
		for _, c := range conns {
			c.expiry.Stop()
			_ = c.Close()
		}
	}
	p.idle, p.closed = nil, true
}
