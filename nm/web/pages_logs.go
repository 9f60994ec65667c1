package web

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/internal/httpd/logview"
	"github.com/bobbin-yarn/bobbin/internal/httpd/page"
	"github.com/bobbin-yarn/bobbin/internal/logformat"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

// Container reports and frameworks' own pages link to these.
const logsPath = "/node/containerlogs/"

// diskLogs is a container's logs on this node's disks.
type diskLogs struct {
	*server
	container ids.Container
}

func (d diskLogs) List(context.Context) (files []logview.File, _ error) {
	found, _ := d.logFiles(d.container)
	for _, f := range found {
		files = append(files, logview.File{Name: f.Name, Size: f.Size})
	}
	return files, nil
}

func (d diskLogs) Copy(_ context.Context, w io.Writer, file logview.File, offset int64) error {
	f, ok := d.openLog(d.container, file.Name)
	if !ok {
		return fs.ErrNotExist
	}
	defer f.Close()
	_, err := io.Copy(w, io.NewSectionReader(f, offset, max(0, f.Size-offset)))
	return err
}

func (p pages) logPage(w http.ResponseWriter, r *http.Request, id ids.Container) {
	if !p.admits(w, r, id.App()) {
		return
	}
	app, known := p.node.App(id.App())
	row := containerRow{ID: id, Container: Container{User: cmp.Or(app.User, r.PathValue("user"), httpd.User(r))}, Viewable: true}
	logs := logview.Logs{
		Site: p.Site, Section: containersSection.Text, Crumbs: []page.Link{containersSection},
		Container: id, Path: row.URL(), Node: diskLogs{p.server, id}, Rolling: app.RollsLogs,
	}
	if known {
		logs.Crumbs = []page.Link{appsSection, {Text: id.App().String(), URL: row.AppURL()}}
		logs.AddFact("Of", app.User, "")
	}
	if c, ok := p.node.Container(id); ok {
		row.Container = c
		logs.State, logs.Cause, logs.Growing = row.Word(), row.Cause(), !row.Ended()
		if logs.AddMemory(row.MemoryMiB(), c.PeakMiB); row.Ended() {
			logs.AddFact("Exit status", page.Exit(c.Status.GetExitStatus()), "")
		}
	}
	switch store, server := p.node.Aggregated(), conf.LogServerPages.Get(p.cfg); {
	case store == nil:
	case server == "":
		upload := logview.Upload{Container: id, Owner: row.User, Reader: row.User, Node: p.id.Host}
		logs.Store = upload.In(func() (*logformat.Store, error) { return store, nil })
	default: // as in stock, what has left the node is for the log server to show
		logs.Store = logview.Aggregated(func(ctx context.Context, visit func(logformat.Log) error) error { return p.node.Rolled(ctx, id, visit) })
		logs.Missing = func() {
			rest := url.URL{Path: strings.Join([]string{"", p.id.String(), id.String(), id.String(), row.User, r.PathValue("file")}, "/"), RawQuery: r.URL.RawQuery}
			rest.Path = strings.TrimSuffix(rest.Path, "/")
			http.Redirect(w, r, strings.TrimSuffix(server, "/")+rest.String(), http.StatusFound)
		}
	}
	logs.Serve(w, r, r.PathValue("file"))
}
