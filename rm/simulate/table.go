package simulate

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

var columns = []string{
	"QUEUE", "CONF", "JOBS", "UNFINISHED", "START P50", "START P95", "TASK WAIT", "JOB P50", "JOB P95", "MEAN USE", "PEAK USE", "PREEMPTED",
}

// report is the results in words, for the table and the page alike.
type report struct {
	Setups   []string
	Rows     [][]string // under columns; a queue's setups follow each other
	Troubles []string
}

func setupLetter(i int) string { return string(rune('A' + i)) }

// longest is the time over which use is averaged, the same for all setups.
func longest(results []*Result) (length time.Duration) {
	for _, r := range results {
		length = max(length, r.Length())
	}
	return length
}

func newReport(results []*Result) report {
	var out report
	for i, r := range results {
		out.Setups = append(out.Setups, fmt.Sprintf("%s: %s, %d nodes, %.0f GiB, done after %s",
			setupLetter(i), r.Name, r.Nodes, float64(r.MemoryMB)/1024, brief(r.Length())))
	}
	length := longest(results)
	for _, name := range queueNames(results) {
		for i, r := range results {
			q := r.Queues[name]
			if q == nil {
				continue
			}
			share := func(memoryMB float64) string { return fmt.Sprintf("%.1f%%", 100*memoryMB/float64(r.MemoryMB)) }
			out.Rows = append(out.Rows, []string{
				printable(name), setupLetter(i), strconv.Itoa(q.Jobs), strconv.Itoa(q.Unfinished),
				brief(q.StartWait(.5)), brief(q.StartWait(.95)), brief(q.ContainerWait()), brief(q.JobTime(.5)), brief(q.JobTime(.95)),
				share(q.MeanMB(length, 1)[0]), share(float64(q.PeakMB())), strconv.Itoa(q.Preempted),
			})
			if q.Unfinished > 0 {
				out.Troubles = append(out.Troubles, printable(fmt.Sprintf("%s, %s: %d of %d jobs did not finish. The first: %s",
					setupLetter(i), name, q.Unfinished, q.Jobs, q.Trouble)))
			}
		}
	}
	return out
}

// printable keeps a workload's text from breaking the table or steering a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !strconv.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
}

func brief(d time.Duration) string {
	if d < 10*time.Second {
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// WriteTable prints each queue's waits and use under each setup.
func WriteTable(w io.Writer, results []*Result) error {
	report := newReport(results)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s\n\n%s\n", strings.Join(report.Setups, "\n"), strings.Join(columns, "\t"))
	for _, row := range report.Rows {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	for _, trouble := range report.Troubles {
		fmt.Fprintf(table, "\n%s\n", trouble)
	}
	return table.Flush()
}
