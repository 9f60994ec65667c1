package scheduler

import (
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// Node is a NodeManager's room.
type Node struct {
	ID    ids.Node
	Rack  string
	Owner any // the caller's own record

	partition      *partition // nil once removed
	eligible       bool
	reservedBy     *request
	containers     list[*Container]
	fresh          link[*Node] // in the partition's list of nodes to offer
	seats          [levels]seat
	capacity, used resource.Vector

	suitors []*wish // some of those that waited for its host when it last gained room

	reservation link[*Node]   // in reservedBy's reservations
	spare       ticket[*Node] // in the partition's line of reserved nodes
}

// A seat is a node's slot in the index of a place.
type seat struct {
	place *place
	slot  int
}

// Capacity is all that the node offers.
func (n *Node) Capacity() resource.Vector { return n.capacity }

// Used is the sum of the node's containers.
func (n *Node) Used() resource.Vector { return n.used }

// NumContainers counts the node's containers.
func (n *Node) NumContainers() int { return n.containers.len }

// NumNodes counts the nodes, eligible or not.
func (s *Scheduler) NumNodes() (count int) {
	for _, p := range s.partitions {
		count += len(p.all.nodes)
	}
	return count
}

// AddNode adds room to the cluster. The node gets no grants until it is made eligible.
func (s *Scheduler) AddNode(id ids.Node, rack string, capacity resource.Vector) *Node {
	n := &Node{ID: id, Rack: rack, capacity: capacity}
	n.reservation.item, n.spare.item, n.fresh.item = n, n, n
	n.joinPartition(s.partition)
	return n
}

// joinPartition is for a node that is not eligible, as is leavePartition.
func (n *Node) joinPartition(p *partition) {
	n.partition = p
	p.place(onHost, n.ID.Host).add(n)
	p.place(inRack, n.Rack).add(n)
	p.all.add(n)
	p.resize(nothing, n.capacity)
}

func (n *Node) leavePartition() {
	p := n.partition
	p.resize(n.capacity, nothing)
	for _, seat := range n.seats {
		seat.place.remove(n)
		p.forgetIfUnused(seat.place)
	}
	n.partition = nil
}

// RemoveNode takes a node out of the cluster and releases the containers still on it.
func (s *Scheduler) RemoveNode(n *Node) {
	if n.partition == nil {
		return
	}
	s.SetEligible(n, false)
	for c := range n.containers.all() {
		s.Release(c)
	}
	n.leavePartition()
	n.capacity = nothing
}

// ResizeNode changes a node's capacity, which may fall below what is in use.
func (s *Scheduler) ResizeNode(n *Node, capacity resource.Vector) {
	if n.partition == nil || capacity == n.capacity {
		return
	}
	n.cancelReservation()
	n.partition.resize(n.capacity, capacity)
	n.capacity = capacity
	n.gainedRoom()
}

// SetEligible starts or stops grants on a node. Its room counts towards the cluster either way.
func (s *Scheduler) SetEligible(n *Node, eligible bool) {
	if n.partition == nil || n.eligible == eligible {
		return
	}
	n.eligible = eligible
	n.cancelReservation()
	n.gainedRoom()
}

func (n *Node) free() resource.Vector { return n.capacity.Minus(n.used) }

// open reports whether any ask may take or reserve the node.
func (n *Node) open() bool {
	if !n.eligible || n.reservedBy != nil {
		return false
	}
	free := n.free()
	return free[resource.Memory] > 0 && n.partition.calc.Fits(n.partition.smallest, free)
}

func (n *Node) row() row {
	if !n.open() {
		return closedRow
	}
	return rowOf(n.partition.calc, new(n.free()), &n.capacity)
}

func (n *Node) reindex() {
	values := n.row()
	for _, seat := range n.seats[inRack:] {
		if seat.place.indexed() {
			seat.place.set(seat.slot, values[:])
		}
	}
	if p := n.partition; n.reservedBy != nil {
		p.reserved.put(&n.spare, rank{}, p.extent(n.free()).negated())
	}
}

// gainedRoom has the node offered to those that wait for it.
func (n *Node) gainedRoom() {
	n.reindex()
	if n.eligible {
		n.partition.fresh.push(&n.fresh)
	} else {
		n.fresh.leave()
	}
}
