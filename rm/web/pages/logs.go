package pages

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"sync"
	"time"

	"github.com/bobbin-yarn/bobbin/client/nodelogs"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/internal/httpd/logview"
	"github.com/bobbin-yarn/bobbin/internal/httpd/page"
	"github.com/bobbin-yarn/bobbin/internal/logformat"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
	"github.com/bobbin-yarn/bobbin/rm/web"
)

// nodePatience is how long a node has to list a container's logs, before the aggregated ones are tried.
const nodePatience = 10 * time.Second

// lazyStore opens the aggregated logs when somebody first asks for one.
func lazyStore(rm *web.RM) func() (*logformat.Store, error) {
	return sync.OnceValues(func() (*logformat.Store, error) {
		pool := hadoopfs.NewPool(rm.Conf)
		go func() {
			<-rm.Done
			pool.Close()
		}()
		return logformat.NewStore(rm.Conf, pool)
	})
}

// nodeLogs reads through a NodeManager's REST calls, so that a browser need not reach the nodes.
type nodeLogs struct{ nodelogs.Container }

func (n nodeLogs) List(ctx context.Context) (files []logview.File, _ error) {
	ctx, cancel := context.WithTimeout(ctx, nodePatience)
	defer cancel()
	listed, err := n.Container.List(ctx)
	for _, f := range listed {
		if !f.Aggregated {
			files = append(files, logview.File{Name: f.Name, Size: f.Size})
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return files, err
}

func (n nodeLogs) Copy(ctx context.Context, w io.Writer, f logview.File, offset int64) error {
	_, err := n.CopyFrom(ctx, w, nodelogs.File{Name: f.Name, Size: f.Size}, offset)
	return err
}

// container is the one address of a container's logs, while it runs, after it has ended, and once they are aggregated.
func (s *server) container(w http.ResponseWriter, r *http.Request, id ids.Container) {
	by := s.rm.Caller(r.Context())
	var (
		app           appRow
		run           runRow
		known, placed bool
	)
	s.rm.Read(func(c *cluster.Cluster) {
		app.AppRow, known = c.AppRow(by, id.App())
		run.ContainerRun, placed = c.ContainerRun(id)
	})
	if known && !app.Viewable {
		s.denied(w, r, by, id.App())
		return
	}
	logs := logview.Logs{
		Site: s.Site, Section: appsSection.Text, Crumbs: []page.Link{appsSection}, Container: id, Path: containerURL(id),
		Rolling: app.Context.GetLogAggregationContext().GetRolledLogsIncludePattern() != "",
	}
	upload := logview.Upload{Container: id, Owner: app.User, Reader: app.User}
	if known {
		logs.Crumbs = append(logs.Crumbs, page.Link{Text: app.Name(), URL: app.URL()})
	} else if upload.Reader = by.Name; s.rm.Auth.ACLsEnabled() && !by.Admin { // its ACL is forgotten with it
		upload.Owner = by.Name
	}
	if placed {
		// The node's own check knows nothing of queues' administrators, whom ours has admitted.
		nodes := nodelogs.NewClient(s.rm.Conf, app.User).WithoutRedirects()
		defer nodes.Close()
		logs.Node, upload.Node = nodeLogs{nodes.Container(run.Node.HTTP, id)}, run.Node.ID.String()
		describeRun(&logs, &run)
	}
	if conf.LogAggregation.Get(s.rm.Conf) {
		logs.Store = upload.In(s.store)
	}
	logs.Serve(w, r, r.PathValue("file"))
}

func describeRun(logs *logview.Logs, run *runRow) {
	logs.AddFact("On", run.Node.ID.String(), run.NodeURL())
	logs.AddMemory(run.MemoryMiB, run.PeakMiB)
	if run.Started == 0 {
		return
	}
	logs.State, logs.Growing = run.Status(), run.Ended == 0
	if run.Failed() {
		logs.Cause = run.Cause
	}
	if !logs.Growing {
		logs.AddFact("Ran for", page.Span(run.Elapsed()), "")
		logs.AddFact("Exit status", page.Exit(run.Exit), "")
	}
}
