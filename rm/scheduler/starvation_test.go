package scheduler

import (
	"slices"
	"time"
)

// lasting are the causes that may remain however many containers end.
var lasting = []Cause{NoNodes, NoNodeThatLarge, Locality, Blacklist, Label}

// drain ends a history by checking that nothing starves. Containers keep ending,
// and under the Capacity scheduler a rival takes all the small ones that it can get.
// Every application must get all that it has asked for, unless it never could.
func (h *history) drain() {
	var rival *App
	if !h.fair {
		rival = h.running("rival", "root.rival")
		defer h.Remove(rival, Killed)
	}
	for round := 0; len(h.live) > 0; round++ {
		if round > 2000 {
			h.t.Fatalf("%s starves: %s", h.live[0].ID, h.Why(h.now, h.live[0]))
		}
		if rival != nil {
			h.ask(rival, anywhereAsk(100, 1))
		}
		h.advance(time.Second)
		h.live = slices.DeleteFunc(h.live, func(a *App) bool {
			done := h.settled(a)
			if done {
				h.Remove(a, Finished)
			}
			return done
		})
		for _, n := range h.allNodes() {
			for c := range n.containers.all() {
				if h.random.IntN(3) == 0 {
					h.Release(c)
				}
			}
		}
	}
}

// settled reports whether the application asks for nothing, or for what even an empty cluster would not give it.
func (h *history) settled(a *App) bool {
	cause := h.Explain(h.now, a).Cause
	if cause == QueueMaximum {
		r := a.firstWaiting()
		for s := r.claim.account.share; s != nil; s = s.parent {
			if !s.partition.calc.Fits(r.size, s.limits().ceiling) {
				return true
			}
		}
	}
	// The Fair scheduler starts no master that is too large for its queue's share.
	return cause == "" || slices.Contains(lasting, cause) || h.fair && cause == MasterShare && a.queue.share.masters == nothing
}
