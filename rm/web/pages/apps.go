package pages

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/httpd/page"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
	"github.com/bobbin-yarn/bobbin/rm/web"
)

var appsTemplate = parse("apps.html")

const (
	rowsPerPage = 50
	// mostChoices keeps a filter's menu short. The rest can be reached through a row's links.
	mostChoices = 200
)

type appRow struct {
	cluster.AppRow
	Why string // see explain
}

func (a *appRow) URL() string { return appURL(a.ID) }
func (a *appRow) Name() string {
	return page.Text(120, cmp.Or(a.Context.GetApplicationName(), a.ID.String()))
}
func (a *appRow) Queue() string { return a.Context.GetQueue() }
func (a *appRow) Type() string  { return a.Context.GetApplicationType() }

// Status is one word for YARN's state and final status. A master that reports its own failure leaves the state FINISHED.
func (a *appRow) Status() string {
	switch {
	case !a.WaitingSince.IsZero() && a.Ended.IsZero():
		return "WAITING"
	case a.State < pb.YarnApplicationState_RUNNING || a.State > pb.YarnApplicationState_KILLED:
		return "STARTING"
	case a.State != pb.YarnApplicationState_FINISHED:
		return stateNames[a.State]
	}
	return cmp.Or(resultNames[a.Result], "FINISHED")
}

var (
	stateNames = map[pb.YarnApplicationState]string{
		pb.YarnApplicationState_RUNNING: "RUNNING", pb.YarnApplicationState_FAILED: "FAILED", pb.YarnApplicationState_KILLED: "KILLED",
	}
	resultNames = map[pb.FinalApplicationStatus]string{
		pb.FinalApplicationStatus_APP_SUCCEEDED: "SUCCEEDED", pb.FinalApplicationStatus_APP_FAILED: "FAILED", pb.FinalApplicationStatus_APP_KILLED: "KILLED",
	}
)

// group is the tab that lists the application.
func (a *appRow) group() string {
	if status := a.Status(); status != "STARTING" {
		return status
	}
	return "RUNNING"
}

// Elapsed is how long the application has lived.
func (a *appRow) Elapsed() time.Duration {
	if a.Ended.IsZero() {
		return time.Since(a.Started)
	}
	return a.Ended.Sub(a.Started)
}

// appRows returns the applications that the viewer may list, the newest first.
func (s *server) appRows(by cluster.Caller) []*appRow {
	var all []ids.App
	s.rm.Read(func(c *cluster.Cluster) { all = c.AppIDs() })
	slices.SortFunc(all, func(a, b ids.App) int { return b.Compare(a) })
	rows, filtered := make([]*appRow, 0, len(all)), conf.FilterListsByUser.Get(s.rm.Conf)
	for row := range web.Stream(s.rm, all, func(c *cluster.Cluster, id ids.App) (cluster.AppRow, bool) { return c.AppRow(by, id) }) {
		if row.Viewable || !filtered {
			rows = append(rows, &appRow{AppRow: row})
		}
	}
	return rows
}

// explain sets Why to a line on what holds the application back or ended it.
// That takes a turn of its own, since the scheduler may look at every node.
func (s *server) explain(by cluster.Caller, a *appRow) {
	why := a.LastDiagnostics
	if a.Viewable && (a.Asking || a.Status() == "WAITING") {
		s.rm.Read(func(c *cluster.Cluster) { why = c.AppDiagnostics(by, a.ID) })
	}
	a.Why = page.FirstLine(why)
}

// A menu is a filter by one value of a field.
type menu struct {
	Key, Any, Chosen string
	values           map[string]bool
}

// Values lists the choices.
func (m *menu) Values() []string {
	values := slices.Sorted(maps.Keys(m.values))
	if values = values[:min(len(values), mostChoices)]; m.Chosen != "" && !slices.Contains(values, m.Chosen) {
		values = append(values, m.Chosen)
	}
	return values
}

