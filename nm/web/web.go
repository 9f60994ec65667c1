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

// New returns the handler of the NodeManager's web port.
func New(cfg *conf.Config, node Node, authority *auth.Authority, logRoots func() []string) http.Handler {
	s := &server{cfg: cfg, node: node, id: node.Info().ID, authority: authority, logRoots: logRoots}
	mux := http.NewServeMux()
	for path, handler := range map[string]http.HandlerFunc{
		"":                                    s.info,
		"/info":                               s.info,
		"/apps":                               s.apps,
		"/apps/{app}":                         withAppID(s.app),
		"/apps/{app}/logs":                    withAppID(s.appLogs),
		"/containers":                         s.containers,
		"/containers/{container}":             withContainerID(s.container),
		"/containers/{container}/logs":        withContainerID(s.listLogs),
		"/containers/{container}/logs/{file}": withContainerID(s.sendLog),
		"/containerlogs/{container}/{file}":   withContainerID(s.sendLog),
	} {
		mux.Handle("GET /ws/v1/node"+path, handler)
		mux.Handle("GET /ws/v1/node"+path+"/{$}", handler)
	}
	s.handlePages(mux)
	return httpd.NewGate(cfg, conf.NMWeb, authority, 0).Wrap(mux)
}

func withAppID(handle func(http.ResponseWriter, *http.Request, ids.App)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		id, err := ids.ParseApp(r.PathValue("app"))
		if err != nil {
			httpd.Error(w, r, httpd.BadRequest, err.Error())
			return
		}
		handle(w, r, id)
	}
}

func withContainerID(handle func(http.ResponseWriter, *http.Request, ids.Container)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		id, err := ids.ParseContainer(r.PathValue("container"))
		if err != nil {
			httpd.Error(w, r, httpd.BadRequest, "invalid container id, "+r.PathValue("container"))
			return
		}
		handle(w, r, id)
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
