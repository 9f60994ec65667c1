package scheduler

import (
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// Under the Capacity scheduler, a queue whose next ask would take it past its
// maximum is stalled, and keeps the remainder for that ask. Its smaller asks
// wait, and the queues behind it in line get only what is free besides.

// stalledAsk returns the share's next request, if its maximum leaves too little for that.
// One that is larger than the maximum would wait for ever, and holds up nothing.
func (s *share) stalledAsk() *request {
	p := s.partition
	if p.fair() {
		return nil
	}
	l := s.limits()
	if l.ceiling[resource.Memory] == resource.Vast && l.ceiling[resource.VCores] == resource.Vast {
		return nil
	}
	room := l.ceiling
	s.narrow(&room)
	fits := func(r *request) bool { return p.calc.Fits(r.size, room) || !p.calc.Fits(r.size, l.maximum) }
	if r := s.nextAsk(fits); r != nil && !fits(r) {
		return r
	}
	return nil
}

// nextAsk returns the first request in line, whatever its size, of a user within the limit.
// That limit costs time to work out, so it is not applied to a request that is harmless.
func (s *share) nextAsk(harmless func(*request) bool) *request {
	for child := s.children.head(); child != nil; child = child.next(boundless) {
		if r := child.item.nextAsk(harmless); r != nil {
			return r
		}
	}
	for user := s.accounts.head(); user != nil; user = user.next(boundless) {
		if r := user.item.claims.head().item.requests.head().item; harmless(r) || !user.item.overLimit() {
			return r
		}
	}
	return nil
}

// stalledBy returns the stalled queue, itself or another, for which the leaf's asks wait, or nil.
func (s *share) stalledBy() *share {
	for above := s; above.parent != nil; above = above.parent {
		if above.stalledAsk() != nil {
			return above
		}
	}
	if s.partition.root.keepers.empty() {
		return nil
	}
	room := s.partition.largestAsk()
	for above := s; above != nil; above = above.parent {
		above.narrow(&room)
	}
	r := s.firstInLeaf(&room, s.partition.extent(room), (*account).overLimit)
	if r == nil {
		return nil
	}
	keeper := s.withheldBy(&r.size)
	for keeper != nil && keeper.keptAbove == keeper.kept {
		keeper = keeper.keepers.head().item
	}
	return keeper
}

// remainder is what a stalled queue keeps. As in stock, that is nothing once it has reached its maximum.
func (s *share) remainder() resource.Vector {
	p, maximum := s.partition, s.limits().maximum
	if !s.conf.Leaf { // its children see whole minimum allocations
		rounded := p.calc.RoundDown(maximum, p.smallest)
		copy(maximum[:p.calc.Kinds()], rounded[:])
	}
	if p.calc.Compare(s.used, maximum, p.total) >= 0 {
		return nothing
	}
	return maximum.Minus(s.used).Max(nothing)
}

// rekeep follows a change of what the stalled queues from here down keep. The caller goes on to the parent.
func (s *share) rekeep(kept resource.Vector) {
	if kept != s.keptAbove {
		s.parent.kept = s.parent.kept.Plus(kept).Minus(s.keptAbove)
		s.keptAbove = kept
	}
	if s.keeps = kept != nothing; s.keeps {
		s.parent.keepers.put(&s.keeping, s.rank(), extent{})
	} else {
		s.keeping.leave()
	}
}

// withheldBy returns a queue ahead of the share whose remainder leaves too little for the size, or nil.
func (s *share) withheldBy(size *resource.Vector) *share {
	if p := s.partition; p.root.keepers.empty() || p.calc.Fits(size.Plus(p.root.kept), s.roomOnPath()) {
		return nil
	}
	_, keeper := s.roomBesideKeepers(size)
	return keeper
}

// roomBesideKeepers is the room on the share's path, less the remainders ahead of it. It stops at
// the first of those to leave too little for the size.
func (s *share) roomBesideKeepers(size *resource.Vector) (room resource.Vector, keeper *share) {
	if s.parent == nil {
		return s.room(), nil
	}
	calc := s.partition.calc
	if room, keeper = s.parent.roomBesideKeepers(size); keeper != nil || !calc.Fits(*size, room) {
		return room, keeper
	}
	for t, own := s.parent.keepers.head(), s.rank(); t != nil && t.rank.before(own); t = t.next(boundless) {
		if room = room.Minus(t.item.keptAbove); !calc.Fits(*size, room) {
			return room, t.item
		}
	}
	return room.Min(s.room()), nil
}
