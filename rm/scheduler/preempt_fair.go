package scheduler

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// The Fair scheduler serves the applications that have long been well below their fair share, and
// the queues that have long been below their minimum, from applications that keep their own fair share.

// A fairPlan is a plan and its search for victims.
type fairPlan struct {
	*plan
	lenders  map[*queue][]*claim      // at and below each queue, the newest first
	hopeless map[resource.Vector]bool // sizes for which no node can be cleared
}

func (p *plan) planFair() {
	for n := range p.heirs {
		for _, h := range p.heirsOf(n) {
			p.freed[n] = p.freed[n].Minus(h.amount)
		}
	}
	if p.root.asked == 0 || float32(p.calc.Share(p.root.allocated(), p.total)) <= p.tree.Preemption.BusyFrom {
		return
	}
	var starved []*App
	for q := range p.root.queue.all() {
		if q.conf.Leaf && q.share.asked > 0 {
			q.share.recallMasters()
			starved = append(starved, p.starvedIn(q.share)...)
		}
	}
	if len(starved) == 0 {
		return
	}
	slices.SortFunc(starved, func(a, b *App) int {
		first, second := a.debt.total(), b.debt.total()
		return cmp.Or(slices.Compare(first[:], second[:]), cmp.Compare(a.arrival, b.arrival))
	})
	f := fairPlan{p, p.findLenders(), map[resource.Vector]bool{}}
	for _, a := range starved {
		f.collect(a)
	}
	if f.inVain() {
		f.pretend()
	}
}

// pretend spares the victims, but gives the heirs their titles whenever the kills would have come.
func (f fairPlan) pretend() {
	_, planned := f.starvedWas[&f.root.tally]
	if f.overdue(&f.root.tally, true, f.tree.Preemption.Grace) && planned {
		delete(f.starved, &f.root.tally)
		for _, e := range f.evictions {
			f.bequeath(f.now, e)
		}
	}
	f.evictions = nil
}

// inVain reports whether the room would only return to the one application that loses it: nobody
// else can ask for it, and it is too little for the masters' share to admit anyone. Stock kills regardless.
func (f fairPlan) inVain() bool {
	if len(f.evictions) == 0 {
		return false
	}
	loser, freed := f.evictions[0].victims[0].App, nothing
	for c := range f.chosen {
		if freed = freed.Plus(c.size); c.App != loser || c.Master {
			return false
		}
	}
	for q := range f.root.queue.all() {
		for a := range q.apps.all() {
			if a.stage == active && a != loser && a.claim.asked > 0 || a.stage == waiting && q.share.wouldAdmit(a, freed) {
				return false
			}
		}
	}
	return !loser.queue.share.overMaximum()
}

