package rm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/listen"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
	"github.com/bobbin-yarn/bobbin/rm/ha"
	"github.com/bobbin-yarn/bobbin/rm/store"
	"github.com/bobbin-yarn/bobbin/rm/zookeeper"
)

// beginWithOthers starts as a standby.
func (d *Daemon) beginWithOthers(ctx context.Context) (err error) {
	if _, err := readSettings(d.cfg, d.log); err != nil && !d.cfg.QueuesAreStored() { // a mistake in the files should show now
		return err
	}
	if conf.RMRecovery.Get(d.cfg) && !d.store.InZooKeeper() {
		d.log.Warn("only the ZooKeeper store can fence off a ResourceManager that has lost the election", "store", d.store.Class())
	} else if !conf.RMRecovery.Get(d.cfg) {
		d.log.Warn("a failover will lose all applications, since " + conf.RMRecovery.Name() + " is off")
	}
	d.ha, err = ha.New(ha.Options{
		Conf: d.cfg, Auth: d.auth, Log: d.log, ZooKeeper: d.zooKeeper, MaxRequest: d.store.MaxRequest(),
		AdminPort: d.ports.of(conf.RMAdminAddress),
		CallPorts: []*listen.Relay{d.ports[conf.RMAddress.Name()], d.ports[conf.RMSchedulerAddress.Name()], d.ports[conf.RMTrackerAddress.Name()]},
		ServeStandby: func(ctx context.Context, redirect http.Handler) error {
			return d.newFront(d.cfg, d.auth).serve(ctx, redirect, redirect)
		},
		Stand: func(session *zookeeper.Session) (ha.Candidate, error) { return d.newCandidate(session) },
	})
	if err == nil {
		d.tasks.Go(func() error { d.ha.Run(ctx); return nil })
	}
	return err
}

// A candidate is the daemon with a way to the stored state, from which it can start one term.
type candidate struct {
	*Daemon
	session *zookeeper.Session // nil if nothing needs one
	backend store.Backend
}

func (d *Daemon) newCandidate(session *zookeeper.Session) (*candidate, error) {
	backend, err := d.store.Open(session)
	return &candidate{Daemon: d, session: session, backend: backend}, err
}

func (c *candidate) Close() error { return c.backend.Close() }

func (c *candidate) Warm(ctx context.Context) error { return store.Warm(ctx, c.backend) }

func (c *candidate) Rehearse(ctx context.Context) error {
	cfg, err := c.cfg.Reload()
	if err != nil {
		return err
	}
	quiet := slog.New(slog.DiscardHandler)
	_, books, err := c.draft(ctx, cfg, store.New(c.backend, quiet), quiet)
	if err != nil {
		return err
	}
	return spare(books)
}

// Recover reads the files anew, as refreshes have reached only the one that was active.
func (c *candidate) Recover(ctx context.Context, mandate ha.Mandate) (ha.Term, error) {
	cfg, err := c.cfg.Reload()
	if err != nil {
		return nil, err
	}
	c.auth.RefreshAdmins(cfg)
	if err := errors.Join(c.auth.RefreshGroups(cfg), c.auth.RefreshProxyUsers(cfg), c.refreshPolicy(cfg)); err != nil {
		return nil, err
	}
	c.backend = leasedBackend{c.backend, mandate.Lease}
	return c.startTerm(ctx, cfg, &mandate)
}

// spare fails if taking over would harm an application. The one that was active may well do better.
func spare(books *cluster.Cluster) error {
	switch lost := books.Casualties(); len(lost) {
	case 0:
		return nil
	case 1:
		return lost[0]
	default:
		return fmt.Errorf("%w; %d more applications would lose a queue or label", lost[0], len(lost)-1)
	}
}

// leasedBackend is all that protects a store that cannot fence.
type leasedBackend struct {
	store.Backend
	lease *ha.Lease
}

func (b leasedBackend) Commit(ctx context.Context, changes []store.Change) error {
	if !b.lease.Valid() {
		return store.ErrFenced
	}
	return b.Backend.Commit(ctx, changes)
}

func (c *candidate) refreshPolicy(cfg *conf.Config) error {
	if !conf.Authorization.Get(c.cfg) {
		return nil
	}
	return c.auth.RefreshPolicy(cfg)
}
