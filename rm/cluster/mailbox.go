package cluster

import (
	"slices"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// mailbox is what waits for an application's master to call. Containers that
// have gone in the meantime are passed over on delivery.
type mailbox struct {
	grants         []*container
	resized        []*container
	inherited      []*container // of earlier attempts, reported by their nodes after the master registered
	doomed         []*container // to be killed to make room for others, or because their node has shrunk
	completed      []completion
	sent           []completion // in the last reply, which the master's next call shows that it got
	lastNodeChange uint64
}

type completion struct {
	status *pb.ContainerStatus
	node   *node // that waits to be told that it may forget the container; nil if none does
}

func (d completion) acknowledge() {
	if d.node != nil {
		id := ids.ContainerFromProto(d.status.GetContainerId())
		delete(d.node.unacknowledged, id)
		d.node.orders.Forget = append(d.node.orders.Forget, id)
	}
}

// takeCompleted returns the news of containers' ends.
func (m *mailbox) takeCompleted() []*pb.ContainerStatus {
	for _, done := range m.sent {
		done.acknowledge()
	}
	m.sent, m.completed = m.completed, nil
	statuses := make([]*pb.ContainerStatus, len(m.sent))
	for i, done := range m.sent {
		statuses[i] = done.status
	}
	return statuses
}

// readdress leaves the mail to the next attempt, with what the last may not have read.
func (m *mailbox) readdress() {
	m.completed, m.sent, m.inherited = append(m.sent, m.completed...), nil, nil
}

// dropMail empties a mailbox that no master will read.
func (c *Cluster) dropMail(a *app) {
	for _, done := range slices.Concat(a.mail.sent, a.mail.completed) {
		done.acknowledge()
	}
	a.mail = mailbox{lastNodeChange: a.mail.lastNodeChange}
}

// take empties a list and returns the containers in it that still exist.
func take(list *[]*container) []*container {
	live := slices.DeleteFunc(*list, func(k *container) bool { return k.state == gone })
	*list = nil
	return live
}

// nodeChanged queues word for every master. They share one list, in which each
// keeps its place, so that a node's change costs nothing per application.
func (c *Cluster) nodeChanged(n *node) {
	c.lastChange++
	n.changed = c.lastChange
	if n.change == nil {
		n.change = c.nodeChanges.PushBack(n)
	} else {
		c.nodeChanges.MoveToBack(n.change)
	}
}

func (c *Cluster) takeNodeChanges(m *mailbox) []NodeReport {
	var reports []NodeReport
	for e := c.nodeChanges.Back(); e != nil && e.Value.(*node).changed > m.lastNodeChange; e = e.Prev() {
		reports = append(reports, e.Value.(*node).report())
	}
	m.lastNodeChange = c.lastChange
	return reports
}
