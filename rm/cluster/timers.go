package cluster

import (
	"container/heap"
	"time"
)

// timer is a deadline that lives inside the record that it watches.
type timer struct {
	at    time.Time
	ring  func()
	place int // in the heap, from 1; 0 while it is not set
}

// timers is a heap, the soonest first.
type timers []*timer

// set starts or moves a timer.
func (h *timers) set(t *timer, at time.Time, ring func()) {
	t.at, t.ring = at, ring
	if t.place == 0 {
		heap.Push(h, t)
	} else {
		heap.Fix(h, t.place-1)
	}
}

func (h *timers) stop(t *timer) {
	if t.place != 0 {
		heap.Remove(h, t.place-1)
	}
}

func (h *timers) fire(now time.Time) {
	for len(*h) > 0 && !(*h)[0].at.After(now) {
		heap.Pop(h).(*timer).ring()
	}
}

func (h *timers) Len() int           { return len(*h) }
func (h *timers) Less(i, j int) bool { return (*h)[i].at.Before((*h)[j].at) }

func (h *timers) Swap(i, j int) {
	s := *h
	s[i], s[j] = s[j], s[i]
	s[i].place, s[j].place = i+1, j+1
}

func (h *timers) Push(x any) {
	t := x.(*timer)
	*h = append(*h, t)
	t.place = len(*h)
}

func (h *timers) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h, t.place = nil, (*h)[:last], 0
	return t
}

// after sets a timer to ring once d has passed.
func (c *Cluster) after(t *timer, d time.Duration, ring func()) { c.timers.set(t, c.now.Add(d), ring) }
