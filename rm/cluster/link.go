package cluster

import (
	"iter"
	"math/bits"
)

// A long application on a large cluster comes to know every node. To keep that to a few bits
// for each pair, nodes have serial numbers, and applications hold sets of those. A node takes
// a new number to leave all the sets at once.

type serial uint64

// serials is a set, with a bit for each number.
type serials map[serial]uint64

// add reports whether the number is new.
func (s serials) add(number serial) bool {
	word, bit := s[number/64], uint64(1)<<(number%64)
	if word&bit == 0 {
		s[number/64] = word | bit
	}
	return word&bit == 0
}

func (s serials) has(number serial) bool { return s[number/64]&(1<<(number%64)) != 0 }

func (s serials) all() iter.Seq[serial] {
	return func(yield func(serial) bool) {
		for high, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(high*64 + serial(bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

func (c *Cluster) nextSerial() serial {
	c.lastSerial++
	return c.lastSerial
}

// unlinkApps makes every application forget the node.
func (c *Cluster) unlinkApps(n *node) {
	delete(c.bySerial, n.serial)
	n.serial, n.hosted = c.nextSerial(), 0
	c.bySerial[n.serial] = n
}

// ranOn notes that a node holds a live application's files.
func (c *Cluster) ranOn(n *node, a *app) {
	if a.ran.add(n.serial) {
		a.nodes.add(n.serial)
		n.hosted++
		c.expectLogs(a, n)
	}
}

// unlinkNodes tells an application's nodes of its end.
func (c *Cluster) unlinkNodes(a *app) {
	for number := range a.nodes.all() {
		if n := c.bySerial[number]; n != nil {
			n.orders.EndApps = append(n.orders.EndApps, a.id)
			if a.ran.has(number) {
				n.hosted--
			}
		}
	}
	a.nodes, a.ran = nil, nil
}
