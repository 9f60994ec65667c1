package hadooprpc

import (
	"errors"
	"sync/atomic"
	"time"
)

// Stats is what a [Server] has done since it was made, and what it is doing.
type Stats struct {
	Calls                    int64         // that have been answered
	Queued, Processing       time.Duration // summed over those calls
	ReceivedBytes, SentBytes int64         // of their messages
	Logins, Unauthenticated  int64
	Unauthorized             int64

	Connections int64 // that are open
	Waiting     int64 // calls without a slot
}

type counters struct {
	calls, queued, processing, received, sent atomic.Int64
	logins, unauthenticated, unauthorized     atomic.Int64
	connections, waiting                      atomic.Int64
}

// Stats takes no lock, so its figures may be a call apart.
func (s *Server) Stats() Stats {
	c := &s.counters
	return Stats{
		Calls: c.calls.Load(), Queued: time.Duration(c.queued.Load()), Processing: time.Duration(c.processing.Load()),
		ReceivedBytes: c.received.Load(), SentBytes: c.sent.Load(),
		Logins: c.logins.Load(), Unauthenticated: c.unauthenticated.Load(), Unauthorized: c.unauthorized.Load(),
		Connections: c.connections.Load(), Waiting: c.waiting.Load(),
	}
}

// loggedIn passes over a peer that merely left, as a port check does.
func (c *counters) loggedIn(err error) {
	switch fail, refused := errors.AsType[*failure](err); {
	case err == nil:
		c.logins.Add(1)
	case refused && fail.remote.Class == ClassAuthorization:
		c.unauthorized.Add(1)
	case refused:
		c.unauthenticated.Add(1)
	}
}

// arrive counts a call that now waits for a slot, and returns the time.
func (c *counters) arrive(size int) time.Time {
	c.waiting.Add(1)
	c.received.Add(int64(size))
	return time.Now()
}

func (c *counters) answered(arrived time.Time, queued time.Duration, size int) {
	c.calls.Add(1)
	c.queued.Add(int64(queued))
	c.processing.Add(int64(time.Since(arrived) - queued))
	c.sent.Add(int64(size))
}
