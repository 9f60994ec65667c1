// Package web serves the NodeManager's REST calls under /ws/v1/node, in the
// shapes that stock's clients parse, and its pages.
package web

import (
	"context"
	"net/http"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/internal/httpd/monitor"
	"github.com/bobbin-yarn/bobbin/internal/logformat"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// A Node is what the calls report on. Its lists are sorted, and an entry may
// be gone by the time it is looked up.
type Node interface {
	Info() Info
	Apps() []ids.App
	App(ids.App) (App, bool)
	Containers() []ids.Container
	Container(ids.Container) (Container, bool)
	// Rolled visits the parts of a container's logs that were uploaded while
	// its application runs, and so may no longer be on the node.
	Rolled(ctx context.Context, id ids.Container, visit func(logformat.Log) error) error
	// Aggregated returns nil while log aggregation is off.
	Aggregated() *logformat.Store
}

// Info describes the node itself.
type Info struct {
	ID       ids.Node
	Version  string
	Started  time.Time
	Health   *pb.NodeHealthStatus
	Types    resource.Types
	Capacity resource.Vector
}

// App describes an application's presence on the node.
type App struct {
	User      string
	ACLs      auth.AppACLs
	State     string
	RollsLogs bool
	// Uploaded says that it has finished and its logs are aggregated. Stock then drops it from its list, as a drain waits to see.
	Uploaded bool
}

// Container describes a container. State is finer than that of Status.
type Container struct {
	User    string
	State   string
	Status  *pb.ContainerStatus
	PeakMiB int64 // 0 until it is measured
}

type server struct {
	cfg       *conf.Config
	node      Node
	id        ids.Node
	authority *auth.Authority
	logRoots  func() []string
}

// New returns the handler of the NodeManager's web port. It fills in the monitor's configuration and gate.
func New(cfg *conf.Config, node Node, authority *auth.Authority, logRoots func() []string, figures monitor.Options) http.Handler {
	s := &server{cfg: cfg, node: node, id: node.Info().ID, authority: authority, logRoots: logRoots}
	routes := httpd.NewRoutes("/ws/v1/node")
	for path, handler := range map[string]http.Handler{
		"":                                    httpd.Call(s.info),
		"/info":                               httpd.Call(s.info),
		"/apps":                               httpd.Call(s.apps),
		"/apps/{app}":                         httpd.Call(s.app),
		"/apps/{app}/logs":                    httpd.Call(s.appLogs),
		"/containers":                         httpd.Call(s.containers),
		"/containers/{container}":             httpd.Call(s.container),
		"/containers/{container}/logs":        s.withLogAccess(s.listLogs),
		"/containers/{container}/logs/{file}": s.withLogAccess(s.sendLog),
		"/containerlogs/{container}/{file}":   s.withLogAccess(s.sendLog),
		"/auxiliaryservices":                  httpd.Call(noManifest),
	} {
		routes.Add("GET "+path, handler)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /ws/", routes)
	s.handlePages(mux)
	figures.Conf, figures.Gate = cfg, httpd.NewGate(cfg, conf.NMWeb, authority, 0)
	monitor.Mount(mux, figures)
	return figures.Gate.Wrap(mux)
}

func containerID(r *http.Request) (ids.Container, error) {
	id, err := ids.ParseContainer(r.PathValue("container"))
	if err != nil {
		return id, httpd.BadRequest.Errorf("invalid container id, %s", r.PathValue("container"))
	}
	return id, nil
}

// withLogAccess serves a container's logs to those who may see its application.
func (s *server) withLogAccess(handle func(http.ResponseWriter, *http.Request, ids.Container)) httpd.Call {
	return func(r *http.Request) (httpd.Answer, error) {
		id, err := containerID(r)
		if err == nil {
			err = s.checkLogAccess(r, id.App())
		}
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, id) }), err
	}
}

// canView applies an application's ACL. Once the node has forgotten the
// application, only administrators pass.
func (s *server) canView(r *http.Request, id ids.App) bool {
	if !s.authority.ACLsEnabled() {
		return true
	}
	viewer := s.authority.User(r.Context(), httpd.User(r))
	if app, ok := s.node.App(id); ok {
		return s.authority.CanView(viewer, app.User, app.ACLs)
	}
	return s.authority.IsAdmin(viewer)
}

func (s *server) canList(r *http.Request, id ids.App) bool {
	return !conf.FilterListsByUser.Get(s.cfg) || s.canView(r, id)
}
