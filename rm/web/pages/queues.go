package pages

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/httpd/page"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
	"github.com/bobbin-yarn/bobbin/rm/scheduler"
	"github.com/bobbin-yarn/bobbin/rm/web"
)

var queuesTemplate, queueTemplate = parse("queues.html"), parse("queue.html")

const queuesPerPage = 100

type queueRow struct {
	scheduler.QueueRow
	label string
	kind  int // the resource that its figures are of
}

func (q *queueRow) URL() string {
	return strings.TrimSuffix(queueURL(q.Settings.Path)+page.Query{}.With("label", q.label), "?")
}

// Name tells the queue's parts in different partitions apart.
func (q *queueRow) Name() string {
	if q.label == "" {
		return q.Settings.Path
	}
	return q.Settings.Path + " on " + q.label
}

// Depth has an element for each queue above this one.
func (q *queueRow) Depth() []struct{} { return make([]struct{}, strings.Count(q.Settings.Path, ".")) }

// Status is "" unless the queue is stopped, or holds back what is asked of it.
func (q *queueRow) Status() string {
	switch {
	case q.State != pb.QueueState_Q_RUNNING:
		return strings.TrimPrefix(q.State.String(), "Q_")
	case q.Full:
		return "AT_MAXIMUM"
	}
	return ""
}

// Of words the row's resource in an amount.
func (q *queueRow) Of(v resource.Vector) string {
	if q.kind == resource.Memory {
		return page.MiB(float64(v[q.kind]))
	}
	return page.Count(v[q.kind])
}

// Part is that resource as a percentage of the partition.
func (q *queueRow) Part(v resource.Vector) string {
	return fmt.Sprintf("%.1f%%", min(100, 100*float64(v[q.kind])/float64(max(q.Total[q.kind], 1))))
}

// MaxRunning is 0 if there is no limit.
func (q *queueRow) MaxRunning() int { return q.Settings.MaxRunning % math.MaxInt32 }

func (q *queueRow) demand() int64 {
	if !q.Settings.Leaf {
		return 0
	}
	return q.Used[resource.Memory] + min(q.Pending[resource.Memory], 1)
}

func (s *server) queueRows(label string) (rows []*queueRow) {
	var paths []string
	s.rm.Read(func(c *cluster.Cluster) { paths = c.QueuePaths() })
	for row := range web.Stream(s.rm, paths, func(c *cluster.Cluster, path string) (scheduler.QueueRow, bool) { return c.QueueRow(path, label) }) {
		rows = append(rows, &queueRow{QueueRow: row, label: label})
	}
	return rows
}

// resourceTabs offers each resource, and returns the one that is chosen.
func (s *server) resourceTabs(q page.Query) (tabs []page.Tab, kind int) {
	tabs = []page.Tab{q.Tab("Memory", "resource", "", -1)}
	for i, t := range s.rm.Types.All()[resource.VCores:] {
		tab := q.Tab(strings.Replace(t.Name, "vcores", "Vcores", 1), "resource", t.Name, -1)
		if tabs = append(tabs, tab); tab.Current {
			kind = resource.VCores + i
		}
	}
	return tabs, kind
}

func (s *server) queues(w http.ResponseWriter, r *http.Request) {
	q, tree := page.QueryOf(r), s.queueTree()
	resources, kind := s.resourceTabs(q)
	matches := q.Matcher()
	rows := slices.DeleteFunc(s.queueRows(q.Get("label")), func(row *queueRow) bool {
		row.kind = kind
		return !matches(row.Settings.Path)
	})
	s.Render(w, r, page.Page{Template: queuesTemplate, Title: queuesSection.Text, Section: queuesSection.Text, Live: true, Data: map[string]any{
		"Query": q, "Tree": tree, "Fair": tree.Scheduler == queueconf.Fair, "Resources": resources, "Labels": s.labelTabs(q),
		"Table": page.NewTable(q, rows, queuesPerPage),
	}})
}

var orderWords = map[queueconf.Order]string{
	queueconf.ByUtilization: "The least used part of its guarantee", queueconf.ByPriorityThenUtilization: "Priority, then the least used",
	queueconf.ByArrival: "Priority, then the oldest", queueconf.ByMemory: "The least memory", queueconf.ByDominantShare: "The least dominant share",
}

func (s *server) queue(w http.ResponseWriter, r *http.Request) {
	q, by, name := page.QueryOf(r), s.rm.Caller(r.Context()), r.PathValue("name")
	resources, kind := s.resourceTabs(q)
	row := &queueRow{label: q.Get("label"), kind: kind}
	var (
		known bool
		users []*scheduler.UserRow
	)
	everyone := by.Admin || !conf.FilterListsByUser.Get(s.rm.Conf)
	s.rm.Read(func(c *cluster.Cluster) {
		row.QueueRow, known = c.QueueRow(name, row.label)
		for _, user := range c.QueueUsers(name, row.label) {
			if everyone || user.Name == by.Name {
				users = append(users, &user)
			}
		}
	})
	if !known {
		s.Error(w, r, http.StatusNotFound, "There is no queue "+name+". One that was created on demand goes when it is empty.", queuesSection)
		return
	}
	slices.SortFunc(users, func(a, b *scheduler.UserRow) int {
		return cmp.Or(cmp.Compare(b.Used[kind], a.Used[kind]), cmp.Compare(a.Name, b.Name))
	})
	apps := slices.DeleteFunc(s.appRows(by), func(a *appRow) bool { return !a.Ended.IsZero() || !inQueue(a.Queue(), row.Settings.Path) })
	table := page.NewTable(q, apps, rowsPerPage/2, appColumns...)
	for _, a := range table.Rows {
		s.explain(by, a)
	}
	crumbs := []page.Link{queuesSection}
	for above := row.Settings.Parent; above != nil; above = above.Parent {
		crumbs = slices.Insert(crumbs, 1, page.Link{Text: above.Name, URL: queueURL(above.Path)})
	}
	s.Render(w, r, page.Page{Template: queueTemplate, Title: row.Settings.Path, Section: queuesSection.Text, Live: true, Data: map[string]any{
		"Crumbs": crumbs, "Queue": row, "Label": row.label, "Kind": kind, "Resources": resources, "Order": orderWords[row.Settings.Order],
		"Fair": s.queueTree().Scheduler == queueconf.Fair, "Users": users[:min(len(users), rowsPerPage)], "Table": table,
	}})
}
