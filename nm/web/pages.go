package web

import (
	"cmp"
	"html/template"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

// Container reports and frameworks' own pages link to these.
const logsPath = "/node/containerlogs/"

var logList = template.Must(template.New("").Parse(`<!DOCTYPE html>
<meta charset="utf-8">
<title>Logs of {{.ID}}</title>
<h1>Logs of {{.ID}}</h1>
<ul>{{range .Files}}
<li><a href="{{.Link}}">{{.Name}}</a>, {{.Size}} bytes (<a href="{{.Link}}&amp;start=-4096">the end</a>)
{{- end}}
</ul>
`))

func (s *server) logListPage(w http.ResponseWriter, r *http.Request, id ids.Container) {
	if !s.admitsToLogs(w, r, id.App()) {
		return
	}
	files, found := s.logFiles(id)
	if !found {
		s.toLogServer(w, r, id)
		return
	}
	type entry struct {
		Name, Link string
		Size       int64
	}
	var entries []entry
	for _, f := range files {
		link := url.URL{Path: logsPath + id.String() + "/" + r.PathValue("user") + "/" + f.Name, RawQuery: "user.name=" + url.QueryEscape(httpd.User(r))}
		entries = append(entries, entry{f.Name, link.String(), f.Size})
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = logList.Execute(w, object{"ID": id, "Files": entries}) // only the connection can fail
}

// logPage sends a log as plain text, from the offset start; a negative one counts from the end.
func (s *server) logPage(w http.ResponseWriter, r *http.Request, id ids.Container) {
	start, err := strconv.ParseInt(cmp.Or(r.URL.Query().Get("start"), "0"), 10, 64)
	if err != nil {
		http.Error(w, "start must be a number of bytes", http.StatusBadRequest)
		return
	}
	if !s.admitsToLogs(w, r, id.App()) {
		return
	}
	f, ok := s.openLog(id, r.PathValue("file"))
	if !ok {
		s.toLogServer(w, r, id)
		return
	}
	defer f.Close()
	if start < 0 {
		start = max(0, f.Size+start)
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.Copy(w, io.NewSectionReader(f, start, max(0, f.Size-start)))
}

// toLogServer sends a browser on to where aggregated logs are shown, if that is configured.
func (s *server) toLogServer(w http.ResponseWriter, r *http.Request, id ids.Container) {
	base := conf.LogServerPages.Get(s.cfg)
	if base == "" || !conf.LogAggregation.Get(s.cfg) {
		http.Error(w, noLogs(id), http.StatusNotFound)
		return
	}
	rest := url.URL{Path: strings.Join([]string{"", s.id.String(), id.String(), id.String(), r.PathValue("user"), r.PathValue("file")}, "/"), RawQuery: r.URL.RawQuery}
	rest.Path = strings.TrimSuffix(rest.Path, "/")
	http.Redirect(w, r, strings.TrimSuffix(base, "/")+rest.String(), http.StatusFound)
}
