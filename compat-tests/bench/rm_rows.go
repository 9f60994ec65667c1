package main

import (
	"flag"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

var heaps = flag.String("heaps", "512,768,1024,1536,2048", "the heaps, in MiB and rising, that the heap row tries on stock's RM")

var (
	_ = add(group{"allocations", 1, allocations})
	_ = add(group{"heap", 2, smallestHeap})
	_ = add(group{"large", 3, large})
	_ = add(group{"latency", 4, latency})
)

// atBest is the headline scenario as it suits a kind of RM best, and what that came to.
type atBest struct {
	scenario
	outcome
}

var bests = map[harness.Kind]atBest{}

// best runs stock with asynchronous scheduling and without. It measures once for all rows.
func best(t harness.T, kind harness.Kind) atBest {
	if b, known := bests[kind]; known {
		return b
	}
	s := headline()
	b := atBest{s, run(t, kind, s)}
	if s.async = true; kind == harness.Stock {
		if o := run(t, kind, s); o.perCPUSecond() > b.perCPUSecond() {
			b = atBest{s, o}
		}
	}
	bests[kind] = b
	return b
}

func allocations(t harness.T, s *side) []figure {
	b := best(t, s.RM)
	return []figure{
		{title: "Allocations per RM CPU-second, 2,000 nodes", value: b.perCPUSecond(), moreIsBetter: true},
		{title: "Allocations a second under that load", value: b.Report.Rate(), moreIsBetter: true},
		{title: "RM resident memory under that load", unit: "MiB", value: b.peakMiB},
	}
}

// keeps is the share of its rate that stock must keep on a smaller heap.
const keeps = 0.9

func smallestHeap(t harness.T, s *side) []figure {
	const title = "The same, with stock on the smallest heap that keeps its rate"
	b := best(t, s.RM)
	if s.RM != harness.Stock {
		return []figure{{title: title, unit: "MiB", value: b.peakMiB}}
	}
	for heap := range strings.SplitSeq(*heaps, ",") {
		var err error
		b.heapMiB, err = strconv.Atoi(heap)
		harness.Check(t, err)
		if o, ok := try(s.RM, b.scenario); ok && o.Rate() >= keeps*b.Report.Rate() {
			return []figure{
				{title: title, unit: "MiB", value: o.peakMiB},
				{title: "That heap", unit: "MiB", value: float64(b.heapMiB)},
				{title: "Allocations per RM CPU-second on that heap", value: o.perCPUSecond(), moreIsBetter: true},
			}
		}
	}
	t.Fatalf("none of the heaps %s keeps stock's rate", *heaps)
	return nil
}

// steady is an open loop: each node lists ten containers and ends one a second, and there is an application for every ten nodes.
func steady(nodes int) scenario {
	s := headline()
	s.Nodes, s.Apps, s.Rate, s.ContainerTime = nodes, max(nodes/10, 1), float64(nodes), 9500*time.Millisecond
	return s
}

func large(t harness.T, s *side) []figure {
	o := run(t, s.RM, steady(20000))
	return []figure{
		{title: "20,000 nodes and 2,000 applications: grants a second, of 20,000 asked", value: o.Rate(), moreIsBetter: true},
		{title: "20,000 nodes: heartbeats a second", value: float64(o.Heartbeat.Calls) / o.Seconds, moreIsBetter: true},
		{title: "20,000 nodes: RM CPU time a second", unit: "ms", value: 1000 * o.cores},
		{title: "20,000 nodes: RM resident memory", unit: "MiB", value: o.peakMiB},
		{title: "20,000 nodes: all registering at once", unit: "s", value: o.Registration.Seconds()},
	}
}

const (
	leastIdle    = 0.3
	mostSizings  = 5
	firstSize    = 2000
	sizeRounding = 100
)

// latency searches for the largest steady load that leaves the machine 30% idle, to within a
// seventh. Each size follows the last on the same RM, so a JVM stays warm.
func latency(t harness.T, s *side) []figure {
	const mostNodes = 60000
	r := newTrial(t, s.RM, steady(mostNodes))
	var found outcome
	size, fits, overloads := firstSize, 0, mostNodes+sizeRounding
	for range mostSizings {
		o := r.resize(steady(size).Shape).measure()
		if o.idle >= leastIdle && o.Rate() >= keeps*float64(size) {
			fits, found = size, o
		} else {
			overloads = size
		}
		next := int(float64(size) * (0.97 - leastIdle) / (1 - o.idle))
		if next <= fits || next >= overloads {
			next = min(overloads-1, (fits+min(overloads, 2*size))/2)
		}
		if size = max(next/sizeRounding, 1) * sizeRounding; fits > 0 && (found.idle < leastIdle+0.1 || size < fits*8/7) {
			break
		}
	}
	if fits == 0 {
		t.Fatalf("even %d nodes leave the machine less than %.0f%% idle", overloads, 100*leastIdle)
	}
	return []figure{
		{title: fmt.Sprintf("Nodes at which the machine is %.0f%% idle", 100*leastIdle), value: float64(fits), moreIsBetter: true},
		{title: "Allocate p99 at that size, open loop", unit: "ms", value: found.Allocate.P99},
	}
}
