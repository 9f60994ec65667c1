package web

import (
	"embed"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/internal/httpd/confview"
	"github.com/bobbin-yarn/bobbin/internal/httpd/page"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

//go:embed pages.html
var files embed.FS

var nodeTemplate = page.Parse(files, "pages.html")

// The sections, under stock's addresses.
var (
	nodeSection       = page.Link{Text: "Node", URL: "/node"}
	appsSection       = page.Link{Text: "Applications", URL: "/node/allApplications"}
	containersSection = page.Link{Text: "Containers", URL: "/node/allContainers"}
	settingsSection   = page.Link{Text: confview.Section, URL: "/node/configuration"}
)

const rowsPerPage = 100

type pages struct {
	*server
	*page.Site
}

func (s *server) handlePages(mux *http.ServeMux) {
	p := pages{s, page.NewSite(s.cfg, "NodeManager", s.id.String(), "/ws/v1/node", nodeSection, appsSection, containersSection, settingsSection)}
	page.HandleAssets(mux)
	page.Get(mux, p.nodePage, nodeSection.URL, "/node/node", "/node/errors-and-warnings")
	page.Get(mux, p.appsPage, appsSection.URL)
	page.Get(mux, p.containersPage, containersSection.URL)
	page.Get(mux, page.WithID(p.Site, ids.ParseApp, p.appPage), "/node/application/{id}")
	page.Get(mux, page.WithID(p.Site, ids.ParseContainer, p.logPage),
		"/node/container/{id}", logsPath+"{id}", logsPath+"{id}/{user}", logsPath+"{id}/{user}/{file}")
	page.Get(mux, p.settingsPage, settingsSection.URL)
	page.Lead(mux, nodeSection.URL, "/{$}")
	mux.HandleFunc("GET /node/", p.NotFound)
}

type containerRow struct {
	ID ids.Container
	Container
	Viewable bool
}

func appURL(id ids.App) string { return "/node/application/" + id.String() }

func (c *containerRow) AppURL() string   { return appURL(c.ID.App()) }
func (c *containerRow) URL() string      { return logsPath + c.ID.String() + "/" + url.PathEscape(c.User) }
func (c *containerRow) Ended() bool      { return c.Status.GetState() == pb.ContainerState_C_COMPLETE }
func (c *containerRow) MemoryMiB() int64 { return c.Status.GetCapability().GetMemory() }

// Word is the container's state, or once it has ended, how.
func (c *containerRow) Word() string {
	if c.Ended() {
		return page.Outcome(c.Status.GetExitStatus())
	}
	return c.State
}

// Cause is the first line of a failed container's diagnostics, which quote its logs.
func (c *containerRow) Cause() string {
	if !c.Viewable || c.Word() != "FAILED" {
		return ""
	}
	return page.FirstLine(c.Status.GetDiagnostics())
}

// containerRows lists the containers that pass a test and that the viewer may list.
func (p pages) containerRows(r *http.Request, passes func(ids.Container) bool) (rows []*containerRow) {
	for _, id := range p.node.Containers() {
		if c, ok := p.node.Container(id); ok && passes(id) && p.canList(r, id.App()) {
			rows = append(rows, &containerRow{id, c, p.canView(r, id.App())})
		}
	}
	return rows
}

func anyContainer(ids.Container) bool { return true }

func (p pages) render(w http.ResponseWriter, r *http.Request, title string, section page.Link, data map[string]any) {
	data["Title"] = title
	p.Render(w, r, page.Page{Template: nodeTemplate, Title: title, Section: section.Text, Live: true, Data: data})
}

func (p pages) nodePage(w http.ResponseWriter, r *http.Request) {
	info := p.node.Info()
	var held resource.Vector
	running := 0
	for _, id := range p.node.Containers() {
		if c, ok := p.node.Container(id); ok && c.Status.GetState() != pb.ContainerState_C_COMPLETE {
			held, running = held.Plus(info.Types.FromProto(c.Status.GetCapability())), running+1
		}
	}
	p.render(w, r, info.ID.String(), nodeSection, map[string]any{
		"Info": info, "Checked": time.UnixMilli(info.Health.GetLastHealthReportTime()), "Running": running, "AppCount": len(p.node.Apps()),
		"Memory": held[resource.Memory], "TotalMemory": info.Capacity[resource.Memory],
		"VCores": held[resource.VCores], "TotalVCores": info.Capacity[resource.VCores],
		"Containers": page.NewTable(page.QueryOf(r), p.containerRows(r, anyContainer), rowsPerPage),
	})
}

func (p pages) containersPage(w http.ResponseWriter, r *http.Request) {
	p.render(w, r, containersSection.Text, containersSection, map[string]any{
		"Containers": page.NewTable(page.QueryOf(r), p.containerRows(r, anyContainer), rowsPerPage),
	})
}

type appRow struct {
	ID ids.App
	App
	Containers int
}

func (a *appRow) URL() string { return appURL(a.ID) }

func (p pages) appsPage(w http.ResponseWriter, r *http.Request) {
	var rows []*appRow
	live := p.liveContainers()
	for _, id := range slices.Backward(p.node.Apps()) {
		if app, ok := p.node.App(id); ok && p.canList(r, id) {
			rows = append(rows, &appRow{id, app, len(live[id])})
		}
	}
	p.render(w, r, appsSection.Text, appsSection, map[string]any{"Apps": page.NewTable(page.QueryOf(r), rows, rowsPerPage)})
}

func (p pages) appPage(w http.ResponseWriter, r *http.Request, id ids.App) {
	app, known := p.node.App(id)
	if !known {
		p.Error(w, r, http.StatusNotFound, fmt.Sprintf("%s has never run on this node, or has been cleared away.", id), appsSection)
		return
	}
	if !p.admits(w, r, id) {
		return
	}
	rows := p.containerRows(r, func(c ids.Container) bool { return c.App() == id })
	var earlier []*containerRow // which the node has forgotten but for their logs
	for _, kept := range p.containersWithLogs(id) {
		if _, listed := p.node.Container(kept); !listed {
			earlier = append(earlier, &containerRow{ID: kept, Container: Container{User: app.User}})
		}
	}
	p.render(w, r, id.String(), appsSection, map[string]any{
		"App": app, "Containers": page.NewTable(page.Query{}, rows, max(len(rows), 1)), "Earlier": page.NewTable(page.QueryOf(r), earlier, rowsPerPage),
	})
}

func (p pages) admits(w http.ResponseWriter, r *http.Request, app ids.App) bool {
	ok := p.canView(r, app)
	if !ok {
		p.Error(w, r, http.StatusForbidden, fmt.Sprintf("User [%s] is not authorized to view the logs for application %s", httpd.User(r), app))
	}
	return ok
}

func (p pages) settingsPage(w http.ResponseWriter, r *http.Request) {
	if confview.Admits(w, r, p.Site, p.cfg, p.authority.IsAdmin(p.authority.Caller(r.Context()))) {
		confview.Settings{Daemon: conf.NodeManager, AtStart: p.cfg}.Serve(w, r, p.Site)
	}
}
