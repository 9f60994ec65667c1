package scheduler

import (
	"fmt"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// A survey counts the nodes that pass each test of a request in turn.
type survey struct {
	explainer
	request *request
	census
}

// A census is the numbers of a survey.
type census struct {
	large, eligible int
	usable
}

// usable counts among the eligible nodes that are large enough.
type usable struct {
	wanted, accepted int
	// These are among the accepted.
	reserved, withMemory, fitting int
	lacking                       [resource.MaxTypes]int // of those with the memory free
}

func (u *usable) count(n *Node, size *resource.Vector, wanted, accepted bool, sign int) {
	calc, free := n.partition.calc, n.free()
	if !wanted || !n.eligible || !calc.Fits(*size, n.capacity) {
		return
	}
	if u.wanted += sign; !accepted {
		return
	}
	need := size.Max(n.partition.smallest) // an increase may be for less, but a node with less takes nothing
	if u.accepted += sign; n.reservedBy != nil {
		u.reserved += sign
	} else if calc.Fits(need, free) {
		u.fitting += sign
	}
	if need[resource.Memory] > free[resource.Memory] {
		return
	}
	u.withMemory += sign
	for i := range calc.Kinds() {
		if need[i] > free[i] {
			u.lacking[i] += sign
		}
	}
}

// survey starts from what holds for any ask of that size, and corrects it for the nodes that this one names.
func (e explainer) survey(r *request) *survey {
	v := &survey{e, r, e.censusOf(r.partition(), r.size)}
	if !r.relax {
		v.usable = usable{}
	}
	for n := range r.namedNodes() {
		_, wanted := r.match(n)
		v.count(n, &r.size, r.relax, true, -1)
		v.count(n, &r.size, wanted, r.accepts(n), 1)
	}
	return v
}

// namedNodes returns the nodes that the request may treat otherwise than the rest.
func (r *request) namedNodes() map[*Node]bool {
	named := map[*Node]bool{}
	add := func(name string) {
		for _, places := range r.partition().places {
			if place := places[name]; place != nil {
				for _, n := range place.nodes {
					named[n] = true
				}
			}
		}
	}
	for name := range r.blacklist() {
		add(name)
	}
	if r.choosy || !r.relax {
		for name := range r.wishes {
			add(name)
		}
	}
	return named
}

// A memo keeps the parts of explanations that take a look at every node or
// application, so that a list of all applications takes that look once. It is
// kept for a hundred times as long as the look may take, up to a second.
type memo struct {
	until    time.Time
	censuses map[censusKey]census
	holders  map[*share]string
}

type censusKey struct {
	partition *partition
	size      resource.Vector
}

const (
	memoPerItem = 20 * time.Microsecond // for each node and application
	memoFrom    = 200                   // fewer of those are always counted afresh
)

func (e explainer) remembered() *memo {
	if !e.now.Before(e.memo.until) {
		e.memo = memo{censuses: map[censusKey]census{}, holders: map[*share]string{}}
		if items := e.NumNodes() + e.queues.root.liveApps(); items >= memoFrom {
			e.memo.until = e.now.Add(min(time.Duration(items)*memoPerItem, time.Second))
		}
	}
	return &e.memo
}

func (e explainer) censusOf(p *partition, size resource.Vector) census {
	known, key := e.remembered().censuses, censusKey{p, size}
	c, found := known[key]
	if found {
		return c
	}
	for _, n := range p.all.nodes {
		if p.calc.Fits(size, n.capacity) {
			c.large++
			c.count(n, &size, true, true, 1)
		}
	}
	c.eligible = c.wanted
	known[key] = c
	return c
}

// largestHolder names who has most of the share, for the end of a sentence.
func (e explainer) largestHolder(s *share) string {
	known := e.remembered().holders
	text, found := known[s]
	if !found {
		if c := s.largestClaim(); c != nil {
			text = fmt.Sprintf("; %s of %s in %s holds %s", c.app.ID, c.app.user.name, c.app.path, e.format(c.used))
		}
		known[s] = text
	}
	return text
}

// largestClaim follows the largest use down to an application. It returns nil if that has no container.
func (s *share) largestClaim() (holder *claim) {
	p := s.partition
	larger := func(t, than *tally) bool { return p.calc.Compare(t.used, than.used, p.total) > 0 }
	var largest *share
	for child := range s.below() {
		if largest == nil || larger(&child.tally, &largest.tally) {
			largest = child
		}
	}
	if largest != nil {
		return largest.largestClaim()
	}
	for a := range s.queue.apps.all() {
		if c := a.findClaim(p); c != nil && c.containers > 0 && (holder == nil || larger(&c.tally, &holder.tally)) {
			holder = c
		}
	}
	return holder
}
