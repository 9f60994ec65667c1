package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// Preemption works in rounds. Each plans afresh which containers would have to
// go for the asks that are owed room, node by node, so that nothing is killed
// unless an ask then fits. A container gets a warning when a plan first names
// it, and is killed if every plan has named it throughout the grace period.

// preemption is what one round leaves to the next.
type preemption struct {
	next    time.Time
	warned  map[*Container]time.Time
	starved map[*tally]time.Time // since when a queue or an application has been below its due
}

// NextPreemption returns when [Scheduler.Preempt] next has work.
func (s *Scheduler) NextPreemption() (time.Time, bool) {
	last := &s.preemption
	asking := func(p *partition) bool { return p.root.asked > 0 }
	return last.next, s.tree.Preemption.Enabled && (slices.ContainsFunc(s.partitions, asking) || len(last.warned)+len(last.starved) > 0)
}

// Warned reports whether the last round of preemption named the container.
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
	for _, p := range s.partitions {
		plan, killed := newPlan(p, now, last.starved, s.preemption.starved), len(kill)
		plan.make()
		clear(p.heirs)
		for _, e := range plan.evictions {
			ripe := true
			for _, c := range e.victims {
				since, known := last.warned[c]
				if !known {
					since, warn = now, append(warn, c)
				}
				s.preemption.warned[c], ripe = since, ripe && known && now.Sub(since) >= rules.Grace
			}
			if ripe {
				kill = append(kill, e.victims...)
				if n := e.victims[0].Node; p.fair() {
					p.heirs[n] = append(p.heirs[n], e.heir)
				}
			}
		}
		if len(kill) > killed {
			plan.dropRivalReservations()
		}
	}
	return warn, kill
}

// A plan is one round's picture of the cluster after its evictions.
type plan struct {
	*partition
	now                 time.Time
	starved, starvedWas map[*tally]time.Time

	shift     map[*tally]resource.Vector // from what each holds now
	freed     map[*Node]resource.Vector  // and not yet given to an ask
	chosen    map[*Container]bool
	planned   map[*request]int
	evictions []eviction
	contested map[*share]bool // queues that hold or want more than is theirs for certain
	allowance float64         // the share of the partition that may still be taken

	donors  line[*donor]
	donorOf map[*share]*donor
}

// An eviction makes room for a request on one node.
type eviction struct {
	victims []*Container
	heir    *request
}

func newPlan(p *partition, now time.Time, starvedWas, starved map[*tally]time.Time) *plan {
	return &plan{
		partition: p, now: now, starvedWas: starvedWas, starved: starved,
		shift: map[*tally]resource.Vector{}, freed: map[*Node]resource.Vector{}, chosen: map[*Container]bool{}, planned: map[*request]int{},
		contested: map[*share]bool{}, donorOf: map[*share]*donor{},
	}
}

// make finds who is owed room under the scheduler's policy, and plans for each.
func (p *plan) make() {
	if p.root.asked == 0 || p.calc.Share(p.root.allocated(), p.total) <= p.tree.Preemption.BusyFrom {
		return
	}
	var needy []*share
	for q := range p.root.queue.all() {
		if s := q.shareIn(p.partition); q.conf.Leaf && s.asked > 0 {
			needy = append(needy, s)
		}
	}
	load := func(s *share) float64 { return p.calc.Share(s.allocated(), s.nominal().Max(resource.Of(1, 1))) }
	slices.SortStableFunc(needy, func(s, t *share) int { return cmp.Compare(load(s), load(t)) })
	if p.fair() {
		p.planFair(needy)
	} else {
		p.planCapacity(needy)
	}
}

// holds is what a queue, user or application would have under the plan.
func (p *plan) holds(t *tally) resource.Vector { return t.allocated().Plus(p.shift[t]) }

// claimOf is for an application that has a part in the plan's partition.
func (p *plan) claimOf(a *App) *claim { return a.findClaim(p.partition) }

func (p *plan) move(a *App, size resource.Vector, sign int64) {
	for t := &p.claimOf(a).tally; t != nil; t = t.up {
		p.shift[t] = p.shift[t].Plus(size.Times(sign))
	}
}

