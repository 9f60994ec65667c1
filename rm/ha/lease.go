package ha

import (
	"context"
	"errors"
	"math"
	"net"
	"sync/atomic"
	"time"
)

const forever = time.Duration(math.MaxInt64)

var errLapsed = errors.New("ZooKeeper has not confirmed the election's lock in time")

// A Lease is the time during which no other ResourceManager can have been
// elected. A process that was frozen learns that its session has expired only
// some time after it wakes, so it must ask the lease before each act.
type Lease struct {
	ctx    context.Context // ends with the lease
	revoke context.CancelCauseFunc
	origin time.Time
	end    atomic.Int64 // counted from origin
}

func newLease(ctx context.Context) *Lease {
	l := &Lease{origin: time.Now()}
	l.ctx, l.revoke = context.WithCancelCause(ctx)
	return l
}

func (l *Lease) age() time.Duration  { return time.Since(l.origin) }
func (l *Lease) left() time.Duration { return time.Duration(l.end.Load()) - l.age() }

func (l *Lease) extend(untilAge time.Duration) { l.end.Store(int64(untilAge)) }

func (l *Lease) granted() bool { return l.end.Load() != 0 }

// Valid reports whether the lease still runs. Once it has not, it never does again.
func (l *Lease) Valid() bool {
	if l.left() <= 0 {
		l.revoke(errLapsed)
	}
	return l.ctx.Err() == nil
}

// failure returns what ended the lease, unless it still runs or was given up.
func (l *Lease) failure() error {
	if cause := context.Cause(l.ctx); !errors.Is(cause, l.ctx.Err()) {
		return cause
	}
	return nil
}

// Dial opens a guarded connection.
func (l *Lease) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return guardedConn{conn, l}, nil
}

// A guardedConn sends nothing once the lease is over.
type guardedConn struct {
	net.Conn
	lease *Lease
}

func (c guardedConn) Write(p []byte) (int, error) {
	if !c.lease.Valid() {
		return 0, net.ErrClosed
	}
	return c.Conn.Write(p)
}
