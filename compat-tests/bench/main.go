// Command bench measures Bobbin's daemons beside stock's, one after the other, and prints a table.
// Both run on Hadoop's default intervals and the JVM's default flags, with one node.
//
//	go run ./compat-tests/bench [-rows start,submit] [-runs 3]
package main

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/compat-tests/stock"
)

// row is one line of the table.
type row struct {
	name, title, unit string
	samples           int // 0 leaves the number to -runs
	moreIsBetter      bool
	measure           func(harness.T, *harness.Cluster) float64
}

// Memory comes first, while the daemons have done nothing. Shuffle has enough samples for the JVM to warm up.
var rows = []row{
	{name: "memory", title: "Idle RM, resident", unit: "MiB", samples: 1, measure: rmMemory},
	{name: "memory", title: "Idle NM, resident", unit: "MiB", samples: 1, measure: nmMemory},
	{name: "start", title: "RM and NM start, to an active node", unit: "ms", samples: 3, measure: startTime},
	{name: "submit", title: "Submit, to the master's command running", unit: "ms", samples: 15, measure: submitTime},
	{name: "cli", title: "`application -list`", unit: "ms", samples: 5, measure: listTime},
	{name: "shell", title: "DistributedShell, 4 containers", unit: "s", measure: shellTime},
	{name: "wordcount", title: "MapReduce wordcount, 3 maps and 2 reducers", unit: "s", measure: wordCountTime},
	{name: "spark", title: "PySpark word count, 2 executors", unit: "s", measure: sparkTime},
	{name: "shuffle", title: "Shuffle fetches of 64 KiB per NM CPU-second", unit: "", samples: 9, moreIsBetter: true, measure: shuffleRate},
}

func main() { harness.Command(bench) }

func bench(t harness.T) {
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	list := flag.String("rows", strings.Join(slices.Compact(names), ","), "what to measure")
	runs := flag.Int("runs", 1, "how often to run each whole job")
	flag.Parse()
	chosen := choose(t, strings.Split(*list, ","), max(*runs, 1))
	harness.Binary(t) // so that no figure includes the build
	theirs, ours := measure(t, harness.AllStock, chosen), measure(t, harness.AllBobbin, chosen)

	fmt.Printf("| Median, on %d cores | Runs | Hadoop %s | Bobbin | Better by |\n|---|--:|--:|--:|--:|\n", runtime.NumCPU(), stock.HadoopVersion)
	for i, r := range chosen {
		ratio := theirs[i] / ours[i]
		if r.moreIsBetter {
			ratio = 1 / ratio
		}
		fmt.Printf("| %s | %d | %s | %s | %.1f× |\n", r.title, r.samples, r.format(theirs[i]), r.format(ours[i]), ratio)
	}
	fmt.Println("\nStock runs without libhadoop, so its NM forks for each chmod.")
}

func choose(t harness.T, names []string, runs int) []row {
	for _, name := range names {
		if !slices.ContainsFunc(rows, func(r row) bool { return r.name == name }) {
			t.Fatalf("no row is called %q; -help lists them", name)
		}
	}
	var chosen []row
	for _, r := range rows {
		if r.samples == 0 {
			r.samples = runs
		}
		if slices.Contains(names, r.name) {
			chosen = append(chosen, r)
		}
	}
	return chosen
}

// measure returns each row's median on one cluster.
func measure(t harness.T, pairing harness.Pairing, chosen []row) (medians []float64) {
	if !harness.Scoped(func(t harness.T) {
		c := harness.Start(t, options(pairing))
		for _, r := range chosen {
			samples := make([]float64, r.samples)
			for i := range samples {
				samples[i] = r.measure(t, c)
			}
			t.Logf("%s: %s: %.1f %s", pairing.Name, r.title, samples, r.unit)
			slices.Sort(samples)
			medians = append(medians, (samples[(r.samples-1)/2]+samples[r.samples/2])/2)
		}
	}) {
		t.Fatalf("the benchmark failed on %s", pairing.Name)
	}
	return medians
}

func options(pairing harness.Pairing) harness.Options {
	return harness.Options{Pairing: pairing, Nodes: 1, Untuned: true}
}

func (r row) format(value float64) string {
	decimals := 1
	if value >= 100 {
		decimals = 0
	}
	return strings.TrimSpace(fmt.Sprintf("%.*f %s", decimals, value, r.unit))
}
