package nm

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/httpd/monitor"
	"github.com/bobbin-yarn/bobbin/internal/listen"
	"github.com/bobbin-yarn/bobbin/nm/shuffle"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

// A server runs beside the containers and outlives them, as a shuffle does.
type server interface {
	// Metadata is what masters and containers need to reach the service.
	Metadata() []byte
	// StartApp is called for each container that brings data for the service.
	StartApp(app ids.App, user string, serviceData []byte) error
	StopApp(app ids.App)
	Stats() *shuffle.Stats
	Close() error
}

// A service is a server under its configured names.
type service struct {
	server
	names   []string
	addBean func(*monitor.Beans) // the one that its Java class has
}

// services are the node's auxiliary services.
type services []*service

// startServices starts our counterpart of each configured Java class. They must
// be closed even after an error. They keep callers waiting until ready is
// closed, so that none is refused for a secret that is yet to be recovered.
func (n *node) startServices(ctx context.Context, cfg *conf.Config, ready <-chan struct{}) error {
	configured, err := cfg.Services()
	if err != nil {
		return err
	}
	disks := shuffle.NewDisks(shuffle.DiskOptions{
		Roots: n.settings.localRoots, Readable: n.health.ReadableLocalDirs,
		Owner: n.executor.Owner, Delete: n.executor.Delete,
	})
	for _, c := range configured {
		l, err := listen.Open(ctx, conf.NMPortEndpoint(c.Config, c.Port))
		if err != nil {
			return err
		}
		s, err := n.startShuffle(c, shuffle.Options{Listener: heldListener{l, ready}, Disks: disks, Log: n.log.With("service", c.Names[0])})
		if err != nil {
			return errors.Join(fmt.Errorf("auxiliary service %s: %w", c.Names[0], err), l.Close())
		}
		n.services = append(n.services, s)
	}
	return nil
}

type heldListener struct {
	net.Listener
	ready <-chan struct{}
}

func (l heldListener) Accept() (net.Conn, error) {
	<-l.ready
	return l.Listener.Accept()
}

func (all services) named(name string) *service {
	if i := slices.IndexFunc(all, func(s *service) bool { return slices.Contains(s.names, name) }); i >= 0 {
		return all[i]
	}
	return nil
}

func (all services) metadata() []*pb.StringBytesMap {
	var list []*pb.StringBytesMap
	for _, s := range all {
		for _, name := range s.names {
			list = append(list, &pb.StringBytesMap{Key: &name, Value: s.Metadata()})
		}
	}
	return list
}

// check refuses data for a service that the node does not run.
func (all services) check(data []*pb.StringBytesMap) error {
	for _, entry := range data {
		if all.named(entry.GetKey()) == nil {
			return yarnerr.InvalidAuxService.Errorf("The auxService:%s does not exist", entry.GetKey())
		}
	}
	return nil
}

// startApp hands each service its data, which check has passed.
func (all services) startApp(app *application, data []*pb.StringBytesMap) error {
	var errs []error
	for _, entry := range data {
		if err := all.named(entry.GetKey()).StartApp(app.id, app.user, entry.GetValue()); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", entry.GetKey(), err))
		}
	}
	return errors.Join(errs...)
}

func (all services) stopApp(app ids.App) {
	for _, s := range all {
		s.StopApp(app)
	}
}

func (n *node) closeServices() {
	for _, s := range n.services {
		if err := s.Close(); err != nil {
			n.log.Warn("could not close an auxiliary service", "service", s.names[0], "error", err)
		}
	}
}

func (all services) addBeans(b *monitor.Beans) {
	for _, s := range all {
		s.addBean(b)
	}
}

func (all services) addMetrics(m *monitor.Metrics) {
	for _, s := range all {
		labels, stats := []string{"service", s.names[0]}, s.Stats()
		m.Counter("shuffle_sent_bytes_total", "Bytes of tasks' output that were served.", labels, float64(stats.Bytes.Load()))
		m.Counter("shuffle_sent_blocks_total", "Partitions of tasks' output, and cached blocks, that were served.", labels, float64(stats.Blocks.Load()))
		m.Counter("shuffle_failures_total", "Shuffle requests that were refused or broke off.", labels, float64(stats.Failures.Load()))
		m.Gauge("shuffle_connections", "Open connections to a shuffle service.", labels, float64(stats.Connections.Load()))
	}
}
