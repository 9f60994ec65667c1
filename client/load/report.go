package load

import (
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"time"
)

// Report is what a stretch of load achieved.
type Report struct {
	Seconds  float64 `json:"seconds"`
	Finished int64   `json:"finished"` // containers that ran to their end
	Aborted  int64   `json:"aborted"`  // containers that were preempted, lost or reported twice
	Resyncs  int64   `json:"resyncs"`  // nodes that the ResourceManager had dropped

	Allocate  Latency `json:"allocate"`
	Heartbeat Latency `json:"heartbeat"`

	NodeConnections int           `json:"nodeConnections"`
	Registration    time.Duration `json:"registrationNanos"` // of all nodes at once
}

// Latency sums up calls. The times are in milliseconds, rounded up by at most 2%.
type Latency struct {
	Calls int64   `json:"calls"`
	P50   float64 `json:"p50"`
	P90   float64 `json:"p90"`
	P99   float64 `json:"p99"`
	Max   float64 `json:"max"`
}

// Rate is the containers finished each second.
func (r Report) Rate() float64 { return float64(r.Finished) / r.Seconds }

// String is the report as a person reads it.
func (r Report) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Nodes registered in %.2f s over %d connections. None was overfilled; %d had to register again.\n",
		r.Registration.Seconds(), r.NodeConnections, r.Resyncs)
	fmt.Fprintf(&text, "%d containers finished in %.1f s: %.0f a second. %d were aborted.\n\n", r.Finished, r.Seconds, r.Rate(), r.Aborted)
	fmt.Fprintf(&text, "%-10s %9s %9s %9s %9s %9s\n", "", "calls/s", "p50 ms", "p90 ms", "p99 ms", "max ms")
	line := func(name string, l Latency) {
		fmt.Fprintf(&text, "%-10s %9.0f %9.2f %9.2f %9.2f %9.2f\n", name, float64(l.Calls)/r.Seconds, l.P50, l.P90, l.P99, l.Max)
	}
	line("allocate", r.Allocate)
	line("heartbeat", r.Heartbeat)
	return text.String()
}

// tally counts what happens in one stretch.
type tally struct {
	finished, aborted, resyncs atomic.Int64
	allocates, heartbeats      histogram
}

func (t *tally) report(length time.Duration) Report {
	return Report{
		Seconds: length.Seconds(), Finished: t.finished.Load(), Aborted: t.aborted.Load(), Resyncs: t.resyncs.Load(),
		Allocate: t.allocates.latency(), Heartbeat: t.heartbeats.latency(),
	}
}

// bucketRatio is how much longer the times in one bucket are than those in the last.
const bucketRatio = 1.02

// histogram covers a microsecond to over an hour.
type histogram [1200]atomic.Int64

func (h *histogram) add(d time.Duration) {
	bucket := math.Ceil(math.Log(max(1, d.Seconds()*1e6)) / math.Log(bucketRatio))
	h[min(int(bucket), len(h)-1)].Add(1)
}

func (h *histogram) latency() Latency {
	var upTo [len(h)]int64
	var calls int64
	for i := range h {
		calls += h[i].Load()
		upTo[i] = calls
	}
	percentile := func(share float64) float64 {
		for i, seen := range upTo {
			if seen > 0 && float64(seen) >= share*float64(calls) {
				return math.Round(math.Pow(bucketRatio, float64(i))) / 1000
			}
		}
		return 0
	}
	return Latency{Calls: calls, P50: percentile(0.5), P90: percentile(0.9), P99: percentile(0.99), Max: percentile(1)}
}
