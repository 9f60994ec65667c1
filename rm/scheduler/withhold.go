package scheduler

import (
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// Under the Capacity scheduler, a queue whose next ask would take it past its
// maximum is stalled, and keeps the remainder for that ask. Its smaller asks
// wait, and the queues behind it in line get only what is free besides.

// stalledAsk returns the leaf's next request, if its maximum leaves too little for that.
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
	for user := s.accounts.head(); user != nil; user = user.next(boundless) {
		r := user.item.claims.head().item.requests.head().item
		if p.calc.Fits(r.size, room) || !p.calc.Fits(r.size, l.maximum) {
			return nil
		}
		if !user.item.overLimit() {
			return r
		}
	}
	return nil
}

// stalled is for a share that is not in line. A parent is stalled if an ask below it waits only for its maximum.
func (s *share) stalled() bool {
	if s.conf.Leaf {
		return s.stalledAsk() != nil
	}
	return !s.partition.fair() && s.asksWithin(s.partition.extent(s.limits().maximum))
}

// asksWithin reports whether a user below the share, and within the user limit, has an ask of at most that size.
func (s *share) asksWithin(most extent) bool {
	for child := s.children.first(most); child != nil; child = child.next(most) {
		if child.item.asksWithin(most) {
			return true
		}
	}
	for user := s.accounts.first(most); user != nil; user = user.next(most) {
		if !user.item.overLimit() {
			return true
		}
	}
	return false
}

// stalledBy returns the stalled queue, itself or another, for which the leaf's asks wait, or nil.
func (s *share) stalledBy() *share {
	if s.stalledAsk() != nil {
		return s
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
	if p := s.partition; p.calc.Compare(s.used, s.limits().maximum, p.total) >= 0 {
		return nothing
	}
	return s.room()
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
