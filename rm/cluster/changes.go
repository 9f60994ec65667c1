package cluster

import (
	"slices"
	"sort"
)

// mostNodeReports bounds a reply, or thousands of nodes that register at once
// would cost that many reports for every master. The rest follow in later replies.
const mostNodeReports = 256

// nodeChanges is word of nodes for every master. They share one list, in which each
// keeps its place, so that a node's change costs nothing per application.
type nodeChanges struct {
	last uint64
	list []nodeChange // the oldest first
}

type nodeChange struct {
	number uint64
	node   *node
}

func (change nodeChange) outdated() bool { return change.node.changed != change.number }

func (c *Cluster) nodeChanged(n *node) {
	changes := &c.nodeChanges
	changes.last++
	n.changed = changes.last
	if changes.list = append(changes.list, nodeChange{n.changed, n}); len(changes.list) > 2*len(c.nodes) {
		changes.list = slices.DeleteFunc(changes.list, nodeChange.outdated)
	}
}

func (c *Cluster) takeNodeChanges(m *mailbox) (reports []NodeReport) {
	if m.lastNodeChange == c.nodeChanges.last {
		return nil
	}
	list := c.nodeChanges.list
	for _, change := range list[sort.Search(len(list), func(i int) bool { return list[i].number > m.lastNodeChange }):] {
		if len(reports) == mostNodeReports {
			break
		}
		if m.lastNodeChange = change.number; !change.outdated() {
			reports = append(reports, change.node.report())
		}
	}
	return reports
}