// starvedIn works out the debts to the leaf's applications, and returns those that may collect them.
func (p *plan) starvedIn(leaf *share) (starved []*App) {
	exposure := &leaf.conf.Exposure
	claims := slices.DeleteFunc(leaf.claimsInLine(waiting), func(c *claim) bool {
		return c.asked == 0 || c.app.debt != nil && p.now.Before(c.app.debt.nextCheck)
	})
	short := leaf.limits().guarantee.Minus(leaf.allocated()).Min(leaf.pending).Max(nothing)
	if !p.overdue(&leaf.tally, short != nothing, exposure.MinShareAfter) {
		short = nothing
	}
	contented := false // as in stock, those behind one that is not starved are not looked at
	for _, c := range claims {
		least := times(c.app.fairShare(), float64(exposure.Threshold)).Min(c.allocated().Plus(c.pending))
		overdue := p.overdue(&c.tally, leaf.compare(c.allocated(), least) < 0, exposure.FairShareAfter)
		if c.app.debt == nil {
			c.app.debt = &debt{}
		}
		if d := c.app.debt; !contented && overdue {
			d.fair = least.Minus(c.allocated()).Max(nothing)
			short, starved = short.Minus(d.fair).Max(nothing), append(starved, c.app)
		} else if !contented {
			d.fair, contented = nothing, true
		}
	}
	for i, c := range claims {
		d := c.app.debt
		if d.minimum = nothing; short == nothing {
			continue
		}
		if d.minimum = c.pending.Minus(d.fair).Max(nothing); leaf.compareFully(d.minimum, short) > 0 {
			// As in stock, an application that asks for more than its queue lacks is due the
			// difference, and not what the queue lacks. It can take all that others can spare.
			d.minimum, short = d.minimum.Minus(short).Max(nothing), nothing
		} else {
			short = short.Minus(d.minimum).Max(nothing)
		}
		if i == len(starved) {
			starved = append(starved, c.app)
		}
	}
	return starved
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

func (p *plan) findLenders() map[*queue][]*claim {
	var all []*claim
	for q := range p.root.queue.all() {
		for a := range q.apps.all() {
			if q.conf.Exposure.Yields && a.claim.containers > 0 && q.share.compare(a.claim.allocated(), a.fairShare()) > 0 {
				all = append(all, &a.claim)
			}
		}
	}
	slices.SortFunc(all, func(c, d *claim) int { return cmp.Compare(d.app.arrival, c.app.arrival) })
	lenders := map[*queue][]*claim{}
	for _, c := range all {
		for q := c.app.queue; q != nil; q = q.parent {
			lenders[q] = append(lenders[q], c)
		}
	}
	return lenders
}

// collect plans an eviction for each container that the application's debt pays for.
func (f fairPlan) collect(a *App) {
	owed := a.debt.total()[resource.Memory]
	requests := slices.DeleteFunc(slices.Collect(a.requests.all()), func(r *request) bool { return r.turn.line == &f.delayed })
	slices.SortStableFunc(requests, func(q, r *request) int { return q.rank().compare(r.rank()) })
	for _, r := range requests {
		count := min(int64(r.count), owed/max(r.size[resource.Memory], 1))
		for owed -= count * r.size[resource.Memory]; count > 0 && !f.hopeless[r.size]; count-- {
			victims := f.makeRoom(r, f.candidates(a), func(c *Container) bool { return f.spares(c) && !f.spareMaster(c, r) })
			if victims == nil {
				f.hopeless[r.size] = r.relax && !r.choosy && len(a.blacklist)+len(a.masterBlacklist) == 0
				break
			}
			n := victims[0].Node
			f.evict(eviction{victims, f.tree.Preemption.Grace, a})
			f.freed[n] = f.freed[n].Minus(sizeOf(victims)) // the remainder is the heir's too
		}
	}
}

func (f fairPlan) spares(c *Container) bool {
	leaf := c.claim.account.share
	return (!c.Master || leaf.conf.Exposure.YieldsMasters) && leaf.compare(f.holds(&c.claim.tally).Minus(c.size), c.App.fairShare()) >= 0
}

// spareMaster is true where the request fits the node as it is, and a task there has not had to go.
func (f fairPlan) spareMaster(c *Container, r *request) bool {
	if c.Master && f.calc.Fits(r.size, f.roomOn(c.Node)) {
		for task := range c.Node.newestTasks {
			if !f.chosen[task] {
				return true
			}
		}
	}
	return false
}

// candidates yields tasks and then masters. The nearest queues come first, since their room may also
// lift a maximum that they share with the application, and in each the newest applications.
func (f fairPlan) candidates(a *App) iter.Seq[*Container] {
	return func(yield func(*Container) bool) {
		for _, masters := range []bool{false, true} {
			for lender := range f.lendersNear(a) {
				for c := range f.expendable(lender) {
					if !f.spares(c) {
						break // nor is it worth looking through the application's others
					}
					if c.Master == masters && !yield(c) {
						return
					}
				}
			}
		}
	}
}

func (f fairPlan) lendersNear(a *App) iter.Seq[*claim] {
	spent := func(lender *claim) bool {
		for c := range f.expendable(lender) {
			return !f.spares(c)
		}
		return true
	}
	return func(yield func(*claim) bool) {
		var visited *queue
		for q := a.queue; q != nil; visited, q = q, q.parent {
			for len(f.lenders[q]) > 0 && spent(f.lenders[q][0]) {
				f.lenders[q] = f.lenders[q][1:]
			}
			for _, lender := range f.lenders[q] {
				if (visited == nil || !visited.contains(lender.app.queue)) && lender.app != a && !yield(lender) {
					return
				}
			}
		}
		if a.queue.conf.Exposure.Yields && a.claim.containers > 0 {
			yield(&a.claim)
		}
	}
}
