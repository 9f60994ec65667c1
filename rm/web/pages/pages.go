// Package pages is the ResourceManager's pages, under the addresses that stock has.
package pages

import (
	"cmp"
	"embed"
	"net/http"
	"net/url"
	"sync"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/httpd/confview"
	"github.com/bobbin-yarn/bobbin/internal/httpd/page"
	"github.com/bobbin-yarn/bobbin/internal/logformat"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/rm/web"
)

//go:embed templates
var files embed.FS

func parse(name string) page.Template {
	return page.Parse(files, "templates/shared.html", "templates/"+name)
}

// The sections.
var (
	overviewSection = page.Link{Text: "Overview", URL: "/cluster"}
	appsSection     = page.Link{Text: "Applications", URL: "/cluster/apps"}
	queuesSection   = page.Link{Text: "Queues", URL: "/cluster/scheduler"}
	nodesSection    = page.Link{Text: "Nodes", URL: "/cluster/nodes"}
	settingsSection = page.Link{Text: confview.Section, URL: "/cluster/configuration"}
)

const queueFilePath = "/cluster/configuration/queues"

func appURL(id ids.App) string             { return "/cluster/app/" + id.String() }
func containerURL(id ids.Container) string { return "/cluster/container/" + id.String() }
func nodeURL(id ids.Node) string           { return "/cluster/node/" + url.PathEscape(id.String()) }
func queueURL(path string) string          { return "/cluster/queue/" + url.PathEscape(path) }

type server struct {
	*page.Site
	rm      *web.RM
	trend   *trend
	store   func() (*logformat.Store, error)
	ignored func() []conf.Finding
}

// Mount adds the pages, and samples the cluster's use for as long as the ResourceManager is active.
func Mount(mux *http.ServeMux, rm *web.RM) {
	s := &server{
		Site: page.NewSite(rm.Conf, "ResourceManager", cmp.Or(rm.Conf.Get("yarn.resourcemanager.cluster-id"), "YARN"), "/ws/v1/cluster",
			overviewSection, appsSection, queuesSection, nodesSection, settingsSection),
		rm: rm, trend: new(trend), store: lazyStore(rm),
		ignored: sync.OnceValue(func() []conf.Finding { return rm.Conf.Review(conf.ResourceManager).Notices }),
	}
	go s.trend.follow(rm)

	page.HandleAssets(mux)
	page.Get(mux, s.overview, overviewSection.URL)
	page.Get(mux, s.apps, appsSection.URL, "/cluster/apps/{state}")
	page.Get(mux, page.WithID(s.Site, ids.ParseApp, s.app), "/cluster/app/{id}", "/cluster/failure/{id}", "/cluster/logaggregationstatus/{id}")
	page.Get(mux, page.WithID(s.Site, ids.ParseAttempt, s.attempt), "/cluster/appattempt/{id}")
	page.Get(mux, page.WithID(s.Site, ids.ParseContainer, s.container), "/cluster/container/{id}", "/cluster/container/{id}/{file}")
	page.Get(mux, s.queues, queuesSection.URL)
	page.Get(mux, s.queue, "/cluster/queue/{name}")
	page.Get(mux, s.nodes, nodesSection.URL, "/cluster/nodes/{state}", "/cluster/nodelabels")
	page.Get(mux, page.WithID(s.Site, ids.ParseNode, s.node), "/cluster/node/{id}")
	page.Get(mux, s.settings, settingsSection.URL)
	page.Get(mux, s.queueFile, queueFilePath)
	page.Get(mux, s.overview, "/cluster/cluster", "/cluster/errors-and-warnings")
	page.Lead(mux, overviewSection.URL, "/{$}", "/ui2/")
	mux.HandleFunc("GET /cluster/", s.NotFound)
}
