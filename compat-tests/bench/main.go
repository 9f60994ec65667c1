// Command bench measures Bobbin's daemons beside stock's, one after the other, and prints a table.
// Unless a row says otherwise, both run on Hadoop's default intervals and the JVM's default flags.
//
//	go run ./compat-tests/bench [-rows start,submit] [-runs 3] [-length 30s] [-only bobbin]
//
// A file adds rows by calling [add] or [addRow].
package main

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/compat-tests/stock"
)

var (
	runs   = flag.Int("runs", 1, "how often to run each whole job")
	length = flag.Duration("length", 30*time.Second, "how long to measure a steady load")
	only   = flag.String("only", "", "measure one side alone: stock or bobbin")
)

func main() { harness.Command(bench) }

func bench(t harness.T) {
	all := slices.SortedFunc(maps.Values(groups), func(a, b group) int {
		return cmp.Or(cmp.Compare(a.place, b.place), cmp.Compare(a.name, b.name))
	})
	var names []string
	for _, g := range all {
		names = append(names, g.name)
	}
	list := flag.String("rows", strings.Join(names, ","), "what to measure")
	flag.Parse()
	wanted := strings.Split(*list, ",")
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			t.Fatalf("no row is called %q; -help lists them", name)
		}
	}
	if !slices.Contains([]harness.Kind{"", harness.Stock, harness.Bobbin}, harness.Kind(*only)) {
		t.Fatalf("-only takes stock or bobbin, not %q", *only)
	}
	chosen := slices.DeleteFunc(all, func(g group) bool { return !slices.Contains(wanted, g.name) })
	harness.Binary(t) // so that no figure includes the build
	theirs, theirsFailed := measure(harness.AllStock, chosen)
	ours, oursFailed := measure(harness.AllBobbin, chosen)

	fmt.Printf("| On %d cores | Runs | Hadoop %s | Bobbin | Better by |\n|---|--:|--:|--:|--:|\n", runtime.NumCPU(), stock.HadoopVersion)
	for _, g := range chosen {
		printRows(theirs[g.name], ours[g.name])
	}
	fmt.Println("\nSeveral runs give their median. Stock runs without libhadoop, so its NM forks for each chmod.")
	if failed := slices.Concat(theirsFailed, oursFailed); failed != nil {
		t.Fatalf("failed: %s", strings.Join(failed, ", "))
	}
}

// measure returns the figures of each group by its name. A group that fails costs only its own.
func measure(pairing harness.Pairing, chosen []group) (figures map[string][]figure, failed []string) {
	if *only != "" && *only != pairing.Name {
		return nil, nil
	}
	figures = map[string][]figure{}
	harness.Scoped(func(whole harness.T) {
		s := &side{Pairing: pairing, whole: whole}
		for _, g := range chosen {
			if !harness.Scoped(func(t harness.T) { figures[g.name] = g.measure(t, s) }) {
				failed = append(failed, g.name+" on "+pairing.Name)
			}
			for _, f := range figures[g.name] {
				whole.Logf("%s: %s: %s", pairing.Name, f.title, f.text())
			}
		}
	})
	return figures, failed
}

// printRows pairs figures by their titles. One that only a single side has gets no ratio.
func printRows(theirs, ours []figure) {
	var printed []string
	for _, f := range slices.Concat(ours, theirs) {
		if slices.Contains(printed, f.title) {
			continue
		}
		printed = append(printed, f.title)
		their, our, ratio := find(theirs, f.title), find(ours, f.title), ""
		switch {
		case their == nil || our == nil || their.value == 0 || our.value == 0:
		case f.moreIsBetter:
			ratio = fmt.Sprintf("%.1f×", our.value/their.value)
		default:
			ratio = fmt.Sprintf("%.1f×", their.value/our.value)
		}
		fmt.Printf("| %s | %d | %s | %s | %s |\n", f.title, max(f.samples, 1), their.text(), our.text(), ratio)
	}
}

func find(figures []figure, title string) *figure {
	if i := slices.IndexFunc(figures, func(f figure) bool { return f.title == title }); i >= 0 {
		return &figures[i]
	}
	return nil
}
