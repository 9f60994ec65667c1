package scheduler

import (
	"cmp"
	"slices"
	"time"
	"unicode/utf16"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// The Capacity scheduler takes a part of what queues hold beyond their ideal. It does not say for
// whom: the room goes to whoever is then first in line.

func (p *plan) planCapacity() {
	rules := &p.tree.Preemption
	if p.lastRoom != nil && len(p.all.nodes) == 1 { // there is no node to choose, and stock reserves none
		p.lastRoom.cancelReservation()
	}
	v := p.survey()
	if rules.ByPriority.Enabled {
		p.clearNodesByPriority()
	}
	if rules.ClearsNodes && !p.reserving.empty() {
		v.clearNodes()
	}
	v.takeExcess(aim{reserved: rules.CountsReserved}, rules.Grace)
	if rules.Balances {
		v.takeExcess(aim{surplus: true}, rules.BalanceGrace)
	}
	v.planWithinQueues()
}

// takeExcess spends each leaf's budget.
func (v *idealPlan) takeExcess(to aim, grace time.Duration) {
	v.divide(to)
	for _, e := range v.evictions {
		for _, c := range e.victims {
			v.deduct(&v.leaves[c.claim.account.share].budget, c)
		}
	}
	for _, leaf := range v.donors() {
		v.takeFrom(leaf, &levy{v.plan, leaf.budget, grace, v.tree.Preemption.Cautious})
	}
}

// deduct allows for a container that the round has chosen already. As in stock, it never uses a budget up.
func (p *plan) deduct(budget *resource.Vector, c *Container) {
	if p.compare(*budget, c.size) > 0 {
		*budget = budget.Minus(c.size)
	}
}

// donors lists the leaves with a budget in the order in which they use up the round's allowance.
func (v *idealPlan) donors() (donors []*portion) {
	for _, leaf := range v.leaves {
		if v.compare(leaf.budget, nothing) > 0 {
			donors = append(donors, leaf)
		}
	}
	if len(donors) > 1 {
		place := map[*queue]int{}
		for i, q := range v.root.queue.leavesAsHashed() {
			place[q] = i
		}
		slices.SortFunc(donors, func(a, b *portion) int { return place[a.queue] - place[b.queue] })
	}
	return donors
}

// leavesAsHashed is in the order of a Java hash set of their paths. It is arbitrary, but the same
// in every run of stock, and decides who loses first.
func (q *queue) leavesAsHashed() (leaves []*queue) {
	if q.conf.Leaf {
		return []*queue{q}
	}
	for _, child := range q.children {
		leaves = append(leaves, child.leavesAsHashed()...)
	}
	size := uint32(16)
	for len(leaves) > int(size/4*3) {
		size *= 2
	}
	buckets := make(map[*queue]uint32, len(leaves))
	for _, leaf := range leaves {
		var hash uint32
		for _, unit := range utf16.Encode([]rune(leaf.conf.Path)) {
			hash = 31*hash + uint32(unit)
		}
		buckets[leaf] = (hash ^ hash>>16) % size
	}
	slices.SortStableFunc(leaves, func(a, b *queue) int { return cmp.Compare(buckets[a], buckets[b]) })
	return leaves
}

// takeFrom takes guests, then the tasks of the applications that are last in line, and then the
// masters that do not fit in the leaf's guarantee.
func (v *idealPlan) takeFrom(leaf *portion, l *levy) {
	claims := leaf.claimsInLine(idle)
	slices.Reverse(claims)
	for _, owner := range claims {
		if v.label == "" {
			break
		}
		for c := range v.expendable(owner) {
			if c.origin.borrowed {
				l.take(c)
			}
		}
	}
	var masters []*Container
	for _, owner := range claims {
		for c := range v.expendable(owner) {
			if l.paid() {
				return
			}
			if c.Master {
				masters = append(masters, c)
			} else {
				l.take(c)
			}
		}
	}
	held, protected := sizeOf(masters), times(leaf.limits().guarantee, float64(leaf.conf.MasterShare))
	for _, c := range masters {
		if v.compare(held, protected) > 0 && l.take(c) {
			held = held.Minus(c.size)
		}
	}
}

// A levy is an amount to be raised from containers.
type levy struct {
	*plan
	due      resource.Vector
	grace    time.Duration
	cautious bool // it is paid once any one kind is
}

func (l *levy) paid() bool {
	due := l.due[:l.calc.Kinds()]
	return slices.Max(due) <= 0 || l.cautious && slices.Min(due) <= 0
}

// take evicts the container if that pays some of what is due, and the round's allowance covers it.
func (l *levy) take(c *Container) bool {
	left := l.due.Minus(c.size)
	if l.paid() || !l.calc.Fits(c.size, l.allowance) || l.compare(left.Max(nothing), l.due.Max(nothing)) >= 0 {
		return false
	}
	l.due = left
	l.evict(eviction{victims: []*Container{c}, grace: l.grace})
	return true
}
