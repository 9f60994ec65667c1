package scheduler

import (
	"math"
	"slices"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// planFair serves the applications that have long been well below their fair share, and the queues
// that have long been below their minimum, from applications that keep their own fair share.
func (p *plan) planFair(needy []*share) {
	p.allowance = math.Inf(1)
	for q := range p.root.queue.all() {
		if s := q.shareIn(p.partition); q.conf.Leaf && q.conf.Exposure.Yields && s.containers > 0 {
			p.enlist(&donor{share: s, budget: s.allocated()})
		}
	}
	spares := func(c *Container) bool {
		return c.claim.account.share.compare(p.holds(&c.claim.tally).Minus(c.size), c.App.fairShare()) >= 0
	}
	for _, leaf := range needy {
		leaf.recallMasters()
		apps := leaf.appsInLine(waiting)
		for i, due := range p.dues(leaf, apps) {
			if due == nothing {
				continue
			}
			a := apps[i]
			goal := p.holds(&a.claim.tally).Plus(due)[resource.Memory]
			p.exercise(right{app: a, within: p.root.queue, spares: spares, owed: func(r *request) bool {
				return p.holds(&a.claim.tally).Plus(r.size)[resource.Memory] <= goal
			}})
		}
	}
	p.spareIfInVain()
}

// spareIfInVain drops the evictions for applications that wait for the masters' share,
// unless the room that the round frees raises it enough for one of them, or would go to another
// that is below its fair share. Stock kills regardless.
func (p *plan) spareIfInVain() {
	var freed resource.Vector
	for c := range p.chosen {
		freed = freed.Plus(c.size)
	}
	waits := func(e eviction) bool { return e.heir.app.stage == waiting }
	starts := func(e eviction) bool { return waits(e) && e.heir.app.queue.share.wouldAdmit(e.heir.app, freed) }
	next := p.root.firstRequest(new(p.total))
	deserved := next != nil && (next.master || next.claim.account.share.compare(next.claim.used, next.app.fairShare()) < 0)
	if !deserved && !slices.ContainsFunc(p.evictions, starts) {
		p.evictions = slices.DeleteFunc(p.evictions, waits)
	}
}

// dues is how much each of the leaf's applications may take from others.
func (p *plan) dues(leaf *share, apps []*App) []resource.Vector {
	exposure, dues := &leaf.conf.Exposure, make([]resource.Vector, len(apps))
	shortOfMinimum := leaf.limits().guarantee.Minus(leaf.used).Min(leaf.pending).Max(nothing)
	if !p.overdue(&leaf.tally, shortOfMinimum != nothing, exposure.MinShareAfter) {
		shortOfMinimum = nothing
	}
	for i, a := range apps {
		c := &a.claim
		least := p.calc.ScaleDown(a.fairShare(), exposure.Threshold).Min(c.used.Plus(c.pending))
		if p.overdue(&c.tally, leaf.compare(c.used, least) < 0, exposure.FairShareAfter) {
			dues[i] = least.Minus(c.used).Max(nothing)
			shortOfMinimum = shortOfMinimum.Minus(dues[i]).Max(nothing)
		}
	}
	for i := 0; i < len(apps) && shortOfMinimum != nothing; i++ {
		more := apps[i].claim.pending.Minus(dues[i]).Max(nothing)
		if leaf.compare(more, shortOfMinimum) > 0 {
			// As in stock, an application that asks for more than its queue lacks is due the
			// difference, and not what the queue lacks. It can take all that others can spare.
			more, shortOfMinimum = more.Minus(shortOfMinimum).Max(nothing), nothing
		} else {
			shortOfMinimum = shortOfMinimum.Minus(more).Max(nothing)
		}
		dues[i] = dues[i].Plus(more)
	}
	return dues
}

// overdue notes a shortfall, and reports whether it has lasted for the timeout.
func (p *plan) overdue(t *tally, short bool, timeout time.Duration) bool {
	if !short {
		return false
	}
	since, known := p.starvedWas[t]
	if !known {
		since = p.now
	}
	p.starved[t] = since
	return p.now.Sub(since) >= timeout
}

// serveHeirs grants the room that preemption has freed on a node to those that it was freed for.
// Under the Fair scheduler they need not be first in line.
func (s *Scheduler) serveHeirs(n *Node) {
	heirs := n.partition.heirs[n]
	delete(n.partition.heirs, n)
	for _, r := range heirs {
		if r.turn.line == nil || !n.open() { // it has been served or withdrawn since
			continue
		}
		if r.app.stage == active && r.accepts(n) && n.partition.calc.Fits(r.size, n.free().Min(r.claim.account.share.roomOnPath())) {
			s.grant(r, n)
		}
	}
}
