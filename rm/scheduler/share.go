package scheduler

import (
	"iter"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// Demand forms a tree of lines. A share lines up its children, or in a leaf
// its users' accounts; an account lines up its applications' claims; a claim
// lines up its requests. Only what has demand and may be served is in a line.

// A share is a queue's part in a partition.
type share struct {
	turn     ticket[*share]
	children line[*share]
	accounts line[*account]
	keepers  line[*share] // children with stalled queues that keep a remainder
	keeps    bool         // whether it is among its parent's

	queue     *queue
	conf      *queueconf.Queue
	parent    *share
	partition *partition
	tally
	cached limits
	users  users

	masters   resource.Vector // of the active applications
	waiting   line[*account]  // accounts with applications that wait for the masters' share
	admission link[*share]
	refusals  uint64 // counts the times that the masters' share has admitted nobody
	starting  []*App // under the Fair scheduler, those admitted lately, whose masters may lack a container

	promised [resource.MaxTypes]promise
	unfunded bool // of a managed leaf that goes without its guarantee

	keeping         ticket[*share]
	kept, keptAbove resource.Vector // the sum of its keepers' remainders, and what the parent has booked for this share

	fairShares fairShares
}

// A claim is an application's part in a partition.
type claim struct {
	turn      ticket[*claim]
	requests  line[*request]
	app       *App
	account   *account
	partition *partition
	sibling   *claim // the application's next
	requested bool   // whether the application has ever asked for this partition
	asking    bool   // whether it makes its user count as active
	tally
}

func newShare(q *queue, p *partition) *share {
	s := &share{queue: q, conf: q.conf.On(p.label), partition: p}
	s.turn.item, s.admission.item, s.keeping.item = s, s, s
	if q.parent != nil {
		s.parent = q.parent.shareIn(p)
		s.unfunded = q.conf.Dynamic && q.conf.Parent.Creation.Managed
		s.up = &s.parent.tally
	}
	if q.conf.Leaf {
		s.users.byName = map[string]*account{}
	}
	return s
}

// below yields the shares of the queue's children in the same partition.
func (s *share) below() iter.Seq[*share] {
	return func(yield func(*share) bool) {
		for _, child := range s.queue.children {
			if !yield(child.shareIn(s.partition)) {
				return
			}
		}
	}
}

// ready reports whether anything in the share is in line.
func (s *share) ready() bool { return !s.children.empty() || !s.accounts.empty() }

// room is what the share may still take before its own maximum.
func (s *share) room() resource.Vector { return s.limits().maximum.Minus(s.used).Max(nothing) }

// roomOnPath is what the share may still take before any maximum above it.
func (s *share) roomOnPath() resource.Vector {
	if s.parent == nil {
		return s.room()
	}
	return s.room().Min(s.parent.roomOnPath())
}

// narrow lowers room to the share's own.
func (s *share) narrow(room *resource.Vector) extent {
	ceiling := &s.limits().ceiling
	for i := range s.partition.calc.Kinds() {
		room[i] = max(min(room[i], ceiling[i]-s.used[i]), 0)
	}
	return extentOf(s.partition.calc, room)
}

func (s *share) overMaximum() bool {
	for ; s != nil; s = s.parent {
		if !s.partition.calc.Fits(s.used, s.limits().ceiling) {
			return true
		}
	}
	return false
}

// firstRequest returns the first request in queue order that fits the given
// room and the maximums from here down, or nil.
func (s *share) firstRequest(above *resource.Vector) *request {
	room := *above
	bound := s.narrow(&room)
	for child := s.children.first(bound); child != nil; child = child.next(bound) {
		if r := child.item.firstRequest(&room); r != nil {
			return r
		}
	}
	r := s.firstInLeaf(&room, bound, nil)
	if r != nil && s.withheldBy(&r.size) != nil && !r.claim.account.overLimit() {
		return nil
	}
	return r
}

// firstInLeaf returns the first request that fits the room, passing over the users to skip, if any.
// A user stands in line by their first application, so a later one of theirs may be behind another user's.
func (s *share) firstInLeaf(room *resource.Vector, bound extent, skip func(*account) bool) (first *request) {
	for user := s.accounts.first(bound); user != nil && (first == nil || user.rank.before(first.claim.turn.rank)); user = user.next(bound) {
		if skip != nil && skip(user.item) {
			continue
		}
		r := user.item.firstRequest(room, bound)
		if r == nil || first != nil && first.claim.turn.rank.before(r.claim.turn.rank) {
			continue
		}
		if first = r; r.claim.turn.rank == user.rank {
			break
		}
	}
	return first
}

func (u *account) firstRequest(room *resource.Vector, bound extent) *request {
	for app := u.claims.first(bound); app != nil; app = app.next(bound) {
		for t := app.item.requests.first(bound); t != nil; t = t.next(bound) {
			if u.share.partition.calc.Fits(t.item.size, *room) {
				return t.item
			}
		}
	}
	return nil
}

// charge books room that the application takes, or with a negative sign gives back.
func (c *claim) charge(size *resource.Vector, sign, containers int) {
	c.addUsed(size, sign, containers)
	c.account.charged(size, sign)
	if sign < 0 {
		c.partition.eased = true
	}
}

// rerank brings every line above the application up to date with its books.
func (a *App) rerank() {
	for c := range a.claims() {
		c.rerank()
	}
}

// rerank is the application's, where nothing has changed in other partitions.
func (c *claim) rerank() {
	c.lineUp()
	c.account.rerank()
	c.account.share.rerankPath()
	if len(c.partition.scheduler.shared) > 0 {
		c.app.rerankGuest()
	}
}

// countsAsActive reports whether the claim makes its user one of those who share the user limit.
// As in stock, a waiting application does, unless it is overlooked until its master runs.
func (c *claim) countsAsActive() bool {
	a := c.app
	return c.asked > 0 && a.stage != idle && (!a.overlooked || a.stage == active && (c.containers > 0 || len(a.masterAsks) == 0))
}

func (c *claim) lineUp() {
	a := c.app
	if asking := c.countsAsActive(); asking != c.asking {
		c.asking = asking
		c.account.countAsking(asking)
	}
	if a.stage == active && !c.requests.empty() {
		c.account.claims.put(&c.turn, c.rank(), c.requests.least())
	} else {
		c.turn.leave()
	}
}

func (s *share) rerankPath() {
	s.partition.stirred = true
	s.wakeUsers()
	for ; s.parent != nil; s = s.parent {
		s.rerank()
	}
}

// rerank lines the share up in its parent, unless its own maximum admits nothing that it asks for.
func (s *share) rerank() {
	var need extent
	admitted := s.ready()
	if admitted {
		if s.accounts.empty() {
			need = s.children.least()
		} else {
			need = s.accounts.least()
		}
		room := s.partition.total
		admitted = need.within(s.narrow(&room)) && s.stalledAsk() == nil
	}
	if admitted {
		s.parent.children.put(&s.turn, s.rank(), need)
	} else {
		s.turn.leave()
	}
	if !admitted && s.stalledAsk() != nil {
		s.rekeep(s.remainder())
	} else if s.keeps || !s.keepers.empty() {
		s.rekeep(s.kept)
	}
}

// rerankAll reorders all the shares with demand from here down, and counts them.
func (s *share) rerankAll() int {
	visited := 1
	for child := range s.below() {
		if child.asked > 0 {
			visited += child.rerankAll()
		}
	}
	for t := s.users.parked.head(); t != nil; t = s.users.parked.head() {
		t.item.unpark()
	}
	if s.conf.Leaf && s.conf.Order == queueconf.ByDominantShare { // no other order of applications depends on the cluster
		for a := range s.queue.apps.all() {
			a.claim.lineUp() // that order is the Fair scheduler's, which has one partition
			a.claim.account.rerank()
			visited++
		}
	}
	if s.parent != nil {
		s.rerank()
	}
	s.partition.stirred = true
	return visited
}
