package simulate

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
)

//go:embed page.html
var pageTemplate string

// A chart's plot is chartPoints wide and 100 high, in SVG units.
const chartPoints = 300

type chart struct {
	Queue string
	Top   string   // the value at the upper edge
	Lines []string // SVG points for each setup; empty if it lacks the queue
}

// WritePage writes the table as a self-contained HTML page, with a chart of each queue's use over time.
func WritePage(w io.Writer, results []*Result) error {
	page, err := template.New("page").Parse(pageTemplate)
	if err != nil {
		return err
	}
	var charts []chart
	for _, name := range queueNames(results) {
		charts = append(charts, newChart(name, results))
	}
	return page.Execute(w, map[string]any{
		"Report": newReport(results), "Columns": columns, "Charts": charts, "Width": chartPoints, "Length": brief(longest(results)),
	})
}

func newChart(queue string, results []*Result) chart {
	series := make([][]float64, len(results))
	top := 1024.0
	for i, r := range results {
		if q := r.Queues[queue]; q != nil {
			series[i] = q.MeanMB(longest(results), chartPoints)
			top = max(top, slices.Max(series[i]))
		}
	}
	c := chart{Queue: queue, Top: fmt.Sprintf("%.0f GiB", top/1024)}
	for _, values := range series {
		var points strings.Builder
		for x, value := range values {
			fmt.Fprintf(&points, "%d.5,%.1f ", x, 100-100*value/top)
		}
		c.Lines = append(c.Lines, points.String())
	}
	return c
}
