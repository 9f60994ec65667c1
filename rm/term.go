package rm

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/internal/topology"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
	"github.com/bobbin-yarn/bobbin/rm/store"
)

// A term is one spell as the active ResourceManager. Under HA a process has
// many, so whatever a term starts must end with its context.
type term struct {
	*services
	ports ports
	tasks *errgroup.Group // an error from one ends the term
}

// services is what the RPC services of a term share.
type services struct {
	*settings
	core       *core
	auth       *auth.Authority
	attributes *attributes
	log        *slog.Logger

	needsGroups atomic.Bool // whether the present queues look at users' groups
}

// startTerm takes up the stored state and serves it until ctx ends.
func (d *Daemon) startTerm(ctx context.Context, cfg *conf.Config) (*term, error) {
	log := d.log
	settings, err := readSettings(cfg, log)
	if err != nil {
		return nil, err
	}
	authority, err := auth.New(cfg, log)
	if err != nil {
		return nil, err
	}
	records := store.New(d.backend, log)
	state, err := records.Load(ctx)
	if err != nil {
		return nil, err
	}

	webAddress := d.ports.of(conf.RMWebAddress).Advertised().String()
	settings.cluster.WebURL = "http://" + webAddress
	settings.cluster.ProxyURL = "http://" + cmp.Or(conf.RMWebProxy.Get(cfg), webAddress)
	books := settings.openBooks(state)

	tasks, ctx := errgroup.WithContext(ctx)
	s := &services{settings: settings, auth: authority, attributes: newAttributes(), log: log}
	s.needsGroups.Store(settings.queues.NeedsGroups)
	s.core = newCore(books, records, newLauncher(ctx, cfg, settings.types, log), log)
	t := &term{services: s, ports: d.ports, tasks: tasks}
	tasks.Go(func() error { s.core.run(ctx); return nil })
	t.serveRPC(ctx)
	front := d.newFront(cfg, authority)
	tasks.Go(func() error { return front.serveActive(ctx, s) })

	log.Info("ResourceManager is up", "address", d.ports.of(conf.RMAddress).Advertised(),
		"web", settings.cluster.WebURL, "scheduler", settings.queues.Scheduler)
	return t, nil
}

// openBooks builds the core's state. It has no effect outside, so that a standby can rehearse with it.
func (s *settings) openBooks(state *store.State) *cluster.Cluster {
	books := cluster.New(time.Now(), s.cluster, s.queues, state)
	books.StartHosts(s.hosts)
	books.SetNodeSizes(s.nodeSizes)
	return books
}

func (t *term) serveRPC(ctx context.Context) {
	s := t.services
	clients, masters, admins := &clientService{s}, &masterService{s}, &adminService{services: s}
	t.tasks.Go(func() error { admins.watchAllocations(ctx); return nil })
	t.serve(ctx, conf.RMAddress, s.newServer(clients.login, false), clients.handle)
	t.serve(ctx, conf.RMSchedulerAddress, s.newServer(masters.login, true), masters.handle)
	t.serve(ctx, conf.RMTrackerAddress, s.newServer(nil, false), (&trackerService{s, topology.New(s.cfg, s.log)}).handle)
	t.serve(ctx, conf.RMAdminAddress, s.newServer(nil, false), admins.handle)
}

func (s *services) newServer(login func([]byte) (hadooprpc.TokenLogin, error), tokenOnly bool) *hadooprpc.Server {
	options := s.auth.ServerOptions()
	options.Tokens, options.RequireToken, options.MapError = login, tokenOnly, yarnerr.Remote
	return hadooprpc.NewServer(options)
}

func (t *term) serve(ctx context.Context, port conf.RMAddressKey, server *hadooprpc.Server, handle func(*hadooprpc.Server)) {
	handle(server)
	t.tasks.Go(func() error { return server.Serve(t.ports.of(port)) })
	t.tasks.Go(func() error {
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
