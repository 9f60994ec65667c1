// Package page is what the pages of both daemons share: their frame, styles
// and script, and the words for sizes and times.
//
// Pages are rendered on the server and work without the script, which keeps
// them up to date. Nothing is parsed until a page is asked for.
package page

import (
	"bytes"
	"crypto/rand"
	"embed"
	"html/template"
	"io/fs"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
)

//go:embed *.html
var frameFiles embed.FS

// A Template defines "main", which fills the frame.
type Template func() *template.Template

// Parse returns a template that reads its files when it is first used.
func Parse(files fs.FS, names ...string) Template {
	return sync.OnceValue(func() *template.Template {
		frame := template.Must(template.New("frame.html").Funcs(functions).ParseFS(frameFiles, "frame.html", "parts.html"))
		return template.Must(frame.ParseFS(files, names...))
	})
}

// A Link is a text that leads somewhere.
type Link struct{ Text, URL string }

// A Site is the pages of one daemon.
type Site struct {
	Daemon string // such as "ResourceManager"
	Name   string // of the cluster or the node
	Nav    []Link // the first is the home page
	Tools  []Link // at the foot
}

// NewSite returns a site whose REST calls are at api.
func NewSite(cfg *conf.Config, daemon, name, api string, nav ...Link) *Site {
	s := &Site{Daemon: daemon, Name: name, Nav: nav}
	if conf.PageTools.Get(cfg) {
		s.Tools = []Link{{"REST", api}, {"Metrics", "/metrics"}, {"JMX", "/jmx"}, {"Daemon's log", "/logs/"}, {"Log level", "/logLevel"}, {"Stacks", "/stacks"}}
	}
	return s
}

// Viewer names who asks, or returns "" for a caller who has given no name.
func (*Site) Viewer(r *http.Request) string {
	if httpd.Anonymous(r) {
		return ""
	}
	return httpd.User(r)
}

// A Page is one reply.
type Page struct {
	Template Template
	Title    string
	Section  string // the text of the site's link that it belongs under
	Live     bool   // whether the browser should keep it up to date
	Status   int    // 0 for 200
	Data     any
}

// policy allows only our own script and styles. It names them by a nonce, since
// 'self' would also cover logs and what the proxy serves, which users write.
func policy(nonce string) string {
	return "default-src 'none'; script-src 'nonce-" + nonce + "'; style-src 'nonce-" + nonce + "'; img-src 'self'; " +
		"connect-src 'self'; form-action 'self'; base-uri 'none'; require-trusted-types-for 'script'"
}

// Render sends a page in the site's frame.
func (s *Site) Render(w http.ResponseWriter, r *http.Request, p Page) {
	nonce := rand.Text()
	var body bytes.Buffer
	err := p.Template().Execute(&body, struct {
		Page
		Site          *Site
		Viewer, Nonce string
		Assets        assetURLs
		Query         Query
		MayClaim      bool
	}{p, s, s.Viewer(r), nonce, urls(), QueryOf(r), httpd.MayClaim(r)})
	if err != nil {
		slog.Error("cannot render a page", "path", r.URL.Path, "error", err)
		http.Error(w, "cannot render the page: "+err.Error(), http.StatusInternalServerError)
		return
	}
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", policy(nonce))
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	send(w, r, max(p.Status, http.StatusOK), body.Bytes())
}

// send compresses only what is large, such as the map of thousands of nodes, which a browser fetches again and again.
func send(w http.ResponseWriter, r *http.Request, status int, body []byte) {
	if len(body) < 128<<10 || !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.WriteHeader(status)
		_, _ = w.Write(body) // a client that has left needs no answer
		return
	}
	w.Header().Set("Content-Encoding", "gzip")
	w.WriteHeader(status)
	packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	_, _ = packed.Write(body)
	_ = packed.Close()
}

var errorTemplate = Parse(frameFiles, "error.html")

// Error sends a page that says what is wrong, with any links that may help.
func (s *Site) Error(w http.ResponseWriter, r *http.Request, status int, message string, links ...Link) {
	s.Render(w, r, Page{Template: errorTemplate, Title: http.StatusText(status), Status: status, Data: map[string]any{
		"Title": http.StatusText(status), "Message": message, "Links": links, "Denied": status == http.StatusForbidden,
	}})
}

// Get adds a handler for GET of each path, with and without a slash at its end, as stock has.
func Get(mux *http.ServeMux, handler http.HandlerFunc, paths ...string) {
	for _, path := range paths {
		mux.Handle("GET "+path, handler)
		mux.Handle("GET "+path+"/{$}", handler)
	}
}

// Lead sends the paths on to another, with their parameters.
func Lead(mux *http.ServeMux, to string, paths ...string) {
	for _, path := range paths {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, strings.TrimSuffix(to+"?"+r.URL.RawQuery, "?"), http.StatusFound)
		})
	}
}

// NotFound answers for a path that is no page.
func (s *Site) NotFound(w http.ResponseWriter, r *http.Request) {
	s.Error(w, r, http.StatusNotFound, "There is no page at "+r.URL.Path+".", s.Nav...)
}

// WithID parses the path's {id} for a handler, and answers a malformed one itself.
func WithID[ID any](s *Site, parse func(string) (ID, error), handle func(http.ResponseWriter, *http.Request, ID)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		id, err := parse(r.PathValue("id"))
		if err != nil {
			s.Error(w, r, http.StatusBadRequest, err.Error())
			return
		}
		handle(w, r, id)
	}
}
