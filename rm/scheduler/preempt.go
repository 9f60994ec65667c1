package scheduler

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// Preemption works in rounds. Each plans afresh which containers would have to go. A container gets
// a warning when a plan first names it, and is killed if a plan names it after the grace period.

// preemption is what one round leaves to the next.
type preemption struct {
	next    time.Time
	warned  map[*Container]time.Time
	starved map[*tally]time.Time // since when a queue or an application has been below its due
}

// NextPreemption returns when [Scheduler.Preempt] next has work.
func (s *Scheduler) NextPreemption() (time.Time, bool) {
	last := &s.preemption
	busy := func(p *partition) bool { return p.root.asked+len(p.heirs) > 0 }
	return last.next, s.tree.Preemption.Enabled && (slices.ContainsFunc(s.partitions, busy) || len(last.warned)+len(last.starved) > 0)
}

// HastenPreemption makes the next round due at once.
func (s *Scheduler) HastenPreemption() { s.preemption.next = time.Time{} }

// Warned reports whether preemption still means to take the container.
func (s *Scheduler) Warned(c *Container) bool {
	_, warned := s.preemption.warned[c]
	return warned
}

// Preempt runs a round if one is due. The caller tells the masters of the
// containers to warn, and releases those to kill before it schedules again.
func (s *Scheduler) Preempt(now time.Time) (warn, kill []*Container) {
	granting := func(p *partition) bool { return p.busy() && p.all.anyOpen() }
	if next, ok := s.NextPreemption(); !ok || now.Before(next) || slices.ContainsFunc(s.partitions, granting) {
		return nil, nil
	}
	last, rules := s.preemption, &s.tree.Preemption
	s.preemption = preemption{now.Add(rules.Interval), map[*Container]time.Time{}, map[*tally]time.Time{}}
	for c, since := range last.warned {
		// Capacity's plans vary as containers come and go, so a warning outlasts some that omit it.
		if !s.partition.fair() && !c.released() && now.Sub(since) < 2*rules.Grace {
			s.preemption.warned[c] = since
		}
	}
	r := &round{now: now, starvedWas: last.starved, starved: s.preemption.starved}
	for _, p := range s.partitions {
		r.allowance = r.allowance.Plus(p.total)
	}
	r.allowance = times(r.allowance, float64(rules.PerRound))
	for _, p := range s.partitions {
		plan, killed := r.plan(p), len(kill)
		for _, e := range plan.evictions {
			ripe := true
			for _, c := range e.victims {
				since, known := last.warned[c]
				if !known {
					since, warn = now, append(warn, c)
				}
				s.preemption.warned[c], ripe = since, ripe && known && now.Sub(since) >= e.grace
			}
			if ripe {
				kill = append(kill, e.victims...)
				p.bequeath(now, e)
			}
		}
		if len(kill) > killed {
			plan.dropRivalReservations()
		}
	}
	slices.SortStableFunc(kill, mastersLast)
	return warn, kill
}

// A round is what the plans of all partitions share.
type round struct {
	now                 time.Time
	starved, starvedWas map[*tally]time.Time
	allowance           resource.Vector // what the Capacity scheduler may still take
}

// A plan is one round's picture of a partition after its evictions.
type plan struct {
	*partition
	*round

	evictions []eviction
	chosen    map[*Container]bool
	shift     map[*tally]resource.Vector // from what each holds now
	freed     map[*Node]resource.Vector  // less what has been promised there
	lineUps   map[*App][]*Container
	searched  int // nodes, for reservations to move to
}

// An eviction is containers that go together or not at all.
type eviction struct {
	victims []*Container
	grace   time.Duration
	heir    *App // under the Fair scheduler
}

func (r *round) plan(of *partition) *plan {
	p := &plan{
		partition: of, round: r, chosen: map[*Container]bool{},
		shift: map[*tally]resource.Vector{}, freed: map[*Node]resource.Vector{}, lineUps: map[*App][]*Container{},
	}
	if p.fair() {
		p.planFair()
	} else if p.root.asked > 0 {
		p.planCapacity()
	}
	return p
}

// holds is what a queue, user or application would have under the plan.
func (p *plan) holds(t *tally) resource.Vector { return t.allocated().Plus(p.shift[t]) }

