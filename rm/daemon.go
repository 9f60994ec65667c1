// Package rm is the ResourceManager: its four RPC services and its web port.
//
// A [Daemon] owns the ports and the state store. All else belongs to a term,
// which lasts while the daemon is the active one and leaves nothing behind.
//
// A service decodes a call, enters the core (package cluster) once or in a few
// bounded pieces, and signs and encodes the answer outside the lock.
package rm

import (
	"context"
	"errors"
	"log/slog"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/internal/listen"
	"github.com/bobbin-yarn/bobbin/rm/ha"
	"github.com/bobbin-yarn/bobbin/rm/queuestore"
	"github.com/bobbin-yarn/bobbin/rm/store"
	"github.com/bobbin-yarn/bobbin/rm/zookeeper"
)

// Daemon is a running ResourceManager.
type Daemon struct {
	cfg       *conf.Config
	log       *slog.Logger
	auth      *auth.Authority
	store     *store.Choice
	zooKeeper *zookeeper.Settings // nil if nothing needs it
	ha        *ha.Controller      // nil without HA
	ports     ports
	publishing
	proxyPort *listen.Relay
	tasks     *errgroup.Group
}

// Addresses returns the addresses that others should dial, by the names of their keys.
func (d *Daemon) Addresses() map[string]string {
	addresses := map[string]string{}
	for key, port := range d.ports {
		addresses[key] = port.Turn().Advertised().String()
	}
	return addresses
}

// Start returns once the ResourceManager listens. It stops when ctx ends.
func Start(ctx context.Context, cfg *conf.Config, log *slog.Logger) (*Daemon, error) {
	return start(ctx, cfg, log, nil)
}

// Wait returns when the ResourceManager has stopped, with the error that stopped it, if any.
func (d *Daemon) Wait() error { return d.tasks.Wait() }

// start takes a backend in place of the configured one, or nil.
func start(ctx context.Context, cfg *conf.Config, log *slog.Logger, backend store.Backend) (*Daemon, error) {
	cfg, err := cfg.RunBy(conf.ResourceManager).WithOwnRMID(ctx)
	if err != nil {
		return nil, err
	}
	tasks, ctx := errgroup.WithContext(ctx)
	d := &Daemon{cfg: cfg, log: log, ports: ports{}, tasks: tasks}
	if err := d.begin(ctx, backend); err != nil {
		tasks.Go(func() error { return err })
		return nil, tasks.Wait()
	}
	return d, nil
}

func (d *Daemon) begin(ctx context.Context, backend store.Backend) (err error) {
	if d.auth, err = auth.NewDaemon(d.cfg, conf.ResourceManager, d.log); err != nil {
		return err
	}
	if err := errors.Join(d.chooseStore(), d.openPorts(ctx)); err != nil {
		return err
	}
	d.startTimeline(ctx)
	if conf.RMHAEnabled.Get(d.cfg) {
		return d.beginWithOthers(ctx)
	}
	c, release, err := d.standAlone(ctx)
	if err != nil {
		return err
	}
	if backend != nil {
		c.backend = backend
	}
	t, err := c.startTerm(ctx, d.cfg, nil)
	if err != nil {
		release()
		return err
	}
	t.serveOn(t.Serve(), d.ports.of(conf.RMAdminAddress))
	d.tasks.Go(func() error {
		defer release()
		return t.Wait()
	})
	return nil
}

func (d *Daemon) chooseStore() (err error) {
	if d.store, err = store.Choose(d.cfg); err == nil && (d.store.InZooKeeper() || ha.Elected(d.cfg) || queuestore.NeedsZooKeeper(d.cfg)) {
		d.zooKeeper, err = zookeeper.ReadSettings(d.cfg)
	}
	return err
}

// standAlone returns a candidate that has no rivals.
func (d *Daemon) standAlone(ctx context.Context) (_ *candidate, release func(), err error) {
	var session *zookeeper.Session
	hangUp := func() {}
	if d.zooKeeper != nil {
		if session, err = zookeeper.Open(d.zooKeeper, zookeeper.Options{Renew: true, MaxRequest: d.store.MaxRequest(), Log: d.log}); err != nil {
			return nil, nil, err
		}
		hangUp = session.Close
		context.AfterFunc(ctx, hangUp) // which ends any call under way
	}
	c, err := d.newCandidate(session)
	if err != nil {
		hangUp()
		return nil, nil, err
	}
	return c, func() {
		hangUp()
		if err := c.Close(); err != nil {
			d.log.Error("cannot close the state store", "error", err)
		}
	}, nil
}
