package cluster

import (
	"container/list"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/scheduler"
)

const (
	nodeNew             = pb.NodeState_NS_NEW
	nodeRunning         = pb.NodeState_NS_RUNNING
	nodeUnhealthy       = pb.NodeState_NS_UNHEALTHY
	nodeDecommissioning = pb.NodeState_NS_DECOMMISSIONING
	nodeDecommissioned  = pb.NodeState_NS_DECOMMISSIONED
	nodeLost            = pb.NodeState_NS_LOST
	nodeRebooted        = pb.NodeState_NS_REBOOTED
	nodeShutdown        = pb.NodeState_NS_SHUTDOWN
)

// Address says where a node is. Each registration makes a new one.
type Address struct {
	ID      ids.Node
	IP      string // "" if the host's name doesn't resolve
	HTTP    string // host:port of its pages
	Service string // by which a client picks the node's token
	Rack    string
}

// node is a NodeManager, present or departed.
type node struct {
	address  *Address
	state    pb.NodeState
	since    time.Time // in that state
	capacity resource.Vector
	slot     *scheduler.Node // nil while it is unhealthy or departed

	silent     bool  // until its first heartbeat, and when it misses some
	watch      timer // for silence, then for its expiry, then for its removal from the list
	onSilence  func()
	responseID int32
	orders     Orders // for its next heartbeat
	lastOrders Orders
	beat       uint64 // counts its reports of containers

	health                *pb.NodeHealthStatus
	containerUse, hostUse *pb.ResourceUtilization

	containers     map[ids.Container]*container
	running        int
	unacknowledged map[ids.Container]struct{} // completions that their masters have yet to see
	apps           map[*app]bool              // those with grants here: true once one has run

	drainStart   time.Time
	drainTimeout int32 // in seconds; negative for none
	drain        timer
	overcommit   timer

	changed uint64
	change  *list.Element
}

// NodeStats sums up the nodes.
type NodeStats struct {
	States    [nodeShutdown + 1]int // by pb.NodeState
	UsedMiB   int64                 // what the present nodes' hosts really use
	UsedCores float64
}

func (c *Cluster) newNode(address *Address) *node {
	n := &node{
		address: address, state: nodeNew, silent: true,
		containers:     map[ids.Container]*container{},
		unacknowledged: map[ids.Container]struct{}{},
		apps:           map[*app]bool{},
	}
	n.onSilence = func() { c.fellSilent(n) }
	c.nodes[address.ID] = n
	c.nodeStats.States[nodeNew]++
	return n
}

// present reports whether the node is registered.
func (n *node) present() bool {
	return n != nil && (n.state == nodeRunning || n.state == nodeUnhealthy || n.state == nodeDecommissioning)
}

// link notes that a node must hear of an application's end.
func link(a *app, n *node, ran bool) {
	if before, known := n.apps[a]; !known || ran && !before {
		n.apps[a], a.nodes[n] = ran, struct{}{}
	}
}

func (n *node) unlinkApps() {
	for a := range n.apps {
		delete(a.nodes, n)
	}
	clear(n.apps)
}

// setState moves a node into or out of the scheduler as its new state requires.
func (c *Cluster) setState(n *node, state pb.NodeState) {
	c.nodeStats.States[n.state]--
	c.nodeStats.States[state]++
	n.state, n.since = state, c.now
	c.nodeChanged(n)
	switch {
	case state != nodeRunning && state != nodeDecommissioning:
		c.withdraw(n)
	case state == nodeRunning && n.slot == nil:
		n.slot = c.sched.AddNode(n.address.ID, n.address.Rack, n.capacity)
		n.slot.Owner = n
		c.usableHosts[n.address.ID.Host]++
	}
	if state != nodeDecommissioning {
		c.timers.stop(&n.drain)
	}
	c.offer(n)
}

// offer tells the scheduler what a node has to give.
func (c *Cluster) offer(n *node) {
	if n.slot == nil {
		return
	}
	capacity := n.capacity
	if n.state == nodeDecommissioning { // its free room must not count towards any queue's share
		capacity = n.slot.Used()
	}
	if capacity != n.slot.Capacity() {
		c.sched.ResizeNode(n.slot, capacity)
	}
	c.sched.SetEligible(n.slot, n.state == nodeRunning && !n.silent)
}

// withdraw takes a node out of the scheduler, and ends its containers.
func (c *Cluster) withdraw(n *node) {
	if n.slot == nil {
		return
	}
	for _, k := range inOrder(n.containers) {
		c.revoke(k, exitAborted, "Container released on a *lost* node")
	}
	c.sched.RemoveNode(n.slot)
	n.slot = nil
	c.timers.stop(&n.overcommit)
	host := n.address.ID.Host
	if c.usableHosts[host]--; c.usableHosts[host] == 0 {
		delete(c.usableHosts, host)
	}
}

// depart ends a node's registration.
func (c *Cluster) depart(n *node, state pb.NodeState) {
	c.note("node left", "node", n.address.ID, "state", state, "containers", len(n.containers))
	c.setState(n, state)
	c.setUse(n, nil, nil)
	n.unlinkApps()
	n.orders, n.lastOrders = Orders{}, Orders{}
	c.timers.stop(&n.watch)
	c.watchUntracked(n)
}

// forgetNode takes a departed node off the list.
func (c *Cluster) forgetNode(n *node) {
	c.timers.stop(&n.watch)
	c.nodeStats.States[n.state]--
	if n.change != nil {
		c.nodeChanges.Remove(n.change)
	}
	delete(c.nodes, n.address.ID)
}

func (c *Cluster) silenceLimit() time.Duration {
	return min(c.cfg.HeartbeatInterval*time.Duration(c.cfg.SilentBeats), c.cfg.NodeExpiry)
}

// fellSilent stops a node's grants. They don't wait for heartbeats, so a dead node would go on getting them.
func (c *Cluster) fellSilent(n *node) {
	n.silent = true
	c.offer(n)
	c.timers.set(&n.watch, n.watch.at.Add(c.cfg.NodeExpiry-c.silenceLimit()), func() { c.depart(n, nodeLost) })
}

func (c *Cluster) setUse(n *node, containers, host *pb.ResourceUtilization) {
	c.nodeStats.UsedMiB += int64(host.GetPmem()) - int64(n.hostUse.GetPmem())
	c.nodeStats.UsedCores += cores(host) - cores(n.hostUse)
	n.containerUse, n.hostUse = containers, host
}

// cores passes over the negative number or NaN of a node that can't measure, which would spoil the sum for good.
func cores(use *pb.ResourceUtilization) float64 {
	if cpu := use.GetCpu(); cpu > 0 && cpu < 1<<20 {
		return float64(cpu)
	}
	return 0
}

// setHealth takes a node's word on its health. One that is being drained keeps its containers regardless.
func (c *Cluster) setHealth(n *node, health *pb.NodeHealthStatus) {
	if health == nil {
		return
	}
	n.health = health
	switch healthy := health.GetIsNodeHealthy(); {
	case !healthy && n.state == nodeRunning:
		c.note("node is unhealthy", "node", n.address.ID, "report", health.GetHealthReport())
		c.setState(n, nodeUnhealthy)
	case healthy && n.state == nodeUnhealthy:
		c.note("node is healthy again", "node", n.address.ID)
		c.setState(n, nodeRunning)
	}
}
