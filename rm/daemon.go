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
	"log/slog"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/listen"
	"github.com/bobbin-yarn/bobbin/rm/store"
)

// Daemon is a running ResourceManager.
type Daemon struct {
	cfg       *conf.Config
	log       *slog.Logger
	backend   store.Backend
	ports     ports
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
	return start(ctx, cfg, log, new(store.Memory))
}

// Wait returns when the ResourceManager has stopped, with the error that stopped it, if any.
func (d *Daemon) Wait() error { return d.tasks.Wait() }

func start(ctx context.Context, cfg *conf.Config, log *slog.Logger, backend store.Backend) (*Daemon, error) {
	tasks, ctx := errgroup.WithContext(ctx)
	d := &Daemon{cfg: cfg, log: log, backend: backend, ports: ports{}, tasks: tasks}
	if err := d.begin(ctx); err != nil {
		tasks.Go(func() error { return err })
		return nil, tasks.Wait()
	}
	return d, nil
}

func (d *Daemon) begin(ctx context.Context) error {
	if err := d.openPorts(ctx); err != nil {
		return err
	}
	t, err := d.startTerm(ctx, d.cfg)
	if err != nil {
		return err
	}
	d.tasks.Go(t.tasks.Wait)
	return nil
}
