package pages

import (
	"cmp"
	"fmt"
	"html/template"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/internal/httpd/page"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
	"github.com/bobbin-yarn/bobbin/rm/web"
)

const (
	containersPerPage = 25
	mostOnTimeline    = 2000
	mostSizes         = 6
)

type runRow struct{ cluster.ContainerRun }

func runRows(runs []cluster.ContainerRun) []*runRow {
	rows := make([]*runRow, len(runs))
	for i, run := range runs {
		rows[i] = &runRow{run}
	}
	return rows
}

func (s *server) liveRuns(live []ids.Container) []*runRow {
	return runRows(slices.Collect(web.Stream(s.rm, live, (*cluster.Cluster).ContainerRun)))
}

func (r *runRow) URL() string      { return containerURL(r.ID) }
func (r *runRow) NodeURL() string  { return nodeURL(r.Node.ID) }
func (r *runRow) AppURL() string   { return appURL(r.ID.App()) }
func (r *runRow) Start() time.Time { return time.UnixMilli(r.Started) }

// Short names the container among those of its application.
func (r *runRow) Short() string { return fmt.Sprintf("%02d_%06d", r.ID.Attempt.Number, r.ID.Counter()) }

// Elapsed is how long the container has been held.
func (r *runRow) Elapsed() time.Duration {
	return time.UnixMilli(cmp.Or(r.Ended, time.Now().UnixMilli())).Sub(r.Start())
}

// Status is one word for the container's state and exit.
func (r *runRow) Status() string {
	switch {
	case r.Ended == 0:
		return "RUNNING"
	case r.Exit == 0 || r.Failed():
		return page.Outcome(r.Exit)
	}
	return "STOPPED"
}

// containersView is the part of an application's page that is about its containers.
type containersView struct {
	Tabs     []page.Tab
	Table    page.Table[runRow]
	Timeline timeline
	Sizes    []sizeRow
	Unlisted int // ended containers that are no longer remembered
}

func newContainersView(q page.Query, runs []*runRow, appEnded time.Time) (v containersView) {
	slices.SortFunc(runs, func(a, b *runRow) int { return cmp.Or(cmp.Compare(a.Started, b.Started), a.ID.Compare(b.ID)) })
	groups := map[string][]*runRow{}
	for _, run := range runs {
		groups[run.Status()] = append(groups[run.Status()], run)
	}
	v.Tabs = []page.Tab{q.Tab("All", "state", "", len(runs))}
	for _, status := range []string{"FAILED", "RUNNING", "PREEMPTED", "STOPPED", "SUCCEEDED"} { // also the list's order
		groups[""] = append(groups[""], groups[status]...)
		if tab := q.Tab(page.Words(status), "state", strings.ToLower(status), len(groups[status])); tab.Count > 0 || tab.Current {
			v.Tabs = append(v.Tabs, tab)
		}
	}
	v.Table = page.NewTable(q, groups[strings.ToUpper(q.Get("state"))], containersPerPage, runColumns...)
	v.Timeline, v.Sizes = newTimeline(runs[max(0, len(runs)-mostOnTimeline):], appEnded), sizeRows(runs)
	return v
}

var runColumns = []page.Column[runRow]{
	{Key: "id", Title: "Container", Compare: func(a, b *runRow) int { return a.ID.Compare(b.ID) }},
	{Key: "state", Title: "State", Compare: page.By((*runRow).Status)},
	{Key: "node", Title: "Node", Class: "optional", Compare: func(a, b *runRow) int { return a.Node.ID.Compare(b.Node.ID) }},
	{Key: "peak", Title: "Peak of granted memory", Class: "optional", LargestFirst: true, Compare: page.By(func(r *runRow) int64 { return r.PeakMiB })},
	{Key: "vcores", Title: "Vcores", Class: "number roomy", LargestFirst: true, Compare: page.By(func(r *runRow) int32 { return r.VCores })},
	{Key: "started", Title: "Started", Class: "number roomy", LargestFirst: true, Compare: page.By(func(r *runRow) int64 { return r.Started })},
	{Key: "time", Title: "Time", Class: "number", LargestFirst: true, Compare: page.By((*runRow).Elapsed)},
	{Class: "number"},
}

