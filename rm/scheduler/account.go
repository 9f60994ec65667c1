package scheduler

import (
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// An account is a user's part in a leaf's share.
type account struct {
	turn   ticket[*account] // in the leaf's line, or among those parked at the user limit
	claims line[*claim]
	share  *share
	name   string
	weight float64
	apps   int
	gated  int   // of those, in the default partition
	asking int   // claims that make the user count as active
	lapsed bool  // but it does not
	ratio  int64 // dominant share of the partition, in ratioUnits
	tally

	masters        resource.Vector
	waiting        line[*App] // for the masters' share
	newest         *App       // to have begun an attempt
	wait           ticket[*account]
	refusalsBefore uint64 // its share's, when it came to be so
	onlyWaiting    bool   // it has such applications, and no others
}

// ratioUnit makes shares whole numbers, whose sums don't drift. Each has stock's single precision.
const ratioUnit = 1 << 44

// users is what a leaf's user limit is computed from.
type users struct {
	byName map[string]*account
	parked line[*account] // at the limit, nearest first

	active       int
	onlyWaiting  int
	activeWeight float64
	activeUsed   resource.Vector
	ratios       int64
}

func (s *share) account(user string) *account {
	u := s.users.byName[user]
	if u == nil {
		u = &account{share: s, name: user, weight: s.conf.Users.Weight(user)}
		u.turn.item, u.wait.item, u.up = u, u, &s.tally
		s.users.byName[user] = u
	}
	return u
}

// charged follows a change of the account's use.
func (u *account) charged(size *resource.Vector, sign int) {
	if u.active() {
		addTimes(&u.share.users.activeUsed, size, sign)
	}
	if u.share.conf.Users.Limited {
		u.updateRatio()
	}
}

func (u *account) updateRatio() {
	ratio := u.share.partition.ratioOf(&u.used)
	u.share.users.ratios += ratio - u.ratio
	u.ratio = ratio
}

func (p *partition) ratioOf(used *resource.Vector) int64 {
	return int64(float32(min(p.calc.Share(*used, p.total), 1<<10)) * ratioUnit)
}

func (u *account) active() bool { return u.asking > 0 && !u.lapsed }

// countAsking follows a claim that starts or stops asking.
func (u *account) countAsking(asking bool) {
	was := u.active()
	if asking {
		u.asking++
	} else if u.asking--; u.asking == 0 {
		u.lapsed = false
	}
	u.recount(was)
}

// lapseIfOnlyGated follows the end of an attempt. Stock forgets a user who is left with only
// applications behind a gate, and does not count them again until they have stopped asking.
func (u *account) lapseIfOnlyGated() {
	if u.active() && u.share.conf.Users.Limited && u.masters == nothing && u.waiting.empty() {
		u.lapsed = true
		u.recount(true)
		u.share.rerankPath()
	}
}

func (u *account) recount(wasActive bool) {
	if u.active() == wasActive {
		return
	}
	all, sign := &u.share.users, 1
	if wasActive {
		sign = -1
		u.share.retryMastersSoon() // fewer active users get a larger part each
	}
	all.active += sign
	all.activeWeight += float64(sign) * u.weight
	addTimes(&all.activeUsed, &u.used, sign)
}

func (u *account) rerank() {
	switch leaf := u.share; {
	case u.claims.empty():
		u.turn.leave()
	case u.turn.line == &leaf.users.parked:
		leaf.users.parked.put(&u.turn, u.parkedRank(), extent{})
	default:
		leaf.accounts.put(&u.turn, u.claims.head().rank, u.claims.least())
	}
}

// parkedRank follows the calculator, for which the other shares break a tie of the dominant one.
func (u *account) parkedRank() rank {
	p := u.share.partition
	shares := p.calc.Shares(u.used, p.total)
	return rank{tier: int64(min(float64(u.ratio)/max(u.weight, 1e-9), resource.Vast)), load: shares[1], tie: int64(shares[2] * ratioUnit)}
}

func (u *account) park() {
	u.share.users.parked.put(&u.turn, u.parkedRank(), extent{})
	u.share.rerankPath()
}

func (u *account) unpark() {
	u.turn.leave()
	u.rerank()
}

// wakeUsers returns to the line the users whom the limit no longer holds.
func (s *share) wakeUsers() {
	for t := s.users.parked.head(); t != nil && !t.item.overLimit(); t = s.users.parked.head() {
		t.item.unpark()
	}
}

// overLimit reports whether the user must wait. As in stock, a user who is
// exactly at the limit may take one more container.
func (u *account) overLimit() bool {
	p, rules := u.share.partition, &u.share.conf.Users
	if !rules.Limited {
		return false
	}
	if rules.MinimumPercent >= 100 && u.weight >= 1 && p.calc.Compare(u.used, u.share.limits().userCeiling, p.total) <= 0 {
		return false // by default only the ceiling can bind
	}
	return p.calc.Compare(u.used, u.limit(), p.total) > 0
}

// limit is the Capacity scheduler's user limit: an equal part of what the
// active users hold, or the minimum percent of the queue if that is more, up to
// the factor times the queue's guarantee.
func (u *account) limit() resource.Vector {
	leaf, all := u.share, &u.share.users
	equalPart := leaf.limits().userCeiling
	if p := leaf.partition; all.active > 0 && all.activeWeight > 0 {
		equalPart = p.calc.ScaleUp(all.activeUsed.Plus(p.smallest), 1/all.activeWeight)
	}
	return u.weighted(leaf.boundUserLimit(equalPart, leaf.currentSize()))
}

// limitAmongAll is the user limit before weights, with idle users counted too. Preemption goes by it.
func (s *share) limitAmongAll() resource.Vector {
	var weights float64
	for _, u := range s.users.byName {
		weights += u.weight
	}
	current := s.currentSize()
	return s.boundUserLimit(s.partition.calc.ScaleUp(current, 1/max(weights, 1e-9)), current)
}

// currentSize is the leaf's guarantee, or a container more than its users hold once they hold that.
func (s *share) currentSize() resource.Vector {
	p, base := s.partition, s.limits().userBase
	consumed := p.scaleAsStock(p.total, float32(s.users.ratios)/ratioUnit)
	if p.calc.Compare(consumed, base, p.total) >= 0 {
		return consumed.Plus(p.smallest)
	}
	return base
}

func (s *share) boundUserLimit(equalPart, current resource.Vector) resource.Vector {
	p := s.partition
	limit := p.calc.Larger(equalPart, p.calc.ScaleUp(current, s.conf.Users.MinimumPercent/100), p.total)
	return p.calc.RoundUp(p.calc.Smaller(limit, s.limits().userCeiling, p.total), p.smallest)
}

func (u *account) weighted(limit resource.Vector) resource.Vector {
	if p := u.share.partition; u.weight != 1 {
		return p.calc.RoundDown(p.calc.ScaleDown(limit, u.weight), p.smallest)
	}
	return limit
}
