package hadooprpc

import "time"

// defaultIdleTimeout is far longer than Java's clients keep a connection that they don't use.
const defaultIdleTimeout = 5 * time.Minute

// watchIdle ends the connection once a whole period has passed with no call begun or under way.
// Half a frame is no call. It costs a call one atomic store.
func (c *serverConn) watchIdle() {
	c.idleMu.Lock()
	defer c.idleMu.Unlock()
	c.idle = time.AfterFunc(c.server.opts.IdleTimeout, c.endIfIdle)
}

func (c *serverConn) endIfIdle() {
	if busy := len(c.slots) > 0 || c.held.Load() > 0; !c.called.Swap(busy) && !busy {
		c.cancel()
		if l := c.parkedIn.Load(); l != nil {
			l.hangUp(c)
		}
	}
	c.idleMu.Lock()
	defer c.idleMu.Unlock()
	if c.idle != nil { // even after cancel, since it may be parking just now
		c.idle.Reset(c.server.opts.IdleTimeout)
	}
}

func (c *serverConn) stopWatchingIdle() {
	c.idleMu.Lock()
	defer c.idleMu.Unlock()
	if c.idle != nil {
		c.idle.Stop()
		c.idle = nil
	}
}

// hangUp has the lot's own goroutine find a parked connection closed.
func (l *lot) hangUp(c *serverConn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conns[c.parkedAs] == c {
		l.poller.hangUp(c.parkedAs)
	}
}
