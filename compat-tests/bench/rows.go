package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

// group is what one name in -rows measures. measure is called for stock, then for Bobbin.
// What it starts on t ends when it returns.
type group struct {
	name    string
	place   int // lower ones run, and are printed, first
	measure func(t harness.T, s *side) []figure
}

// figure is one side's half of a line in the table.
type figure struct {
	title, unit  string
	value        float64
	samples      int // of which value is the median; 0 means 1
	moreIsBetter bool
}

// side is stock's or Bobbin's turn.
type side struct {
	harness.Pairing
	whole  harness.T
	shared *harness.Cluster
}

var groups = map[string]group{}

// add enters a group. Its result lets a file say: var _ = add(...).
func add(g group) bool {
	if _, taken := groups[g.name]; taken {
		panic("two groups are called " + g.name)
	}
	groups[g.name] = g
	return true
}

// row is a figure that is sampled on the side's shared cluster.
type row struct {
	title, unit  string
	samples      int // 0 leaves the number to -runs
	moreIsBetter bool
	measure      func(harness.T, *harness.Cluster) float64
}

// addRow is add for a group of rows.
func addRow(name string, place int, rows ...row) bool {
	return add(group{name, place, func(t harness.T, s *side) (figures []figure) {
		for _, r := range rows {
			samples := make([]float64, cmp.Or(r.samples, max(*runs, 1)))
			for i := range samples {
				samples[i] = r.measure(t, s.cluster())
			}
			t.Logf("%s: samples: %.1f", s.Name, samples)
			figures = append(figures, figure{r.title, r.unit, median(samples), len(samples), r.moreIsBetter})
		}
		return figures
	}})
}

// cluster returns a cluster of one node on default settings, which lasts from its first use to the end of the side.
func (s *side) cluster() *harness.Cluster {
	if s.shared == nil {
		s.shared = harness.Start(s.whole, options(s.Pairing))
	}
	return s.shared
}

func options(pairing harness.Pairing) harness.Options {
	return harness.Options{Pairing: pairing, Nodes: 1, Untuned: true}
}

func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (f *figure) text() string {
	if f == nil {
		return "–"
	}
	decimals := 1
	if f.value >= 100 {
		decimals = 0
	}
	return strings.TrimSpace(fmt.Sprintf("%.*f %s", decimals, f.value, f.unit))
}