// inQueue reports whether a path is that of a queue or lies below it.
func inQueue(path, queue string) bool {
	rest, ok := strings.CutPrefix(path, queue)
	return ok && (rest == "" || rest[0] == '.')
}

func (s *server) apps(w http.ResponseWriter, r *http.Request) {
	q, by := page.QueryOf(r), s.rm.Caller(r.Context())
	stockState := strings.ToUpper(r.PathValue("state"))
	wanted, known := pb.YarnApplicationState_value[stockState]
	if stockState != "" && !known {
		s.Error(w, r, http.StatusNotFound, stockState+" is not a state of applications.", appsSection)
		return
	}
	newMenu := func(key, all string) *menu { return &menu{key, all, q.Get(key), map[string]bool{}} }
	user, queue, kind := newMenu("user", "All users"), newMenu("queue", "All queues"), newMenu("type", "All types")
	matches, searching, state := q.Matcher(), q.Get("q") != "", strings.ToUpper(q.Get("state"))

	all, counts := s.appRows(by), map[string]int{}
	none := len(all) == 0
	rows := slices.DeleteFunc(all, func(a *appRow) bool {
		user.values[a.User], queue.values[a.Queue()], kind.values[a.Type()] = true, true, true
		if known && int32(a.State) != wanted || user.Chosen != "" && a.User != user.Chosen ||
			queue.Chosen != "" && !inQueue(a.Queue(), queue.Chosen) || kind.Chosen != "" && a.Type() != kind.Chosen ||
			searching && !matches(a.ID.String(), page.FirstLine(a.Context.GetApplicationName()), a.User, a.Queue(), a.Type(),
				strings.Join(a.Context.GetApplicationTags(), " "), page.FirstLine(a.LastDiagnostics)) {
			return true
		}
		group := a.group()
		counts[""]++
		counts[group]++
		return state != "" && group != state
	})
	tabs := []page.Tab{q.Tab("All", "state", "", counts[""])}
	for _, group := range []string{"RUNNING", "WAITING", "SUCCEEDED", "FAILED", "KILLED"} {
		tabs = append(tabs, q.Tab(page.Words(group), "state", strings.ToLower(group), counts[group]))
	}
	table := page.NewTable(q, rows, rowsPerPage, appColumns...)
	for _, a := range table.Rows {
		s.explain(by, a)
	}
	s.Render(w, r, page.Page{Template: appsTemplate, Title: appsSection.Text, Section: appsSection.Text, Live: true, Data: map[string]any{
		"Query": q, "StockState": stockState, "Tabs": tabs, "Menus": []*menu{user, queue, kind}, "Table": table, "None": none,
	}})
}

var appColumns = []page.Column[appRow]{
	{Key: "name", Title: "Application", Compare: page.By(func(a *appRow) string { return a.Context.GetApplicationName() })},
	{Key: "state", Title: "State", Compare: page.By((*appRow).Status)},
	{Key: "user", Title: "User", Class: "optional", Compare: page.By(func(a *appRow) string { return a.User })},
	{Key: "queue", Title: "Queue", Class: "optional", Compare: page.By((*appRow).Queue)},
	{Key: "type", Title: "Type", Class: "roomy", Compare: page.By((*appRow).Type)},
	{Key: "progress", Title: "Progress", Class: "roomy", LargestFirst: true, Compare: page.By(func(a *appRow) float32 { return a.Progress })},
	{Key: "memory", Title: "Memory", Class: "number optional", LargestFirst: true, Compare: page.By(func(a *appRow) int64 { return a.MemoryMiB })},
	{Key: "started", Title: "Started", Class: "number roomy", LargestFirst: true, Compare: func(a, b *appRow) int { return a.Started.Compare(b.Started) }},
	{Key: "ended", Title: "Ended", Class: "number roomy", LargestFirst: true, Compare: func(a, b *appRow) int { return a.Ended.Compare(b.Ended) }},
	{Key: "time", Title: "Time", Class: "number optional", LargestFirst: true, Compare: page.By((*appRow).Elapsed)},
}
