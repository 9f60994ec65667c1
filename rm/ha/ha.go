// Package ha decides when a ResourceManager is the active one of several, and
// stands in for it while it is not.
//
// It takes part in stock's election under stock's names, so the others may be
// stock's. Each try at becoming active is a candidacy with a ZooKeeper session
// of its own. Ending that session is the only way in which the lock is given up.
package ha

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/internal/listen"
	"github.com/bobbin-yarn/bobbin/rm/zookeeper"
)

// Options connect a [Controller] to its ResourceManager.
type Options struct {
	Conf *conf.Config // which names its own id
	Auth *auth.Authority
	Log  *slog.Logger

	// ZooKeeper is nil if neither the election nor a store needs it.
	ZooKeeper *zookeeper.Settings
	// MaxRequest is that of [zookeeper.Options].
	MaxRequest int

	AdminPort net.Listener
	CallPorts []*listen.Relay // of clients, masters and nodes
	// ServeStandby serves the web ports until ctx ends, leaving to redirect what a standby does not know.
	ServeStandby func(ctx context.Context, redirect http.Handler) error
	// Stand begins a candidacy. The session may be nil.
	Stand func(*zookeeper.Session) (Candidate, error)
}

// A Candidate is a ResourceManager that may become active, once.
type Candidate interface {
	// Warm reads ahead whatever makes Recover quicker. It is called often.
	Warm(ctx context.Context) error
	// Rehearse finds out, changing nothing, why Recover would fail.
	Rehearse(ctx context.Context) error
	// Recover fences the others off and takes up the stored state. The term lasts until ctx ends, or it fails.
	Recover(ctx context.Context, m Mandate) (Term, error)
	Close() error
}

// A Mandate is the right to be active.
type Mandate struct {
	*Lease
	// Forced says that an administrator accepts the loss of applications.
	Forced bool
}

// A Term is a spell as the active ResourceManager.
type Term interface {
	// Serve starts to take connections, and returns what answers the administrators' protocol.
	Serve() *hadooprpc.Server
	// Done is closed when the term starts to end, and Wait returns when it has.
	Done() <-chan struct{}
	Wait() error
}

// Controller moves a ResourceManager between active and standby.
type Controller struct {
	Options
	id      string
	elected bool // or else administrators choose
	scout   *scout
	orders  chan order

	// These belong to Run.
	yieldUntil time.Time
	endStandby func()
	background sync.WaitGroup

	mu         sync.Mutex
	admin      *hadooprpc.Server // nil on standby
	lease      *Lease
	recovering bool
	obstacle   error // why it could not take over
	session    *zookeeper.Session
}

// An order is an administrator's wish for a transition.
type order struct {
	active, forced bool
	done           chan<- error
}

func (o *order) answer(err error) {
	if o != nil {
		o.done <- err
	}
}

// Elected reports whether the configuration asks for an election.
func Elected(cfg *conf.Config) bool { return conf.RMHAEnabled.Get(cfg) && conf.RMAutoFailover.Get(cfg) }

// New checks the settings, and returns a controller that does nothing before Run.
func New(o Options) (*Controller, error) {
	cfg := o.Conf
	c := &Controller{Options: o, id: cfg.OwnRMID(), elected: Elected(cfg), orders: make(chan order), obstacle: errStarting}
	if err := Vet(cfg); err != nil {
		return nil, err
	}
	c.scout = newScout(cfg, o.Auth.ClientOptions())
	return c, nil
}

var errStarting = errors.New("it is starting")

// Run returns when ctx has ended and the lock is given up.
func (c *Controller) Run(ctx context.Context) {
	admin := c.newAdminServer()
	c.background.Go(func() { _ = admin.Serve(c.AdminPort) }) // only Close ends it
	c.background.Go(func() { c.scout.run(ctx) })
	c.standBy(ctx)
	c.Log.Info("standing by", "id", c.id)
	for ctx.Err() == nil {
		began := time.Now()
		if err := c.stand(ctx); err != nil && ctx.Err() == nil {
			c.setObstacle(err)
			c.rest(ctx, err)
		} else if time.Since(began) < shortestCandidacy {
			c.rest(ctx, errStarting)
		}
	}
	_ = admin.Close() // it never fails
	c.background.Wait()
}

// rest waits out the pause between two candidacies.
func (c *Controller) rest(ctx context.Context, why error) {
	select {
	case <-ctx.Done():
	case <-time.After(retryPause):
	case o := <-c.orders:
		if !o.active {
			why = nil
		}
		o.answer(why)
	}
}

// setObstacle logs each new reason once.
func (c *Controller) setObstacle(err error) {
	c.mu.Lock()
	before := c.obstacle
	c.obstacle = err
	c.mu.Unlock()
	switch {
	case err == nil && before != nil:
		c.Log.Info("ready to take over", "id", c.id)
	case err != nil && (before == nil || before.Error() != err.Error()):
		c.Log.Error("cannot take over, so staying out of the election", "why", err)
	}
}

// Obstacle returns why the ResourceManager could not take over now, or nil.
func (c *Controller) Obstacle() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recovering {
		return errors.New("it is taking over")
	}
	return c.obstacle
}

// active returns the administrators' server if the ResourceManager is active, and else nil.
func (c *Controller) active() *hadooprpc.Server {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.admin == nil || !c.lease.Valid() {
		return nil
	}
	return c.admin
}

// NoElector is what stock says of its connection to ZooKeeper where there is no election.
const NoElector = "Could not find leader elector. Verify both HA and automatic failover are enabled."

// ZooKeeperState describes the election's connection, in stock's words.
func (c *Controller) ZooKeeperState() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case !c.elected:
		return NoElector
	case c.session != nil && c.session.Connected():
		return "CONNECTED"
	}
	return "DISCONNECTED"
}

func (c *Controller) locked(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}
