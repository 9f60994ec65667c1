package scheduler

import (
	"cmp"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// A rank is a position in a line. Lower goes first, field by field; equal
// ranks are served in order of arrival.
type rank struct {
	tier int64
	load float64
	tie  int64
}

func (r rank) before(s rank) bool {
	switch {
	case r.tier != s.tier:
		return r.tier < s.tier
	case r.load != s.load:
		return r.load < s.load
	}
	return r.tie < s.tie
}

func (r rank) compare(s rank) int {
	return cmp.Or(cmp.Compare(r.tier, s.tier), cmp.Compare(r.load, s.load), cmp.Compare(r.tie, s.tie))
}

// An extent is a vector cut down to what a line can afford to keep for every
// ticket. What fits as a vector fits as an extent; the converse can fail only
// with several custom resources.
type extent struct {
	memory, vcores, custom int64
}

func extentOf(calc resource.Calculator, v *resource.Vector) extent {
	e := extent{memory: v[resource.Memory]}
	if !calc.MemoryOnly() {
		e.vcores = v[resource.VCores]
		for _, amount := range v[resource.VCores+1 : calc.Kinds()] {
			e.custom += amount
		}
	}
	return e
}

func (e extent) within(room extent) bool {
	return e.memory <= room.memory && e.vcores <= room.vcores && e.custom <= room.custom
}

// negated turns a line's search for a need that fits into one for room that suffices.
func (e extent) negated() extent { return extent{-e.memory, -e.vcores, -e.custom} }

func (e extent) min(f extent) extent {
	return extent{min(e.memory, f.memory), min(e.vcores, f.vcores), min(e.custom, f.custom)}
}

// A line holds items in order of rank, and finds the first whose need fits a
// given room without visiting those that need more. That is what lets an ask
// wait on a queue's maximum, and block nobody, at no cost when the room changes.
//
// It is a treap in which every ticket knows the least need beneath it.
type line[T any] struct {
	root  *ticket[T]
	draws uint64
}

// A ticket is an item's place in at most one line.
type ticket[T any] struct {
	rank                rank
	left, right, parent *ticket[T]
	least, need         extent
	lot                 uint64 // a parent's is never lower than its children's
	line                *line[T]
	item                T
}

func (l *line[T]) empty() bool { return l.root == nil }

// least is the smallest need of each kind in the line, which must not be empty.
func (l *line[T]) least() extent { return l.root.least }

// head returns the first ticket, or nil.
func (l *line[T]) head() *ticket[T] {
	t := l.root
	for t != nil && t.left != nil {
		t = t.left
	}
	return t
}

// first returns the first ticket whose need fits the room, or nil.
func (l *line[T]) first(room extent) *ticket[T] { return l.root.firstBeneath(room) }

func (t *ticket[T]) firstBeneath(room extent) *ticket[T] {
	for ; t != nil && t.least.within(room); t = t.right {
		if found := t.left.firstBeneath(room); found != nil {
			return found
		}
		if t.need.within(room) {
			return t
		}
	}
	return nil
}

// next returns the first ticket after t whose need fits the room, or nil.
func (t *ticket[T]) next(room extent) *ticket[T] {
	for {
		if found := t.right.firstBeneath(room); found != nil {
			return found
		}
		for t.parent != nil && t.parent.right == t {
			t = t.parent
		}
		if t = t.parent; t == nil || t.need.within(room) {
			return t
		}
	}
}

// put enters the ticket, or moves it, from whichever line it is in.
func (l *line[T]) put(t *ticket[T], r rank, need extent) {
	if t.line == l && (t.rank == r || l.root == t && t.left == nil && t.right == nil) {
		t.rank, t.need = r, need
		t.recountUpwards()
		return
	}
	t.leave()
	t.line, t.rank, t.need, t.least, t.lot = l, r, need, need, l.draw()
	slot := &l.root
	for *slot != nil {
		t.parent = *slot
		t.parent.least = t.parent.least.min(need)
		if r.before(t.parent.rank) {
			slot = &t.parent.left
		} else {
			slot = &t.parent.right
		}
	}
	*slot = t
	for t.parent != nil && t.parent.lot < t.lot {
		t.rise()
	}
}

// draw scrambles a counter, so that the same history builds the same tree.
func (l *line[T]) draw() uint64 {
	l.draws += 0x9e3779b97f4a7c15
	lot := (l.draws ^ l.draws>>30) * 0xbf58476d1ce4e5b9
	return (lot ^ lot>>27) * 0x94d049bb133111eb
}

// leave takes the ticket out of its line, if it is in one.
func (t *ticket[T]) leave() {
	if t.line == nil {
		return
	}
	for t.left != nil && t.right != nil {
		if t.left.lot > t.right.lot {
			t.left.rise()
		} else {
			t.right.rise()
		}
	}
	child := t.left
	if child == nil {
		child = t.right
	}
	t.replaceBy(child)
	t.parent.recountUpwards()
	t.line, t.parent, t.left, t.right = nil, nil, nil, nil
}

// rise swaps t with its parent, keeping the order.
func (t *ticket[T]) rise() {
	parent := t.parent
	parent.replaceBy(t)
	var moved *ticket[T]
	if parent.left == t {
		moved, parent.left, t.right = t.right, t.right, parent
	} else {
		moved, parent.right, t.left = t.left, t.left, parent
	}
	if moved != nil {
		moved.parent = parent
	}
	parent.parent = t
	t.least = parent.least
	parent.recount()
}

func (t *ticket[T]) replaceBy(other *ticket[T]) {
	switch {
	case t.parent == nil:
		t.line.root = other
	case t.parent.left == t:
		t.parent.left = other
	default:
		t.parent.right = other
	}
	if other != nil {
		other.parent = t.parent
	}
}

func (t *ticket[T]) recountUpwards() {
	for t != nil && t.recount() {
		t = t.parent
	}
}

func (t *ticket[T]) recount() (changed bool) {
	least := t.need
	if t.left != nil {
		least = least.min(t.left.least)
	}
	if t.right != nil {
		least = least.min(t.right.least)
	}
	changed, t.least = least != t.least, least
	return changed
}
