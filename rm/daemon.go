// Package rm is the ResourceManager: its four RPC services and its web port.
//
// A service decodes a call, enters the core (package cluster) once or in a few
// bounded pieces, and signs and encodes the answer outside the lock.
package rm

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/internal/listen"
	"github.com/bobbin-yarn/bobbin/internal/topology"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
	"github.com/bobbin-yarn/bobbin/rm/store"
	"github.com/bobbin-yarn/bobbin/rm/web"
)

// Daemon is a running ResourceManager.
type Daemon struct {
	ports ports
	tasks *errgroup.Group
}

// Addresses returns the five addresses that others should dial, by the names of their keys.
func (d *Daemon) Addresses() map[string]string {
	addresses := map[string]string{}
	for key, port := range d.ports {
		addresses[key] = port.Advertised().String()
	}
	return addresses
}

// Start returns once the ResourceManager listens. It stops when ctx ends.
func Start(ctx context.Context, cfg *conf.Config, log *slog.Logger) (*Daemon, error) {
	return start(ctx, cfg, log, new(store.Memory))
}

// Wait returns when the ResourceManager has stopped, with the error that stopped it, if any.
func (d *Daemon) Wait() error { return d.tasks.Wait() }

// services is what the RPC services share.
type services struct {
	*settings
	core       *core
	auth       *auth.Authority
	attributes *attributes
	log        *slog.Logger

	needsGroups atomic.Bool // whether the present queues look at users' groups
}

func start(ctx context.Context, cfg *conf.Config, log *slog.Logger, backend store.Backend) (*Daemon, error) {
	settings, err := readSettings(cfg, log)
	if err != nil {
		return nil, err
	}
	authority, err := auth.New(cfg, log)
	if err != nil {
		return nil, err
	}
	records := store.New(backend, log)
	state, err := records.Load(ctx)
	if err != nil {
		return nil, err
	}
	ports, err := openPorts(ctx, cfg)
	if err != nil {
		return nil, err
	}

	tasks, ctx := errgroup.WithContext(ctx)
	d := &Daemon{ports: ports, tasks: tasks}
	webAddress := ports.of(conf.RMWebAddress).Advertised().String()
	settings.cluster.WebURL = "http://" + webAddress
	settings.cluster.ProxyURL = "http://" + cmp.Or(conf.RMWebProxy.Get(cfg), webAddress)
	books := cluster.New(time.Now(), settings.cluster, settings.queues, state)
	books.StartHosts(settings.hosts)
	books.SetNodeSizes(settings.nodeSizes)

	s := &services{settings: settings, auth: authority, attributes: newAttributes(), log: log}
	s.needsGroups.Store(settings.queues.NeedsGroups)
	s.core = newCore(books, records, newLauncher(ctx, cfg, settings.types, log), log)
	tasks.Go(func() error { s.core.run(ctx); return nil })

	clients, masters := &clientService{s}, &masterService{s}
	d.serve(ctx, conf.RMAddress, s.newServer(clients.login, false), clients.handle)
	d.serve(ctx, conf.RMSchedulerAddress, s.newServer(masters.login, true), masters.handle)
	d.serve(ctx, conf.RMTrackerAddress, s.newServer(nil, false), (&trackerService{s, topology.New(cfg, log)}).handle)
	d.serve(ctx, conf.RMAdminAddress, s.newServer(nil, false), (&adminService{services: s}).handle)
	pages := web.Handler(web.Options{ID: books.ID(), Version: protocols.HadoopVersion, Types: settings.types, Metrics: s.metrics})
	tasks.Go(func() error { return httpd.Serve(ctx, ports.of(conf.RMWebAddress), pages, log) })

	log.Info("ResourceManager is up", "address", ports.of(conf.RMAddress).Advertised(),
		"web", settings.cluster.WebURL, "scheduler", settings.queues.Scheduler)
	return d, nil
}

func (s *services) newServer(login func([]byte) (hadooprpc.TokenLogin, error), tokenOnly bool) *hadooprpc.Server {
	options := s.auth.ServerOptions()
	options.Tokens, options.RequireToken, options.MapError = login, tokenOnly, yarnerr.Remote
	return hadooprpc.NewServer(options)
}

func (d *Daemon) serve(ctx context.Context, port conf.RMAddressKey, server *hadooprpc.Server, handle func(*hadooprpc.Server)) {
	handle(server)
	d.tasks.Go(func() error { return server.Serve(d.ports.of(port)) })
	d.tasks.Go(func() error {
		<-ctx.Done()
		return server.Close()
	})
}

func (s *services) metrics() (metrics cluster.Metrics) {
	s.core.update(func(c *cluster.Cluster) { metrics = c.Metrics() })
	return metrics
}

// caller says who makes a call. It may look up their groups, so it comes before the lock.
func (s *services) caller(ctx context.Context) cluster.Caller {
	user := s.auth.Caller(ctx)
	return cluster.Caller{User: user, Admin: s.auth.IsAdmin(user)}
}

// ports holds the listeners by the names of their keys.
type ports map[string]*listen.Listener

func (p ports) of(key conf.RMAddressKey) *listen.Listener { return p[key.Name()] }

// openPorts opens all five ports or none, and names every one that is taken.
func openPorts(ctx context.Context, cfg *conf.Config) (ports, error) {
	opened := ports{}
	var errs []error
	for _, key := range []conf.RMAddressKey{
		conf.RMAddress, conf.RMSchedulerAddress, conf.RMTrackerAddress, conf.RMAdminAddress, conf.RMWebAddress,
	} {
		if l, err := listen.Open(ctx, key.Endpoint(cfg)); err != nil {
			errs = append(errs, err)
		} else {
			opened[key.Name()] = l
		}
	}
	if len(errs) == 0 {
		return opened, nil
	}
	for _, l := range opened {
		l.Close()
	}
	return nil, errors.Join(errs...)
}
