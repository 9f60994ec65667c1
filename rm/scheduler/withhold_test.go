package scheduler

import "testing"

func TestAQueueKeepsTheRestOfItsMaximumForItsNextAsk(t *testing.T) {
	s := newSim(t, noFactor, "root.queues=capped,other", "root.capped.capacity=40", "root.capped.maximum-capacity=43.75", "root.other.capacity=60")
	s.nodes(1, 16)
	large, small := s.running("ann", "capped"), s.running("ann", "capped")
	s.ask(large, anywhereAsk(4, 4))
	s.run()
	s.ask(small, anywhereAsk(1, 1))
	other := s.hog("bob", "other")
	s.wantGiB(map[*App]int64{large: 4, small: 0, other: 9})
	for _, a := range []*App{small, other} {
		reason := s.Explain(s.now, a)
		wantEqual(t, "the cause", reason.Cause, QueueMaximum)
		wantEqual(t, "the key", reason.Key, "yarn.scheduler.capacity.root.capped.maximum-capacity")
	}

	s.ask(large, anywhereAsk(0, 4))
	s.wantGiB(map[*App]int64{large: 4, small: 1, other: 11})
}

func TestAnAskBeyondTheMaximumHoldsUpNothing(t *testing.T) {
	s := newSim(t, noFactor, "root.queues=capped,other", "root.capped.capacity=25", "root.capped.maximum-capacity=25", "root.other.capacity=75")
	s.nodes(1, 16)
	huge, small := s.running("ann", "capped"), s.running("ann", "capped")
	s.ask(huge, anywhereAsk(1, 5))
	s.ask(small, anywhereAsk(1, 1))
	s.wantGiB(map[*App]int64{huge: 0, small: 1, s.hog("bob", "other"): 15})
}
