package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// A collection slows every call for as long as it takes to mark the heap. On a small heap that is
// soon over. A large cluster's takes a tenth of a second, which at Go's default pace is more than
// one call in a hundred, so there the heap may grow further between collections.
const (
	smallHeap, largeHeap       = 48 << 20, 88 << 20
	smallPercent, largePercent = 100, 300
)

// paceCollector adjusts the garbage collector after each collection, unless the operator has set GOGC.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	size := min(max(live[0].Value.Uint64(), smallHeap), largeHeap)
	debug.SetGCPercent(int(smallPercent + (largePercent-smallPercent)*(size-smallHeap)/(largeHeap-smallHeap)))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}
