package scheduler

import (
	"slices"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// make finds who is owed room under the scheduler's policy, and plans for each.
func (p *plan) make() {
	rules := &p.tree.Preemption
	if p.root.asked == 0 || p.calc.Share(p.root.allocated(), p.total) <= rules.BusyFrom {
		return
	}
	var needy, holding []*share
	for q := range p.root.queue.all() {
		s := q.shareIn(p.partition)
		if q.conf.Leaf && s.asked > 0 {
			needy = append(needy, s)
		}
		if q.conf.Exposure.Yields && q.conf.Leaf && s.containers > 0 {
			holding = append(holding, s)
		}
	}
	load := func(s *share) rank { return rank{load: p.calc.Share(s.allocated(), s.nominal())} }
	slices.SortStableFunc(needy, func(s, t *share) int { return load(s).compare(load(t)) })
	if p.fair() {
		p.planFair(needy, holding)
		return
	}
	p.planBetweenQueues(needy, holding)
	for _, leaf := range needy {
		if leaf.conf.Exposure.YieldsWithin && load(leaf).load >= rules.WithinFrom {
			p.planWithin(leaf)
		}
	}
}

// yieldsMasters protects, under the Capacity scheduler, the masters that fit in the leaf's guarantee.
func (p *plan) yieldsMasters(leaf *share) bool {
	protected := p.calc.ScaleUp(leaf.limits().guarantee, float64(leaf.conf.MasterShare))
	return leaf.conf.Exposure.YieldsMasters && (p.fair() || p.compare(leaf.masters, protected) > 0)
}

// planBetweenQueues brings leaves up to their guarantee, from queues that keep their own.
func (p *plan) planBetweenQueues(needy, holding []*share) {
	rules := &p.tree.Preemption
	for _, leaf := range holding {
		if p.compare(leaf.allocated(), p.calc.ScaleDown(leaf.limits().guarantee, 1+rules.DeadZone)) > 0 {
			p.lineUp(&donor{share: leaf})
		}
	}
	var owed resource.Vector
	for _, leaf := range needy {
		owed = owed.Plus(leaf.limits().guarantee.Minus(leaf.allocated()).Max(nothing).Min(leaf.pending))
	}
	p.allowance = min(p.calc.Share(owed, p.total), rules.PerRound) * rules.Pace
	for _, leaf := range needy {
		title := right{
			within: p.root.queue,
			owed:   func() bool { return p.compare(p.holds(&leaf.tally), leaf.limits().guarantee) < 0 },
			spares: func(victim *App) bool {
				for q := victim.queue; !q.contains(leaf.queue); q = q.parent {
					if s := q.shareIn(p.partition); p.compare(p.holds(&s.tally), s.limits().guarantee) < 0 {
						return false
					}
				}
				return victim.queue != leaf.queue
			},
		}
		if !p.donors.empty() && title.owed() {
			for _, title.app = range leaf.appsInLine() {
				p.exercise(title)
			}
		}
	}
}

// planWithin takes from users who are over the user limit, and from applications that are behind in line.
func (p *plan) planWithin(leaf *share) {
	rules := &p.tree.Preemption
	p.donors = line[*donor]{}
	p.lineUp(&donor{share: leaf})
	p.allowance = min(p.calc.Share(leaf.limits().guarantee, p.total)*rules.WithinUpTo, rules.PerRound)
	for _, a := range leaf.appsInLine() {
		p.exercise(right{app: a, within: leaf.queue, owed: func() bool { return true }, spares: func(victim *App) bool {
			theirs, ours := p.claimOf(victim), p.claimOf(a)
			owner := theirs.account
			switch {
			case owner != ours.account && p.compare(p.holds(&owner.tally), owner.limit()) > 0:
				return !rules.PriorityFirst || victim.priority <= a.priority
			case leaf.conf.Order != queueconf.ByArrival:
				return owner == ours.account && p.compare(p.holds(&theirs.tally), p.holds(&ours.tally)) > 0
			}
			return victim.priority < a.priority && (owner == ours.account || rules.PriorityFirst)
		}})
	}
}

// planFair serves the queues that have long been below their minimum, and the
// applications that have long been well below their fair share, from
// applications that keep their own.
func (p *plan) planFair(needy, holding []*share) {
	for _, leaf := range holding {
		p.lineUp(&donor{share: leaf})
	}
	p.allowance = 1
	spares := func(victim *App) bool { return !p.below(victim.queue.share, &victim.claim.tally, victim.fairShare()) }
	for _, leaf := range needy {
		exposure := &leaf.conf.Exposure
		belowMinimum := func() bool { return p.below(leaf, &leaf.tally, leaf.limits().guarantee) }
		minimumIsDue := p.overdue(&leaf.tally, belowMinimum(), exposure.MinShareAfter)
		for _, a := range leaf.appsInLine() {
			due := p.calc.ScaleDown(a.fairShare(), exposure.Threshold)
			belowShare := func() bool { return p.below(leaf, &a.claim.tally, due) }
			if p.overdue(&a.claim.tally, a.claim.asked > 0 && belowShare(), exposure.FairShareAfter) {
				p.exercise(right{app: a, within: p.root.queue, owed: belowShare, spares: spares})
			}
			if minimumIsDue {
				p.exercise(right{app: a, within: p.root.queue, owed: belowMinimum, spares: func(victim *App) bool {
					return victim.queue != a.queue && spares(victim)
				}})
			}
		}
	}
}

// below compares by the leaf's policy.
func (p *plan) below(leaf *share, t *tally, due resource.Vector) bool {
	if leaf.conf.Order == queueconf.ByDominantShare {
		return p.compare(p.holds(t), due) < 0
	}
	return p.holds(t)[resource.Memory] < due[resource.Memory]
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

// fairShare is an equal part of the leaf's, or under fifo all of it for the oldest application.
func (a *App) fairShare() resource.Vector {
	leaf := a.queue.share
	switch {
	case leaf.conf.Order != queueconf.ByArrival:
		return leaf.partition.calc.ScaleDown(leaf.fairShare(instant), 1/float64(max(a.queue.gate.running, 1)))
	case a.queue.apps.front.item == a:
		return leaf.fairShare(instant)
	}
	return nothing
}