func (p *plan) compare(v, w resource.Vector) int { return p.calc.Compare(v, w, p.total) }

// A donor is a leaf that containers may be taken from.
type donor struct {
	turn   ticket[*donor]
	share  *share
	budget resource.Vector // no eviction starts once this much is taken
	apps   []*App          // the last in line first; nil until needed
	tasks  map[*App][]*Container
}

// enlist lines the donor up by how far it is over its due, for as long as it has a budget.
func (p *plan) enlist(d *donor) {
	d.turn.item, p.donorOf[d.share] = d, d
	if d.budget == nothing {
		d.turn.leave()
		return
	}
	excess := p.calc.Share(p.holds(&d.share.tally), d.share.nominal().Max(resource.Of(1, 1)))
	p.donors.put(&d.turn, rank{load: -excess}, extent{})
}

// appsInLine lists a leaf's applications from a stage on, in the order in which they are served.
func (s *share) appsInLine(from stage) []*App {
	apps := slices.DeleteFunc(slices.Collect(s.queue.apps.all()), func(a *App) bool { return a.stage < from || a.findClaim(s.partition) == nil })
	slices.SortFunc(apps, func(a, b *App) int { return a.findClaim(s.partition).rank().compare(b.findClaim(s.partition).rank()) })
	return apps
}

// containersOf lists an application's containers with guests, the least urgent and
// the newest first, which loses least work, and its master last.
func (d *donor) containersOf(a *App, chosen map[*Container]bool) []*Container {
	list, known := d.tasks[a]
	if !known {
		list = slices.DeleteFunc(slices.Collect(a.containers.all()), func(c *Container) bool { return c.Node.partition != d.share.partition })
		slices.Reverse(list)
		slices.SortStableFunc(list, func(b, c *Container) int { return cmp.Compare(c.expendability(), b.expendability()) })
	}
	for len(list) > 0 && chosen[list[0]] {
		list = list[1:]
	}
	d.tasks[a] = list
	return list
}

func (c *Container) expendability() int64 {
	if c.Master {
		return -1 << 32
	}
	if c.origin.borrowed {
		return 1<<32 + int64(c.Priority)
	}
	return int64(c.Priority)
}

// A right is an application's title to others' containers.
type right struct {
	app  *App
	owed func(*request) bool // whether it is still owed room; nil for as much as others spare
	// spares reports whether a container can go, on top of what the plan has taken.
	spares func(*Container) bool
	within *queue // where victims must be
}

// exercise plans evictions for the application's asks, for as long as it is owed room.
func (p *plan) exercise(title right) {
	a := title.app
	requests := slices.DeleteFunc(slices.Collect(a.requests.all()), func(r *request) bool { return r.partition() != p.partition })
	slices.SortStableFunc(requests, func(q, r *request) int { return q.rank().compare(r.rank()) })
	for _, r := range requests {
		for p.planned[r] < r.count && r.turn.line != &p.delayed && (title.owed == nil || title.owed(r)) && (title.within.conf.Leaf || p.mayGrow(a)) {
			n := p.roomLeftFor(r)
			if n == nil && p.allowance > 0 {
				n = p.evictFor(r, title)
			}
			if n == nil {
				break
			}
			p.freed[n] = p.freed[n].Minus(r.size)
			p.planned[r]++
			p.move(a, r.size, 1)
		}
	}
}

func (p *plan) mayGrow(a *App) bool {
	u := p.claimOf(a).account
	return !u.share.conf.Users.Limited || p.compare(p.holds(&u.tally), u.limit()) <= 0
}

// roomLeftFor returns the node of the last eviction, if that made room for this ask too.
// The Fair scheduler evicts for each container that is owed, and leaves the remainder to the line.
func (p *plan) roomLeftFor(r *request) *Node {
	if len(p.evictions) > 0 && !p.fair() {
		if n := p.evictions[len(p.evictions)-1].victims[0].Node; r.accepts(n) && p.calc.Fits(r.size, n.free().Plus(p.freed[n])) {
			return n
		}
	}
	return nil
}

