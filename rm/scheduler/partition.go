package scheduler

import (
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// A partition is a set of nodes that the queues divide among themselves, and
// the asks that wait for those nodes.
type partition struct {
	scheduler *Scheduler
	label     string
	index     int // among the scheduler's

	tree     *queueconf.Tree
	calc     resource.Calculator
	smallest resource.Vector // the minimum allocation
	root     *share

	all    *place
	places [anywhere]map[string]*place
	wishes int // for any of those places
	total  resource.Vector
	sizes  map[resource.Vector]int // how many nodes have each capacity
	widest resource.Vector         // the most of each kind that one node has

	// version changes whenever the queues' limits may have. Each share
	// recomputes its own when it next needs them.
	version    uint64
	reranked   uint64 // the version that the lines were last ordered by
	stirred    bool   // the lines have changed since they last yielded nothing
	nextReview time.Time

	heirs      map[*Node][]*heir
	bequests   int64 // counts the applications that have become heirs
	moveCursor int   // the last node that preemption considered for a reservation
	// lastRoom is a reserved node that holds all the free room, which is less than the ask needs. Stock
	// keeps such room for whoever is first in line, so the reservation lapses when more is freed there.
	lastRoom *Node

	fresh     list[*Node]    // nodes that gained room
	reserved  line[*Node]    // by their free room, negated
	reserving line[*request] // requests with reservations, oldest first
	homeless  line[*request] // requests that no open node can serve
	delayed   line[*request] // requests that hold out for locality, by deadline

	admitting   list[*share] // leaves that may be able to start another master
	held        list[*share] // leaves with masters that their share did not admit
	eased       bool         // something outside those leaves may have raised that share
	easesAtRest bool         // as eased, but for once there is nothing more to grant
}

func newPartition(s *Scheduler, label string, index int) *partition {
	tree := s.tree
	return &partition{
		scheduler: s, label: label, index: index,
		tree:     tree,
		calc:     tree.Calculator,
		smallest: tree.MinAllocation,
		all:      &place{level: anywhere, width: 2 * tree.Calculator.Kinds()},
		places:   [anywhere]map[string]*place{{}, {}},
		heirs:    map[*Node][]*heir{},
		sizes:    map[resource.Vector]int{},
		version:  1,
	}
}

// place returns the host or rack of that name, which need not have any node.
func (p *partition) place(at level, name string) *place {
	found := p.places[at][name]
	if found == nil {
		found = &place{name: name, level: at, width: p.all.width}
		p.places[at][name] = found
	}
	return found
}

func (p *partition) forgetIfUnused(old *place) {
	if old != p.all && len(old.nodes) == 0 && old.wishes == 0 {
		delete(p.places[old.level], old.name)
	}
}

// resize books the change of one node's capacity, where zero stands for no node.
func (p *partition) resize(from, to resource.Vector) {
	p.total = p.total.Minus(from).Plus(to)
	p.limitsMoved()
	if to != (resource.Vector{}) {
		p.sizes[to]++
		p.widest = p.widest.Max(to)
	}
	if from == (resource.Vector{}) {
		return
	}
	if p.sizes[from]--; p.sizes[from] == 0 {
		delete(p.sizes, from)
		p.widest = resource.Vector{}
		for size := range p.sizes {
			p.widest = p.widest.Max(size)
		}
	}
}

func (p *partition) limitsMoved() {
	p.version++
	p.eased = true
}

func (p *partition) extent(v resource.Vector) extent { return extentOf(p.calc, &v) }
