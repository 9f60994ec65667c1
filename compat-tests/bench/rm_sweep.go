package main

import (
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

var plotFile = flag.String("plot", "docs/scaling.svg", "where the sweep row writes its plot")

var _ = add(group{"sweep", 7, sweep})

// sweep finds what Bobbin's RM spends on the same 2,000 grants a second as one dimension of the cluster grows.
func sweep(t harness.T, s *side) (figures []figure) {
	if s.RM != harness.Bobbin {
		return nil
	}
	const nodes, queues, apps = 1000, 20, 2000
	costs := map[[3]int]float64{}
	var panels []panel
	for i, dimension := range []panel{
		{name: "nodes", work: "heartbeats", sizes: []int{nodes, 4000, 8000, 12000}},
		{name: "queues", sizes: []int{queues, 500, 1000, 2000}},
		{name: "applications", work: "calls to allocate", sizes: []int{200, apps, 4000, 8000}},
	} {
		for _, size := range dimension.sizes {
			point := [3]int{nodes, queues, apps}
			point[i] = size
			if _, known := costs[point]; !known {
				varied := headline()
				varied.Nodes, varied.tree, varied.Apps, varied.Rate, varied.ContainerTime = point[0], point[1:2], point[2], 2000, time.Second
				o := run(t, s.RM, varied)
				if beats := float64(o.Heartbeat.Calls) / o.Seconds; beats < keeps*float64(varied.Nodes) {
					t.Fatalf("the machine is too busy for the sweep: %d nodes sent %.0f heartbeats a second", varied.Nodes, beats)
				}
				costs[point] = 1000 * o.cores
			}
			dimension.costs = append(dimension.costs, costs[point])
			figures = append(figures, figure{title: fmt.Sprintf("RM CPU time a second with %d %s", size, dimension.name), unit: "ms", value: costs[point]})
		}
		panels = append(panels, dimension)
	}
	harness.Check(t, os.WriteFile(*plotFile, plot(panels), 0o644))
	return figures
}
