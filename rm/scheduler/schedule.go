package scheduler

import (
	"math"
	"slices"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// SliceSteps is the number of steps that takes about a millisecond.
const SliceSteps = 400

// reviewPause is how long a review buys for each queue that it visits, so that
// thousands of nodes joining a busy cluster don't each cost a visit to every queue.
// A few queues cost too little to wait for.
const (
	reviewPause = 250 * time.Microsecond
	freeVisits  = 32
)

var nothing resource.Vector

// Grant is a decision for the caller to carry out.
type Grant struct {
	Container *Container
	Increase  bool // the container is not new, but has reached the size given to [Scheduler.Increase]
}

// Due reports whether [Scheduler.Schedule] has anything to do.
func (s *Scheduler) Due(now time.Time) bool {
	for _, p := range s.partitions {
		if p.busy() {
			return true
		}
	}
	wake, ok := s.NextWake()
	return ok && !wake.After(now) || s.worthLending()
}

// AtRest reports whether nothing is due, nor put off only to save work.
func (s *Scheduler) AtRest(now time.Time) bool {
	return !s.Due(now) && !slices.ContainsFunc(s.partitions, (*partition).needsReview)
}

func (p *partition) busy() bool {
	return p.fresh.len > 0 || p.admitting.len > 0 || p.easesAtRest || p.worthSearching()
}

// NextWake returns the time at which there will be work even if nothing else happens.
func (s *Scheduler) NextWake() (wake time.Time, ok bool) {
	first := s.queues.expiring.deadline()
	for _, p := range s.partitions {
		if first = min(first, p.delayed.deadline()); p.needsReview() && (!ok || p.nextReview.Before(wake)) {
			wake, ok = p.nextReview, true
		}
	}
	if first != never && (!ok || time.Unix(0, first).Before(wake)) {
		return time.Unix(0, first), true
	}
	return wake, ok
}

const never = math.MaxInt64

// deadline reads the head of a line that is ranked by time in nanoseconds.
func (l *line[T]) deadline() int64 {
	if l.empty() {
		return never
	}
	return l.head().rank.tier
}

// Schedule takes at most the given number of steps, and appends what it grants.
func (s *Scheduler) Schedule(now time.Time, steps int, grants []Grant) []Grant {
	s.grants, s.stepping = grants, true
	for ; steps > 0 && s.step(now); steps-- {
	}
	grants, s.grants, s.stepping = s.grants, nil, false
	return grants
}

// step does one small piece of work, and reports whether there was any. The
// partitions take turns, and lend only once all are at rest.
func (s *Scheduler) step(now time.Time) bool {
	if s.queues.expiring.deadline() <= now.UnixNano() {
		s.queues.expire(now, s.queues.expiring.head().item)
		return true
	}
	for range s.partitions {
		if s.turn++; s.turn >= len(s.partitions) {
			s.turn = 0
		}
		if s.stepIn(now, s.partitions[s.turn]) {
			return true
		}
	}
	if !s.worthLending() {
		return false
	}
	s.lend()
	return true
}

// stepIn does all that could change who is first in line before it serves the line.
func (s *Scheduler) stepIn(now time.Time, p *partition) bool {
	if p.fresh.len == 1 && p.fresh.front.item == p.lastRoom {
		p.lastRoom.cancelReservation()
	}
	if p.needsReview() && !now.Before(p.nextReview) {
		p.nextReview = now.Add(time.Duration(p.review()) * reviewPause)
		return true
	}
	switch {
	case p.delayed.deadline() <= now.UnixNano():
		p.delayed.head().item.wake()
	case p.admitting.len > 0:
		p.admitting.front.item.startMaster()
	case p.fresh.len > 0:
		s.offer(p.fresh.front.item)
	case p.worthSearching():
		if r := p.root.firstRequest(new(p.largestAsk())); r != nil {
			s.serve(now, r)
		} else {
			p.stirred = false
		}
	case p.easesAtRest:
		p.eased, p.easesAtRest = true, false
	default:
		return false
	}
	return true
}

// largestAsk has no more of a custom resource that is all held or reserved than
// a node has free. Reserving for it would only close nodes that have memory and cores for others.
func (p *partition) largestAsk() resource.Vector {
	largest := p.total
	for i := resource.VCores + 1; i < p.calc.Kinds(); i++ {
		if p.root.used[i] >= p.total[i] && len(p.all.nodes) > 0 {
			largest[i] = max(p.largestHole()[i], 0)
		}
	}
	return largest
}

// largestHole is the most of each kind that an open node has free.
func (p *partition) largestHole() (room resource.Vector) {
	copy(room[:p.calc.Kinds()], p.all.row(1))
	return room
}

func (p *partition) worthSearching() bool { return p.stirred && p.root.ready() && p.all.anyOpen() }

func (p *partition) needsReview() bool {
	return p.reranked != p.version && p.root.asked > 0 || p.eased && p.held.len > 0
}

// review applies changes that touch all queues to those that have demand, and
// returns how many visits it must pause for.
func (p *partition) review() (visited int) {
	if p.reranked != p.version {
		p.reranked = p.version
		visited = p.root.rerankAll()
	}
	visited += p.held.len
	for leaf := range p.held.all() {
		p.admitting.push(&leaf.admission)
	}
	p.eased = false
	return max(visited-freeVisits, 0)
}

// offer shows a node that gained room to the reservations, then wakes the
// requests that were parked for lack of such a node.
func (s *Scheduler) offer(n *Node) {
	p := n.partition
	if len(p.heirs) > 0 {
		s.serveHeirs(n)
	}
	n.fresh.leave()
	if r := n.reservedBy; r != nil {
		if p.calc.Fits(r.size, n.free()) {
			s.redeem(r, n)
		}
		return
	}
	if !n.open() {
		return
	}
	if r := p.firstReservationFor(n); r != nil {
		s.redeem(r, n)
		return
	}
	p.stirred, s.mayLend = true, true
	if p.wishes > 0 {
		n.wakeWishes()
	}
	p.wakeHomeless(n)
}

func (n *Node) wakeWishes() {
	clear(n.suitors)
	n.suitors = n.suitors[:0]
	for k := n.seats[onHost].place.waiting.front; k != nil && len(n.suitors) < maxSuitors; k = k.next {
		n.suitors = append(n.suitors, k.item)
	}
	for _, seat := range n.seats[:anywhere] {
		for w := range seat.place.waiting.all() {
			w.revive()
			w.request.wake()
		}
	}
}

func (p *partition) wakeHomeless(n *Node) {
	room := p.extent(n.capacity)
	for t := p.homeless.first(room); t != nil; {
		r := t.item
		if t = t.next(room); r.accepts(n) {
			r.wake()
		}
	}
}

// serve takes the request that is first in line within its queues' maximums.
// It grants a container, reserves a node, or parks what is in the way.
func (s *Scheduler) serve(now time.Time, r *request) {
	p, account := r.partition(), r.claim.account
	if account.overLimit() {
		account.park()
		return
	}
	if r.master && account.share.recallMasters() {
		return
	}
	n, retry := s.choose(now, r)
	if n != nil {
		s.grant(r.orLocalPeer(n), n)
		return
	}
	if retry.IsZero() && !r.mayReserve() {
		switch smaller := p.root.firstRequest(new(p.largestHole())); smaller {
		case nil:
			p.stirred = false
			return
		case r: // it is not for lack of room that no node will do
		default:
			s.serve(now, smaller)
			return
		}
	}
	if !retry.IsZero() {
		p.delayed.put(&r.turn, rank{tier: retry.UnixNano()}, extent{})
		r.lineUpGuest()
	} else if n = r.findReservable(); n != nil {
		r.reserve(now, n)
		r.settle()
	} else if r.relax {
		p.homeless.put(&r.turn, rank{}, r.turn.need)
	} else {
		p.homeless.put(&r.turn, rank{}, boundless) // its wishes wake it
	}
	r.claim.rerank()
}

// boundless is a need that no node meets, and a room that all needs fit.
var boundless = extent{2 * resource.Vast, 2 * resource.Vast, 16 * resource.Vast}

// choose returns the closest node with room that the request will settle for
// by now. Failing that, it returns when the request will settle for more, if ever.
func (s *Scheduler) choose(now time.Time, r *request) (n *Node, retry time.Time) {
	p := r.partition()
	want := rowOf(p.calc, &r.size, &nothing)
	if n = r.findWished(onHost, &want); n != nil {
		return n, time.Time{}
	}
	if len(r.wishes) > 0 && r.missed.IsZero() {
		r.missed = now
	}
	ripe := func(at level) bool {
		patience := s.patience(r, at)
		if patience == 0 || now.Sub(r.missed) >= patience {
			return true
		}
		if due := r.missed.Add(patience); retry.IsZero() || due.Before(retry) {
			retry = due
		}
		return false
	}
	if r.hopeful[inRack].len > 0 && ripe(inRack) {
		n = r.findWished(inRack, &want)
	}
	if n == nil && r.relax && ripe(anywhere) {
		n = p.all.find(&want, r)
	}
	return n, retry
}
