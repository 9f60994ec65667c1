package scheduler

import (
	"cmp"
	"slices"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// The Capacity scheduler works out what each queue, and then each application,
// would ideally hold. A round takes a part of what they hold beyond that.

func (p *plan) planCapacity(needy []*share) {
	p.allowance = p.tree.Preemption.PerRound
	root := p.survey(p.root)
	root.ideal = p.total
	p.apportion(root)
	for _, leaf := range needy {
		if !p.donors.empty() {
			p.planBetweenQueues(leaf)
		}
	}
	for _, leaf := range needy {
		if leaf.conf.Exposure.YieldsWithin && p.contested[leaf] && leaf.utilization(leaf.allocated()).load >= p.tree.Preemption.WithinFrom {
			p.planWithin(leaf)
		}
	}
}

// A portion is a queue's part in the ideal division.
type portion struct {
	*share
	turn     ticket[*portion]
	children []*portion

	held, wanted resource.Vector // wanted is on top, and within the user limits
	kept, spare  resource.Vector // what it holds beyond its guarantee, exempt from preemption and not
	ideal        resource.Vector
}

// survey follows stock in letting one kind of an amount be negative where another dominates.
func (p *plan) survey(s *share) *portion {
	own := &portion{share: s, held: s.allocated()}
	own.turn.item = own
	extra := p.surplus(own.held, s.limits().guarantee)
	if s.conf.Exposure.Yields && s.conf.Leaf {
		own.spare = extra
	}
	if s.conf.Leaf && s.asked > 0 {
		own.wanted = s.wanted()
	}
	for child := range s.below() {
		if child.asked+child.containers > 0 {
			part := p.survey(child)
			own.children, own.wanted, own.spare = append(own.children, part), own.wanted.Plus(part.wanted), own.spare.Plus(part.spare)
		}
	}
	own.kept, own.spare = p.surplus(extra, own.spare), p.calc.Smaller(own.spare, extra, p.total)
	return own
}

// wanted is what a leaf's active applications ask for, within their users' limits.
func (s *share) wanted() (sum resource.Vector) {
	room := map[*account]resource.Vector{}
	for a := range s.queue.apps.all() {
		if c := a.findClaim(s.partition); c != nil && c.asked > 0 && a.stage == active {
			u := c.account
			if _, known := room[u]; !known {
				room[u] = u.limit().Minus(u.allocated()).Max(nothing)
			}
			part := room[u].Min(c.pending)
			sum, room[u] = sum.Plus(part), room[u].Minus(part)
		}
	}
	return sum
}

// surplus is what v has beyond w, or nothing unless the calculator finds it the larger.
func (p *plan) surplus(v, w resource.Vector) resource.Vector {
	if p.compare(v, w) <= 0 {
		return nothing
	}
	return p.counted(v.Minus(w))
}

// counted drops the kinds that the calculator ignores.
func (p *plan) counted(v resource.Vector) resource.Vector {
	clear(v[p.calc.Kinds():])
	return v
}

// apportion divides the queue's ideal among those below, and enlists the leaves that hold too much.
func (p *plan) apportion(parent *portion) {
	left := p.fill(parent, parent.ideal, true)
	p.fill(parent, left, false)
	whole, rules := parent.ideal.Max(nothing), &p.tree.Preemption
	var excess resource.Vector
	for _, q := range parent.children {
		if p.calc.Compare(q.held, q.ideal, whole) > 0 {
			excess = excess.Plus(q.held.Minus(q.ideal))
		}
	}
	pace, allowed := rules.Pace, p.calc.ScaleDown(p.total, rules.PerRound)
	if p.calc.Compare(excess, allowed, whole) > 0 {
		pace *= p.calc.Share(allowed, whole) / max(p.calc.Share(excess, whole), 1.0/resource.Vast)
	}
	for _, q := range parent.children {
		guarantee := q.limits().guarantee
		least := p.calc.Larger(p.calc.Smaller(q.held.Plus(q.wanted), guarantee, whole), q.ideal, whole)
		switch {
		case !q.conf.Leaf:
			p.apportion(q)
		case !q.conf.Exposure.Yields, p.calc.Compare(q.held, least, whole) <= 0:
		case p.compare(q.held, p.calc.ScaleDown(guarantee, 1+rules.DeadZone)) > 0:
			p.enlist(&donor{share: q.share, budget: p.counted(p.calc.ScaleUp(q.held.Minus(least).Max(nothing), pace))})
		}
	}
}

// fill lets the children that have a guarantee, or those that have none, keep what is theirs, and
// hands the rest of the room to the neediest, piece by piece. It returns what nobody takes.
func (p *plan) fill(parent *portion, room resource.Vector, guaranteed bool) resource.Vector {
	var hungry line[*portion]
	var weights float64
	whole := parent.ideal.Max(nothing)
	weight := func(q *portion) float64 { return p.calc.Share(q.limits().userBase, p.total) }
	for _, q := range parent.children {
		guarantee := q.limits().guarantee
		if (p.compare(guarantee, nothing) > 0) != guaranteed {
			continue
		}
		if q.ideal = q.held; p.calc.Compare(q.held, guarantee, whole) > 0 {
			q.ideal = q.held.Min(guarantee).Plus(q.kept)
		}
		if room = room.Minus(q.ideal); p.calc.Compare(q.ideal, q.held.Plus(q.wanted), whole) < 0 {
			hungry.put(&q.turn, q.utilizationOf(q.ideal, whole), extent{})
			weights, p.contested[q.share] = weights+weight(q), true
		}
	}
	for room = p.counted(room.Max(nothing)); !hungry.empty() && room != nothing; {
		q := hungry.head().item
		taken := p.accept(q, p.calc.ScaleUp(room, weight(q)/weights).Min(room), whole)
		if q.ideal, room = q.ideal.Plus(taken), room.Minus(taken); taken == nothing {
			weights = max(weights-weight(q), 1.0/resource.Vast)
			q.turn.leave()
		} else {
			hungry.put(&q.turn, q.utilizationOf(q.ideal, whole), extent{})
		}
	}
	return room
}

// accept is the part of an offer that the queue can use. No leaf is helped beyond its guarantee.
func (p *plan) accept(q *portion, offer, whole resource.Vector) resource.Vector {
	calc, l := p.calc, q.limits()
	taken := calc.Smaller(offer, q.held.Plus(q.wanted).Minus(q.ideal), whole).Min(l.maximum.Minus(q.ideal).Max(nothing))
	if q.conf.Leaf {
		taken = calc.Smaller(taken, calc.Larger(q.held, l.guarantee, whole).Minus(q.ideal), whole)
	}
	return p.counted(taken.Max(nothing).Min(offer))
}

// planBetweenQueues takes for the leaf from the donors that would then be behind it in line.
// Stock takes from them regardless, though the room would only return to them.
func (p *plan) planBetweenQueues(leaf *share) {
	title := right{within: p.root.queue, spares: func(c *Container) bool {
		from, to := c.claim.account.share, leaf
		if from == to || p.compare(p.holds(&from.tally), from.limits().guarantee) <= 0 {
			return false
		}
		for !from.parent.queue.contains(to.queue) {
			from = from.parent
		}
		for to.parent != from.parent {
			to = to.parent
		}
		return to.utilization(p.holds(&to.tally)).before(from.utilization(p.holds(&from.tally).Minus(c.size)))
	}}
	for _, title.app = range leaf.appsInLine(active) {
		p.exercise(title)
	}
}

// A stake is an application's part in the ideal division of its leaf.
type stake struct {
	*claim
	short, spare resource.Vector
}

// planWithin takes from users who are over the user limit, and from applications that are behind in line.
func (p *plan) planWithin(leaf *share) {
	rules := &p.tree.Preemption
	taken := p.surplus(leaf.allocated(), p.holds(&leaf.tally))
	budget := p.surplus(p.calc.ScaleDown(leaf.limits().guarantee, rules.WithinUpTo), taken).Max(nothing)
	limit := leaf.limitAmongAll()
	stakes := p.stakes(leaf, limit)
	d := &donor{share: leaf, budget: budget, tasks: map[*App][]*Container{}}
	spare := map[*claim]resource.Vector{} // the least that each keeps
	for _, own := range slices.Backward(stakes) {
		if own.spare != nothing {
			d.apps, spare[own.claim] = append(d.apps, own.app), p.holds(&own.tally).Minus(own.spare)
		}
	}
	p.donors = line[*donor]{}
	p.enlist(d)
	for _, own := range stakes {
		ideal := p.holds(&own.tally).Plus(own.short)
		p.exercise(right{
			app: own.app, within: leaf.queue,
			owed: func(*request) bool { return p.compare(p.holds(&own.tally), ideal) < 0 },
			spares: func(c *Container) bool {
				owner := c.claim.account
				switch {
				case c.Master || p.compare(p.holds(&c.claim.tally), spare[c.claim]) <= 0:
					return false
				case p.wouldReturn(c, own.claim):
					return false
				case owner == own.account && c.App.priority >= own.app.priority:
					return false
				}
				return rules.PriorityFirst || p.compare(p.holds(&owner.tally).Minus(c.size), owner.weighted(limit)) > 0
			},
		})
	}
}

// wouldReturn reports whether the container's room would miss the heir, and go back to its application.
func (p *plan) wouldReturn(c *Container, heir *claim) bool {
	owner := c.claim.account
	if owner != heir.account && !p.mayGrowWithout(c, heir.account) {
		return true
	}
	return c.claim.asked > 0 && p.compare(p.holds(&owner.tally).Minus(c.size), owner.limit()) <= 0 &&
		c.claim.rankWith(p.holds(&c.claim.tally).Minus(c.size)).before(heir.rankWith(p.holds(&heir.tally)))
}

// mayGrowWithout reports whether the user would be within the limit once another user's container is gone.
// The limit follows what they use, so the kill lowers it, and so does the end of their reservations.
func (p *plan) mayGrowWithout(c *Container, u *account) bool {
	all, owner, held := u.share.users, c.claim.account, p.holds(&u.tally)
	all.suppose(owner, p.holds(&owner.tally).Minus(c.size))
	all.suppose(u, held)
	return !u.share.conf.Users.Limited || p.compare(held, u.limitAmong(&all)) <= 0
}

// stakes hands the leaf's tasks' room out afresh to its applications in turn, within the user limit.
func (p *plan) stakes(leaf *share, limit resource.Vector) []stake {
	apps, rules := leaf.appsInLine(active), &p.tree.Preemption
	if rules.PriorityFirst || leaf.conf.Order == queueconf.ByArrival {
		slices.SortFunc(apps, func(a, b *App) int { return a.arrivalRank().compare(b.arrivalRank()) })
	} else {
		tasks := func(a *App) float64 {
			u := p.claimOf(a).account
			return p.calc.Share(u.allocated().Minus(u.masters), p.total)
		}
		slices.SortStableFunc(apps, func(a, b *App) int { return cmp.Compare(tasks(a), tasks(b)) })
	}
	room, given := p.surplus(p.holds(&leaf.tally), leaf.masters), map[*account]resource.Vector{}
	stakes := make([]stake, len(apps))
	for i, a := range apps {
		c := p.claimOf(a)
		u, tasks := c.account, p.holds(&c.tally)
		if c == a.home && len(a.masterAsks) > 0 && c.containers > 0 {
			tasks = tasks.Minus(a.masterSize)
		}
		ideal := p.calc.Smaller(p.calc.Smaller(tasks.Plus(c.pending), p.surplus(u.weighted(limit), u.masters.Plus(given[u])), p.total), room, p.total)
		room, given[u] = p.surplus(room, ideal), given[u].Plus(ideal)
		stakes[i] = stake{claim: c, short: p.surplus(ideal, tasks), spare: p.surplus(tasks, ideal)}
		if !rules.PriorityFirst {
			stakes[i].spare = p.surplus(stakes[i].spare, p.smallest)
		}
	}
	return stakes
}