func (p *plan) move(c *claim, size resource.Vector, sign int64) {
	for t := &c.tally; t != nil; t = t.up {
		p.shift[t] = p.shift[t].Plus(size.Times(sign))
	}
}

func (p *plan) compare(v, w resource.Vector) int { return p.calc.Compare(v, w, p.total) }

func (p *plan) evict(e eviction) {
	for _, c := range e.victims {
		p.chosen[c], p.allowance = true, p.allowance.Minus(c.size)
		p.move(c.claim, c.size, -1)
	}
	p.evictions = append(p.evictions, e)
}

// times multiplies every kind, counted or not, and drops the fractions.
func times(v resource.Vector, factor float64) resource.Vector {
	for i, amount := range v {
		v[i] = int64(float64(amount) * factor)
	}
	return v
}

func sizeOf(containers []*Container) (sum resource.Vector) {
	for _, c := range containers {
		sum = sum.Plus(c.size)
	}
	return sum
}

// claimsInLine lists a leaf's claims from a stage on, in the order in which they are served.
func (s *share) claimsInLine(from stage) (claims []*claim) {
	for a := range s.queue.apps.all() {
		if c := a.findClaim(s.partition); c != nil && a.stage >= from {
			claims = append(claims, c)
		}
	}
	slices.SortFunc(claims, func(c, d *claim) int { return c.rank().compare(d.rank()) })
	return claims
}

// expendable yields the claim's containers that are not chosen yet: the least
// urgent and the newest first, which loses least work, and its master last.
func (p *plan) expendable(of *claim) iter.Seq[*Container] {
	list, known := p.lineUps[of.app]
	if !known {
		list = slices.DeleteFunc(slices.Collect(of.app.containers.all()), func(c *Container) bool { return c.claim != of })
		slices.Reverse(list)
		slices.SortStableFunc(list, func(b, c *Container) int {
			return cmp.Or(mastersLast(b, c), cmp.Compare(c.Priority, b.Priority), cmp.Compare(c.RequestID, b.RequestID))
		})
	}
	for len(list) > 0 && p.chosen[list[0]] {
		list = list[1:]
	}
	p.lineUps[of.app] = list
	return func(yield func(*Container) bool) {
		for _, c := range list {
			if !p.chosen[c] && !yield(c) {
				return
			}
		}
	}
}

func mastersLast(b, c *Container) int {
	switch {
	case b.Master == c.Master:
		return 0
	case b.Master:
		return 1
	}
	return -1
}

// roomOn is what the node would have free under the plan, and has not promised.
func (p *plan) roomOn(n *Node) resource.Vector { return n.free().Plus(p.freed[n]).Max(nothing) }

// makeRoom goes through the candidates until those of one node make room for the request, and
// returns them. spares reports whether a container can go, on top of what the plan has taken.
func (p *plan) makeRoom(r *request, candidates iter.Seq[*Container], spares func(*Container) bool) []*Container {
	gathered := map[*Node][]*Container{}
	for c := range candidates {
		n := c.Node
		if p.chosen[c] || !n.eligible || !r.accepts(n) || !p.calc.Fits(r.size, n.capacity) || !p.sparesBeside(gathered[n], c, spares) {
			continue
		}
		if gathered[n] = append(gathered[n], c); p.calc.Fits(r.size, p.roomOn(n).Plus(sizeOf(gathered[n]))) {
			return gathered[n]
		}
	}
	return nil
}

func (p *plan) sparesBeside(others []*Container, c *Container, spares func(*Container) bool) bool {
	for _, other := range others {
		p.move(other.claim, other.size, -1)
	}
	ok := spares(c)
	for _, other := range others {
		p.move(other.claim, other.size, 1)
	}
	return ok
}

// dropRivalReservations keeps the freed room from going to a reservation of those who lose it.
func (p *plan) dropRivalReservations() {
	for t := p.reserving.head(); t != nil; {
		r := t.item
		loser := &r.claim.account.share.tally
		if p.fair() {
			loser = &r.claim.tally
		}
		if t = t.next(boundless); p.shift[loser][resource.Memory] < 0 {
			r.dropReservations(0)
			r.settle()
			r.app.rerank()
		}
	}
}
