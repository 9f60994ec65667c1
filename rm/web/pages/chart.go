package pages

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/internal/httpd/page"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// The size of a chart's drawing, which the browser stretches.
const chartWidth, chartHeight = 600, 150

// A chart draws one resource's use, with what is pending stacked on it.
type chart struct {
	Title, Summary                               string
	UsedArea, UsedEdge, PendingArea, PendingEdge string
	Limit                                        string
	Y                                            [3]string // from the top
	X                                            [3]time.Time
	Slices                                       []chartSlice
}

// A chartSlice is a strip that tells its figures to a pointer.
type chartSlice struct {
	X, Width int
	Text     string
}

// newChart needs at least one point.
func newChart(title string, kind int, points []point) chart {
	format := func(v float32) string { return page.Count(int64(v + 0.5)) }
	if kind == resource.Memory {
		format = func(v float32) string { return page.MiB(float64(v)) }
	}
	describe := func(p point) string {
		l := p.levels[kind]
		return fmt.Sprintf("%s granted and %s pending, of %s", format(l.used), format(l.pending), format(l.total))
	}
	first, last := points[0].at, points[len(points)-1].at
	first = min(first, last-1)
	top := float64(chartTop(kind, points))
	x := func(p point) float64 { return chartWidth * float64(p.at-first) / float64(last-first) }
	line := func(value func(level) float32, backwards bool) string {
		var path strings.Builder
		for i := range points {
			if backwards {
				i = len(points) - 1 - i
			}
			fmt.Fprintf(&path, " %.1f,%.1f", x(points[i]), chartHeight*(1-min(float64(value(points[i].levels[kind]))/top, 1)))
		}
		return path.String()
	}
	used, wanted := func(l level) float32 { return l.used }, func(l level) float32 { return l.used + l.pending }
	c := chart{
		Title: title, Summary: title + ": " + describe(points[len(points)-1]),
		UsedEdge: "M" + line(used, false), PendingEdge: "M" + line(wanted, false),
		Limit: "M" + line(func(l level) float32 { return l.total }, false),
		Y:     [3]string{format(float32(top)), format(float32(top / 2)), "0"},
		X:     [3]time.Time{time.Unix(first, 0), time.Unix((first+last)/2, 0), time.Unix(last, 0)},
	}
	c.UsedArea = c.UsedEdge + line(func(level) float32 { return 0 }, true) + "Z"
	c.PendingArea = c.PendingEdge + line(used, true) + "Z"
	const width = 15
	for left, i := 0, 0; left < chartWidth; left += width {
		for i < len(points)-1 && x(points[i]) < float64(left+width/2) {
			i++
		}
		age := page.Span(time.Duration(max(last-points[i].at, 1)) * time.Second)
		c.Slices = append(c.Slices, chartSlice{left, width, age + " ago: " + describe(points[i])})
	}
	return c
}

// chartTop is a round figure above the data. Demand can be a thousand times the cluster, and is cut off so as not to flatten the rest.
func chartTop(kind int, points []point) float32 {
	var total, wanted float32
	for _, p := range points {
		l := p.levels[kind]
		total, wanted = max(total, l.total, l.used), max(wanted, l.used+l.pending)
	}
	if total > 0 {
		wanted = min(wanted, 3*total)
	}
	least := math.Max(float64(max(total, wanted)), 2)
	step := math.Max(2, math.Pow(10, math.Floor(math.Log10(least)))/5)
	if kind == resource.Memory {
		step = math.Max(2, math.Exp2(math.Floor(math.Log2(least))-2))
	}
	return float32(math.Ceil(least/step) * step)
}