// A sizeRow compares what the containers of one size were granted with what they used.
type sizeRow struct {
	Master          bool
	Granted         int64
	Count           int
	Median, Highest int64 // of the peaks; 0 if none was measured
}

// Tone warns of containers that come close to being killed.
func (r sizeRow) Tone() string {
	if r.Highest*10 > r.Granted*9 {
		return "warn"
	}
	return "busy"
}

func sizeRows(runs []*runRow) []sizeRow {
	counts, peaks := map[sizeRow]int{}, map[sizeRow][]int64{}
	for _, run := range runs {
		size := sizeRow{Master: run.Master, Granted: run.MemoryMiB}
		if counts[size]++; run.PeakMiB > 0 {
			peaks[size] = append(peaks[size], run.PeakMiB)
		}
	}
	rows := slices.Collect(maps.Keys(counts))
	for i, size := range rows {
		rows[i].Count = counts[size]
		if measured := peaks[size]; len(measured) > 0 {
			slices.Sort(measured)
			rows[i].Median, rows[i].Highest = measured[len(measured)/2], measured[len(measured)-1]
		}
	}
	slices.SortFunc(rows, func(a, b sizeRow) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(b.Granted, a.Granted), strings.Compare(fmt.Sprint(a.Master), fmt.Sprint(b.Master)))
	})
	return rows[:min(len(rows), mostSizes)]
}

// A timeline draws each container as a bar, in the first lane that is free at its start.
type timeline struct {
	Bars   template.HTML
	Height int
	X      [3]time.Time
}

// newTimeline takes runs in the order of their starts.
func newTimeline(runs []*runRow, appEnded time.Time) (t timeline) {
	if len(runs) == 0 {
		return t
	}
	now := time.Now().UnixMilli()
	first, last := runs[0].Started, appEnded.UnixMilli()
	var lanes []int64 // when each is free again
	laneOf := make([]int, len(runs))
	for i, run := range runs {
		lane := slices.IndexFunc(lanes, func(free int64) bool { return free <= run.Started })
		if lane < 0 {
			lane, lanes = len(lanes), append(lanes, 0)
		}
		laneOf[i], lanes[lane] = lane, cmp.Or(run.Ended, now+1)
		last = max(last, lanes[lane], first+1)
	}
	const tallest, thickest = 240.0, 14.0
	pitch := min(thickest, tallest/float64(len(lanes)))
	if pitch > 1 {
		pitch = math.Floor(pitch) // or the lanes shimmer
	}
	percent := func(ms int64) float64 { return 100 * float64(ms) / float64(last-first) }
	// A template takes too long over thousands of bars. Nothing here is text that a user wrote.
	var bars, failures strings.Builder
	for i, run := range runs {
		into, height := &bars, pitch-math.Floor((pitch+1)/4)
		if run.Failed() { // drawn last, and thick enough to be seen
			into, height = &failures, max(height, 3)
		}
		width := max(percent(cmp.Or(run.Ended, now)-run.Started)-0.2, 0.3)
		fmt.Fprintf(into, `<a href="%s" tabindex="-1"><rect class="%s" x="%.2f%%" width="%.2f%%" y="%.1f" height="%.1f" rx="%.0f"><title>%s: %s, %s</title></rect></a>`,
			run.URL(), page.Tone(run.Status()), min(percent(run.Started-first), 100-width), width, float64(laneOf[i])*pitch, height, height/5,
			run.Short(), strings.ToLower(run.Status()), page.Span(run.Elapsed()))
	}
	return timeline{
		Bars: template.HTML(bars.String() + failures.String()), Height: int(pitch*float64(len(lanes))) + 3,
		X: [3]time.Time{time.UnixMilli(first), time.UnixMilli((first + last) / 2), time.UnixMilli(last)},
	}
}