// evictFor goes through the donors' containers until those of one node make
// room for the request, and returns that node. It turns to masters last.
func (p *plan) evictFor(r *request, title right) *Node {
	for s := r.claim.account.share; s != nil; s = s.parent {
		if !p.calc.Fits(r.size, s.limits().ceiling.Minus(p.holds(&s.tally)).Max(nothing)) && title.within.contains(s.queue) {
			title.within = s.queue // room from elsewhere would not lift this maximum
		}
	}
	gathered := map[*Node][]*Container{}
	for _, masters := range []bool{false, true} {
		for t := p.donors.head(); t != nil; t = t.next(extent{}) {
			if !title.within.contains(t.item.share.queue) {
				continue
			}
			if n := p.gather(t.item, masters, r, title, gathered); n != nil {
				return n
			}
		}
	}
	return nil
}

func (p *plan) gather(d *donor, masters bool, r *request, title right, gathered map[*Node][]*Container) *Node {
	if d.tasks == nil {
		d.apps, d.tasks = d.share.appsInLine(active), map[*App][]*Container{}
		slices.Reverse(d.apps)
	}
	for _, victim := range d.apps {
		if victim == r.app || masters && !p.yieldsMasters(d.share) {
			continue
		}
		for _, c := range d.containersOf(victim, p.chosen) {
			n := c.Node
			if p.allowance <= 0 {
				return nil
			}
			if c.Master != masters || p.chosen[c] || !n.eligible || !r.accepts(n) || !p.calc.Fits(r.size, n.capacity) {
				continue
			}
			if !title.spares(c) {
				break // nor is it worth looking through the application's others
			}
			if victims := append(slices.Clip(gathered[n]), c); p.affordable(victims, title) {
				if gathered[n] = victims; p.evictIfEnough(victims, r) {
					return n
				}
			}
		}
	}
	return nil
}

// yieldsMasters protects, under the Capacity scheduler, the masters that fit in the leaf's guarantee.
func (p *plan) yieldsMasters(leaf *share) bool {
	protected := p.calc.ScaleUp(leaf.limits().guarantee, float64(leaf.conf.MasterShare))
	return leaf.conf.Exposure.YieldsMasters && (p.fair() || p.compare(leaf.masters, protected) > 0)
}

func (p *plan) affordable(victims []*Container, title right) bool {
	ok := true
	for _, c := range victims {
		ok = ok && title.spares(c)
		p.move(c.App, c.size, -1)
	}
	for _, c := range victims {
		p.move(c.App, c.size, 1)
	}
	return ok
}

// evictIfEnough lets a round's first eviction exceed its allowance, or a large ask would never get one.
func (p *plan) evictIfEnough(victims []*Container, r *request) bool {
	const slack = 1e-9
	n, sum := victims[0].Node, nothing
	for _, c := range victims {
		sum = sum.Plus(c.size)
	}
	free, part := n.free().Plus(p.freed[n]), p.calc.Share(sum, p.total)
	if !p.calc.Fits(r.size, free.Plus(sum)) {
		return false
	}
	if part > p.allowance+slack && len(p.evictions) > 0 {
		p.allowance = 0
		return false
	}
	for _, c := range victims {
		p.chosen[c] = true
		p.move(c.App, c.size, -1)
		d := p.donorOf[c.claim.account.share]
		d.budget = d.budget.Minus(c.size).Max(nothing)
		p.enlist(d)
	}
	p.freed[n] = p.freed[n].Plus(sum)
	p.allowance -= part
	p.evictions = append(p.evictions, eviction{victims, r})
	return true
}

// dropRivalReservations keeps the freed room from going to a reservation of someone who is not owed it.
func (p *plan) dropRivalReservations() {
	for t := p.reserving.head(); t != nil; {
		r := t.item
		if t = t.next(boundless); p.planned[r] == 0 {
			r.dropReservations(0)
			r.settle()
			r.app.rerank()
		}
	}
}
