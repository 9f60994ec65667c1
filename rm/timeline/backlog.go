package timeline

import (
	"sync"

	"github.com/bobbin-yarn/bobbin/rm/cluster"
)

const (
	// laneBytes bounds each of the backlog's two lanes.
	laneBytes = 16 << 20
	// batchBytes bounds a request, but for its last event.
	batchBytes = 1 << 20
	// eventBytes is about what an event takes in memory besides its texts.
	eventBytes = 128
	// textBytes is what each of an application's texts takes besides its characters.
	textBytes = 16
)

// backlog holds the events that the server has yet to get. Those of tasks' containers
// are the most and matter least, so they wait in a lane of their own, and go last.
type backlog struct {
	filled chan struct{} // holds a token if events have come since the last take

	mu          sync.Mutex
	main, tasks lane
	dropped     int
}

type lane struct {
	entries []entry
	bytes   int
}

type entry struct {
	event any // a pointer to one of the cluster's events
	bytes int
}

func newBacklog() *backlog { return &backlog{filled: make(chan struct{}, 1)} }

// add never waits for the server. It drops what finds its lane full.
func (b *backlog) add(events *cluster.Events) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range events.Apps {
		push(b, &b.main, e, appBytes(&e))
	}
	for _, e := range events.Attempts {
		r := e.Report
		push(b, &b.main, e, 4*eventBytes+size(r.GetDiagnostics(), r.GetHost(), r.GetTrackingUrl(), r.GetOriginalTrackingUrl()))
	}
	for _, e := range events.Containers {
		to := &b.tasks
		if e.Master {
			to = &b.main
		}
		push(b, to, e, len(e.Diagnostics))
	}
	select {
	case b.filled <- struct{}{}:
	default:
	}
}

// push keeps a copy, since an event left in its turn's slice would keep all of that in memory.
func push[Event any](b *backlog, to *lane, event Event, extra int) {
	bytes := eventBytes + extra
	if to.bytes+bytes > laneBytes {
		b.dropped++
		return
	}
	to.entries, to.bytes = append(to.entries, entry{new(event), bytes}), to.bytes+bytes
}

func appBytes(e *cluster.AppEvent) int {
	switch {
	case e.Origin != nil:
		o := e.Origin
		return eventBytes + size(o.Name, o.Type, o.User, o.ViewACL, o.Label, o.MasterLabel) + size(o.Tags...) + size(o.Command...)
	case e.Outcome != nil:
		return eventBytes + len(e.Outcome.Diagnostics)
	}
	return 0
}

func size(texts ...string) (bytes int) {
	for _, text := range texts {
		bytes += textBytes + len(text)
	}
	return bytes
}

// take removes the next batch, of at most that many events.
func (b *backlog) take(most int) (batch []entry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	bytes := 0
	for _, from := range []*lane{&b.main, &b.tasks} {
		for len(from.entries) > 0 && len(batch) < most && bytes < batchBytes {
			e := from.entries[0]
			from.entries[0], from.entries, from.bytes = entry{}, from.entries[1:], from.bytes-e.bytes
			batch, bytes = append(batch, e), bytes+e.bytes
		}
		if len(from.entries) == 0 {
			from.entries = nil // frees what a long backlog left
		}
	}
	return batch
}

// takeDropped returns how many events were dropped since the last call.
func (b *backlog) takeDropped() (dropped int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	dropped, b.dropped = b.dropped, 0
	return dropped
}
