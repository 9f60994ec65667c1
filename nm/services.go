package nm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/listen"
	"github.com/bobbin-yarn/bobbin/nm/shuffle"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

// A service runs beside the containers and outlives them, as a shuffle does.
type service interface {
	// Metadata is what masters and containers need to reach the service.
	Metadata() []byte
	// StartApp is called for each container that brings data for the service.
	StartApp(app ids.App, user string, serviceData []byte) error
	StopApp(app ids.App)
	Close() error
}

// services are the node's auxiliary services, by their configured names.
type services map[string]service

const mapReduceShuffleClass = "org.apache.hadoop.mapred.ShuffleHandler"

// startServices starts our counterpart of each configured Java class. What it
// returns must be closed even with an error. They keep callers waiting until
// ready is closed, so that none is refused for a secret that is yet to be recovered.
func startServices(ctx context.Context, cfg *conf.Config, ready <-chan struct{}, localDirs func() []string, log *slog.Logger) (services, error) {
	started := services{}
	for _, name := range conf.NMServices.Get(cfg) {
		key := conf.NMServiceClass.For(name)
		class := key.Get(cfg)
		if class == "" && name == "mapreduce_shuffle" {
			class = mapReduceShuffleClass
		}
		switch {
		case started[name] != nil:
		case class == "":
			return started, conf.NMServices.Errorf(cfg, "lists %s, but %s is not set", name, key.Name())
		case class == mapReduceShuffleClass:
			s, err := startMapReduceShuffle(ctx, cfg, ready, localDirs, log)
			if err != nil {
				return started, err
			}
			started[name] = s
		default:
			log.Warn("auxiliary service not started, as Java classes cannot run here; containers that ask for it will be refused",
				"key", key.Name(), "service", name, "class", class)
		}
	}
	return started, nil
}

func startMapReduceShuffle(ctx context.Context, cfg *conf.Config, ready <-chan struct{}, localDirs func() []string, log *slog.Logger) (service, error) {
	l, err := listen.Open(ctx, conf.NMPortEndpoint(cfg, conf.ShufflePort))
	if err != nil {
		return nil, err
	}
	return shuffle.NewMapReduce(shuffle.Options{
		Listener: heldListener{l, ready}, Log: log,
		LocalDirs:        localDirs,
		KeepAlive:        conf.ShuffleKeepAlive.Get(cfg),
		KeepAliveTimeout: conf.ShuffleKeepAliveTimeout.Get(cfg),
		MaxConnections:   conf.ShuffleMaxConnections.Get(cfg),
	}), nil
}

type heldListener struct {
	net.Listener
	ready <-chan struct{}
}

func (l heldListener) Accept() (net.Conn, error) {
	<-l.ready
	return l.Listener.Accept()
}

func (s services) metadata() []*pb.StringBytesMap {
	var list []*pb.StringBytesMap
	for _, name := range slices.Sorted(maps.Keys(s)) {
		list = append(list, &pb.StringBytesMap{Key: &name, Value: s[name].Metadata()})
	}
	return list
}

// check refuses data for a service that the node does not run.
func (s services) check(data []*pb.StringBytesMap) error {
	for _, entry := range data {
		if s[entry.GetKey()] == nil {
			return yarnerr.InvalidAuxService.Errorf("The auxService:%s does not exist", entry.GetKey())
		}
	}
	return nil
}

// startApp hands each service its data, which check has passed.
func (s services) startApp(app *application, data []*pb.StringBytesMap) error {
	var errs []error
	for _, entry := range data {
		if err := s[entry.GetKey()].StartApp(app.id, app.user, entry.GetValue()); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", entry.GetKey(), err))
		}
	}
	return errors.Join(errs...)
}

func (s services) stopApp(app ids.App) {
	for _, service := range s {
		service.StopApp(app)
	}
}

func (s services) close() {
	for _, service := range s {
		_ = service.Close() // they only read, so nothing is lost
	}
}
