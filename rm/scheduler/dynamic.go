package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// ensure returns the queue for the settings, creating it and its parents as needed.
func (set *queueSet) ensure(conf *queueconf.Queue) *queue {
	if q := set.byPath[conf.Path]; q != nil {
		return q
	}
	parent := set.ensure(conf.Parent)
	q := set.add(conf)
	set.noteIfEmpty(q)
	parent.expiry.leave()
	parent.redivide()
	return q
}

// checkRoomFor says why a queue, or one of its parents, may not be created.
func (set *queueSet) checkRoomFor(conf *queueconf.Queue) error {
	if set.byPath[conf.Path] != nil {
		return nil
	}
	parent := set.byPath[conf.Parent.Path]
	if parent == nil {
		return set.checkRoomFor(conf.Parent)
	}
	rules := parent.conf.Creation
	if len(parent.children) >= rules.MaxChildren {
		return fmt.Errorf("%s cannot be created: %s already has %d queues, which is its max-queues", conf.Path, parent.conf.Path, len(parent.children))
	}
	if rules.RefuseUnfunded && !parent.share.canFund(conf) {
		return fmt.Errorf("%s cannot be created: the queues of %s have taken all of its capacity", conf.Path, parent.conf.Path)
	}
	return nil
}

// redivide follows a change among the queue's children.
func (q *queue) redivide() {
	for _, s := range q.shares {
		s.sumPromises()
		s.partition.limitsMoved()
	}
}

// canFund reports whether a managed parent has the guarantee of one more child left.
func (s *share) canFund(child *queueconf.Queue) bool {
	const slack = 1e-6
	own, promised := child.Guarantee[resource.Memory], s.promised[resource.Memory]
	if own.Kind == queueconf.Absolute {
		return promised.absolute+own.Value <= s.conf.Guarantee[resource.Memory].Value
	}
	return own.Kind != queueconf.Percent || promised.percent+own.Value <= 100+slack
}

// fund passes a managed parent's guarantee from its empty leaves to those with applications.
func (s *share) fund() {
	for child := range s.below() {
		child.unfunded = child.unfunded || child.queue.apps.len == 0
	}
	s.sumPromises()
	s.partition.limitsMoved()
	for child := range s.below() {
		if child.unfunded && child.queue.apps.len > 0 && s.canFund(child.conf) {
			child.unfunded = false
			s.promise(child)
		}
	}
}

// occupancyChanged follows a leaf that got its first application, or lost its last.
func (set *queueSet) occupancyChanged(leaf *queue) {
	if !leaf.conf.Dynamic || set.byPath[leaf.conf.Path] != leaf { // a refresh empties the leaves of the set before
		return
	}
	leaf.expiry.leave()
	set.noteIfEmpty(leaf)
	if leaf.conf.Parent.Creation.Managed {
		for _, s := range leaf.parent.shares {
			s.fund()
		}
	}
}

// unstamped is the deadline of a queue that has emptied since time was last told.
const unstamped = 0

func (set *queueSet) noteIfEmpty(q *queue) {
	if q.conf.Expiry > 0 && q.apps.len == 0 && len(q.children) == 0 {
		set.expiring.put(&q.expiry, rank{tier: unstamped}, extent{})
	}
}

// expire starts an empty queue's countdown, or at its end removes the queue.
func (set *queueSet) expire(now time.Time, q *queue) {
	if q.expiry.rank.tier == unstamped {
		set.expiring.put(&q.expiry, rank{tier: now.Add(q.conf.Expiry).UnixNano()}, extent{})
		return
	}
	q.expiry.leave()
	is := func(other *queue) bool { return other == q }
	delete(set.byPath, q.conf.Path)
	if set.byName[q.conf.Name] = slices.DeleteFunc(set.byName[q.conf.Name], is); len(set.byName[q.conf.Name]) == 0 {
		delete(set.byName, q.conf.Name)
	}
	q.parent.children = slices.DeleteFunc(q.parent.children, is)
	q.parent.redivide()
	set.noteIfEmpty(q.parent)
}
