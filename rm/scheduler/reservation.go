package scheduler

import "time"

// A request that is first in line, but fits no node, reserves one that has
// some room: the node then takes nothing else, so small asks cannot starve a
// large one. The reservation is charged like a container. It becomes one on
// the first node to have the room, whether that is the reserved one or not.

// findReservable returns an open node that could hold the request if it were empty.
func (r *request) findReservable() *Node {
	p := r.partition()
	want := rowOf(p.calc, &nothing, &r.size)
	if r.relax {
		return p.all.find(&want, r)
	}
	for _, w := range r.sortedWishes() {
		if w.link.list == nil {
			continue
		}
		if n := w.place.find(&want, r); n != nil {
			return n
		}
	}
	return nil
}

func (r *request) reserve(now time.Time, n *Node) {
	p := r.partition()
	if r.reservingSince.IsZero() {
		r.reservingSince = now
	}
	n.reservedBy = r
	n.reindex()
	r.reservations.push(&n.reservation)
	p.reserving.put(&r.hold, rank{}, p.extent(r.size))
	r.claim.addReserved(&r.size, 1, 1)
	r.claim.charge(&r.size, 1, 0)
	if !p.fair() && p.root.reservations == 1 && !p.all.anyOpen() && !p.calc.Fits(p.root.used, p.total) {
		p.lastRoom = n
	}
}

// unreserve leaves it to the caller to reindex the node.
func (r *request) unreserve(n *Node) {
	if p := r.partition(); p.lastRoom == n {
		p.lastRoom = nil
	}
	n.reservedBy = nil
	n.reservation.leave()
	n.spare.leave()
	if r.reservations.len == 0 {
		r.hold.leave()
	}
	r.claim.addReserved(&r.size, -1, -1)
	r.claim.charge(&r.size, -1, 0)
}

// dropReservations gives up the newest reservations until at most keep are left.
func (r *request) dropReservations(keep int) {
	for r.reservations.len > keep {
		n := r.reservations.back.item
		r.unreserve(n)
		n.gainedRoom()
	}
}

func (n *Node) cancelReservation() {
	if r := n.reservedBy; r != nil {
		r.unreserve(n)
		n.gainedRoom()
		r.settle()
		r.claim.rerank()
	}
}

// redeem turns one of the request's reservations into a container on the node.
func (s *Scheduler) redeem(r *request, n *Node) {
	reserved := n
	if n.reservedBy != r {
		reserved = r.reservations.back.item
	}
	if r.claim.account.share.overMaximum() { // the queue or the cluster has shrunk since
		reserved.cancelReservation()
		n.gainedRoom()
		return
	}
	if r.unreserve(reserved); r.reservations.len == 0 {
		r.reservingSince = time.Time{}
	}
	s.grant(r, n)
	if reserved != n {
		reserved.gainedRoom()
	}
	n.partition.fresh.push(&n.fresh) // what is left of it has yet to be offered
}

// firstReservationFor returns the oldest reserving request that fits the open node.
func (p *partition) firstReservationFor(n *Node) *request {
	if p.reserving.empty() {
		return nil
	}
	free := n.free()
	room := p.extent(free)
	for t := p.reserving.first(room); t != nil; t = t.next(room) {
		if r := t.item; p.calc.Fits(r.size, free) && r.accepts(n) {
			return r
		}
	}
	return nil
}

// challenge reopens a reserved node whose free room would serve the request,
// if the cluster has no other and has promised more than it has. Queue order
// then decides again, so that an ask which may never fit can't keep the last
// of the room from a queue that has less.
func (r *request) challenge() {
	p := r.partition()
	if p.reserved.empty() || r.turn.line == nil || r.app.stage != active || p.all.anyOpen() || p.calc.Fits(p.root.used, p.total) {
		return
	}
	t := p.reserved.first(p.extent(r.size).negated())
	if t == nil || t.item.reservedBy.app == r.app {
		return
	}
	if p.root.reservations <= fewReservations || r.claim.precedes(t.item.reservedBy) {
		t.item.cancelReservation()
	}
}

// With more than fewReservations, nodes are freed so often that reopening one
// pays only if the challenger would go first. It would mostly be reserved again.
const fewReservations = 64

// precedes reports whether the claim would be served before the request.
func (c *claim) precedes(holder *request) bool {
	ours, theirs := c.account.share, holder.claim.account.share
	if ours == theirs {
		return c.rank().before(holder.claim.rank())
	}
	ours, theirs = ours.branchesWith(theirs)
	return ours.rank().before(theirs.rank())
}

// branchesWith returns the siblings at which the paths to two different leaves part.
func (s *share) branchesWith(other *share) (ours, theirs *share) {
	ours, theirs = s, other
	for !ours.parent.queue.contains(theirs.queue) {
		ours = ours.parent
	}
	for theirs.parent != ours.parent {
		theirs = theirs.parent
	}
	return ours, theirs
}
