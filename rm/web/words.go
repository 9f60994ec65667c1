package web

import (
	"strings"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// NodeState spells a state as Java does, without the wire's prefix.
func NodeState(state pb.NodeState) string { return strings.TrimPrefix(state.String(), "NS_") }

// Present reports whether a node in that state is registered.
func Present(state pb.NodeState) bool {
	return state == pb.NodeState_NS_RUNNING || state == pb.NodeState_NS_UNHEALTHY || state == pb.NodeState_NS_DECOMMISSIONING
}

// FairPolicy names a queue's order as the Fair scheduler does.
func FairPolicy(q *queueconf.Queue) string {
	switch q.Order {
	case queueconf.ByDominantShare:
		return "DRF"
	case queueconf.ByArrival:
		return "FIFO"
	default:
		return "fair"
	}
}
