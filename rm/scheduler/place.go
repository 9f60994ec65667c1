package scheduler

import (
	"math/bits"
	"slices"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// A level is how closely a place pins down a node.
type level uint8

const (
	onHost level = iota
	inRack
	anywhere
	levels
)

// A place is a host, a rack or a whole partition: a set of nodes indexed by room.
//
// The index is a complete binary tree with a row for each node at the bottom,
// and above them the largest amounts beneath. A search starts where the last
// one ended, which spreads containers as heartbeats do in stock. A host has so
// few nodes that it goes without, and a rack does until it is first searched.
type place struct {
	name   string
	level  level
	nodes  []*Node
	width  int     // of a row
	rows   []int64 // row 1 is the top, and row i has 2i and 2i+1 beneath it
	bottom int     // the row of nodes[0]
	cursor int

	wishes  int         // that name this place
	waiting list[*wish] // those that found no room here
}

// A row is free room followed by capacity, in the kinds that count.
type row [2 * resource.MaxTypes]int64

func rowOf(calc resource.Calculator, free, capacity *resource.Vector) (r row) {
	kinds := calc.Kinds()
	for i := range kinds {
		r[i], r[kinds+i] = free[i], capacity[i]
	}
	return r
}

// closedRow stands for a node that takes nothing. It matches no search.
var closedRow = row(slices.Repeat([]int64{-1}, len(row{})))

func (p *place) row(i int) []int64 { return p.rows[i*p.width : (i+1)*p.width] }

func (p *place) add(n *Node) {
	if p.indexed() && len(p.nodes) == p.bottom {
		p.grow()
	}
	n.seats[p.level] = seat{p, len(p.nodes)}
	p.nodes = append(p.nodes, n)
}

func (p *place) indexed() bool { return p.level == anywhere || p.rows != nil }

func (p *place) index() {
	p.bottom = 1 << bits.Len(uint(len(p.nodes)))
	p.rows = slices.Repeat(closedRow[:p.width], 2*p.bottom)
	for slot, n := range p.nodes {
		values := n.row()
		p.set(slot, values[:])
	}
}

func (p *place) grow() {
	old := p.rows[p.bottom*p.width:]
	p.bottom = max(1, 2*p.bottom)
	p.rows = slices.Repeat(closedRow[:p.width], 2*p.bottom)
	for slot := range p.nodes {
		p.set(slot, old[slot*p.width:])
	}
}

// remove gives the node's slot to the last node.
func (p *place) remove(n *Node) {
	slot, last := n.seats[p.level].slot, len(p.nodes)-1
	p.nodes[slot] = p.nodes[last]
	p.nodes[slot].seats[p.level].slot = slot
	if p.indexed() {
		p.set(slot, p.row(p.bottom+last))
		p.set(last, closedRow[:])
	}
	p.nodes = slices.Delete(p.nodes, last, last+1)
}

func (p *place) set(slot int, values []int64) {
	i := p.bottom + slot
	copy(p.row(i), values)
	for changed := true; changed && i > 1; i /= 2 {
		changed = false
		above, own, other := p.row(i/2), p.row(i), p.row(i^1)
		for k := range above {
			if largest := max(own[k], other[k]); largest != above[k] {
				above[k], changed = largest, true
			}
		}
	}
}

// anyOpen reports whether some node here would take the smallest container.
func (p *place) anyOpen() bool { return len(p.nodes) > 0 && p.rows[p.width] >= 0 }

// find returns the next node in turn that has at least the wanted amounts and
// that the request accepts, or nil.
func (p *place) find(want *row, r *request) *Node {
	if p.level == onHost {
		return p.findOnHost(want, r)
	}
	if !p.indexed() {
		p.index()
	}
	if len(p.nodes) == 0 || !p.has(1, want) {
		return nil
	}
	start := p.cursor % len(p.nodes)
	for _, span := range [2][2]int{{start, len(p.nodes)}, {0, start}} {
		for slot := p.seek(span[0], want); slot < span[1]; slot = p.seek(slot+1, want) {
			if n := p.nodes[slot]; r.accepts(n) {
				p.cursor = slot + 1
				return n
			}
		}
	}
	return nil
}

func (p *place) findOnHost(want *row, r *request) *Node {
	for range p.nodes {
		slot := p.cursor % len(p.nodes)
		p.cursor = slot + 1
		n := p.nodes[slot]
		if own := n.row(); covers(own[:p.width], want) && r.acceptsWished(n) {
			return n
		}
	}
	return nil
}

// seek returns the first slot from the given one that has the wanted amounts,
// or one past the end.
func (p *place) seek(slot int, want *row) int {
	if slot >= len(p.nodes) {
		return len(p.nodes)
	}
	for i := p.bottom + slot; ; {
		if p.has(i, want) {
			if i >= p.bottom {
				return i - p.bottom
			}
			i *= 2
			continue
		}
		for i%2 == 1 {
			i /= 2
		}
		if i == 0 {
			return len(p.nodes)
		}
		i++
	}
}

func (p *place) has(i int, want *row) bool { return covers(p.row(i), want) }

func covers(amounts []int64, want *row) bool {
	for k, amount := range amounts {
		if amount < want[k] {
			return false
		}
	}
	return true
}
