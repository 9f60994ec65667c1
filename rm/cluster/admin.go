package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// unknownPort is in the id of a node that stands for an excluded host which has never registered.
const unknownPort = -1

// Hosts says which hosts, by name or IP address, may run nodes.
type Hosts struct {
	IncludeFile, ExcludeFile string
	Include                  HostList // all hosts if empty
	Exclude                  HostList
}

// HostList holds hosts, each with the seconds that it may take to drain if it has a timeout of its own.
type HostList map[string]*int32

func (l HostList) names(a *Address) bool {
	_, byName := l[a.ID.Host]
	_, byIP := l[a.IP]
	return byName || byIP
}

// refusal says why a host may not run a node, or is "" if it may.
func (h Hosts) refusal(a *Address) string {
	switch {
	case h.Exclude.names(a):
		return fmt.Sprintf("The host is listed in %s on the ResourceManager.", h.ExcludeFile)
	case h.untracked(a):
		return fmt.Sprintf("The host is missing from %s on the ResourceManager.", h.IncludeFile)
	}
	return ""
}

// untracked reports whether there is a list of hosts, and neither file names this one.
func (h Hosts) untracked(a *Address) bool {
	return len(h.Include) > 0 && !h.Include.names(a) && !h.Exclude.names(a)
}

// nodesInOrder lists the nodes so that the same events always have the same effects.
func (c *Cluster) nodesInOrder() []*node {
	return slices.SortedFunc(maps.Values(c.nodes), func(a, b *node) int { return a.address.ID.Compare(b.address.ID) })
}

// StartHosts sets the hosts before any node has registered, and lists the excluded ones as decommissioned.
func (c *Cluster) StartHosts(hosts Hosts) {
	c.hosts = hosts
	for _, host := range slices.Sorted(maps.Keys(hosts.Exclude)) {
		c.setState(c.newNode(&Address{ID: ids.Node{Host: host, Port: unknownPort}, HTTP: host + ":-1"}), nodeDecommissioned)
	}
}

// SetHosts replaces the hosts. With a nil drain, nodes that are no longer
// allowed leave at once. Otherwise they leave when their containers and those
// containers' applications have ended, or after that many seconds unless negative.
func (c *Cluster) SetHosts(hosts Hosts, drain *int32) {
	c.hosts = hosts
	for _, n := range c.nodesInOrder() {
		allowed := hosts.refusal(n.address) == ""
		switch {
		case !n.present():
			c.watchUntracked(n)
		case allowed && n.state == nodeDecommissioning:
			c.note("node is back in service", "node", n.address.ID)
			c.setState(n, nodeRunning)
			c.setHealth(n, n.health)
		case allowed:
		case drain != nil:
			c.startDrain(n, *cmp.Or(hosts.Exclude[n.address.ID.Host], hosts.Exclude[n.address.IP], drain))
		case hosts.untracked(n.address):
			c.depart(n, nodeShutdown)
		default:
			c.depart(n, nodeDecommissioned)
		}
	}
}

// startDrain begins a node's decommissioning, or changes its timeout, which counts from the beginning.
func (c *Cluster) startDrain(n *node, timeout int32) {
	if n.state != nodeDecommissioning {
		c.note("node is being decommissioned", "node", n.address.ID, "timeoutSeconds", timeout)
		n.drainStart = c.now
		c.setState(n, nodeDecommissioning)
	}
	n.drainTimeout = timeout
	c.timers.stop(&n.drain)
	if timeout >= 0 {
		c.timers.set(&n.drain, n.drainStart.Add(time.Duration(timeout)*time.Second), func() { c.depart(n, nodeDecommissioned) })
	}
}

// drained reports whether a node has nothing left that an application could miss, such as map output.
func (n *node) drained() bool { return n.hosted == 0 && len(n.containers) == 0 }

// Draining lists the nodes that are being decommissioned.
func (c *Cluster) Draining() []ids.Node {
	var draining []ids.Node
	for id, n := range c.nodes {
		if n.state == nodeDecommissioning {
			draining = append(draining, id)
		}
	}
	slices.SortFunc(draining, ids.Node.Compare)
	return draining
}

// EndDrains decommissions the draining nodes at once.
func (c *Cluster) EndDrains() {
	for _, id := range c.Draining() {
		c.depart(c.nodes[id], nodeDecommissioned)
	}
}

// watchUntracked has a departed node taken off the list in a while, if no host file names it.
func (c *Cluster) watchUntracked(n *node) {
	if !c.hosts.untracked(n.address) {
		c.timers.stop(&n.watch)
	} else if n.watch.place == 0 {
		c.after(&n.watch, c.cfg.UntrackedExpiry, func() { c.forgetNode(n) })
	}
}

// NodeSize is an administrator's setting for a node.
type NodeSize struct {
	ID       ids.Node
	Capacity resource.Vector
	// Grace is how long containers that no longer fit may go on; negative for as long as they like.
	Grace time.Duration
}

// ResizeNodes changes registered nodes: all of them, or with an error none.
func (c *Cluster) ResizeNodes(sizes []NodeSize) error {
	for _, size := range sizes {
		if !c.nodes[size.ID].present() {
			return yarnerr.General.Errorf("Resource update get failed on all nodes due to change resource on an unrecognized node: %s", size.ID)
		}
		if !(resource.Vector{}).Within(size.Capacity) {
			return yarnerr.General.Errorf("Node %s cannot have negative resources: %s", size.ID, c.cfg.Types.Format(size.Capacity))
		}
	}
	for _, size := range sizes {
		c.resizeNode(c.nodes[size.ID], size)
	}
	return nil
}

// SetNodeSizes replaces the memory and cores that nodes get now and whenever they register.
func (c *Cluster) SetNodeSizes(sizes []NodeSize) {
	c.capacities = map[ids.Node]resource.Vector{}
	for _, size := range sizes {
		c.capacities[size.ID] = size.Capacity
		if n := c.nodes[size.ID]; n.present() {
			copy(size.Capacity[resource.VCores+1:], n.capacity[resource.VCores+1:])
			c.resizeNode(n, size)
		}
	}
}

func (c *Cluster) resizeNode(n *node, size NodeSize) {
	c.note("node resized", "node", size.ID, "capacity", c.cfg.Types.Format(size.Capacity))
	n.capacity = size.Capacity
	if size.Capacity[resource.Memory] > 0 { // a drained node that knew would register with that size, and be refused
		n.orders.Capacity = &size.Capacity
	}
	c.offer(n)
	c.timers.stop(&n.overcommit)
	if size.Grace < 0 || n.slot == nil {
		return
	}
	for _, k := range c.surplus(n) {
		if k.state != waiting {
			k.doom()
		}
	}
	c.after(&n.overcommit, size.Grace, func() {
		for _, k := range c.surplus(n) {
			c.evict(k)
		}
	})
}

// surplus picks the containers that a shrunken node must lose: the newest first, and masters last.
func (c *Cluster) surplus(n *node) []*container {
	candidates := n.inOrder()
	slices.Reverse(candidates)
	slices.SortStableFunc(candidates, func(a, b *container) int {
		if a.slot.Master == b.slot.Master {
			return b.created.Compare(a.created)
		} else if a.slot.Master {
			return 1
		}
		return -1
	})
	used, count := n.slot.Used(), 0
	for ; count < len(candidates) && !c.sched.Tree().Calculator.Fits(used, n.capacity); count++ {
		used = used.Minus(candidates[count].size())
	}
	return candidates[:count]
}

// SetQueues replaces the queues, or with an error changes nothing.
func (c *Cluster) SetQueues(queues *queueconf.Tree) error { return c.sched.Refresh(queues) }

// CheckQueues says why SetQueues would fail.
func (c *Cluster) CheckQueues(queues *queueconf.Tree) error { return c.sched.CheckRefresh(queues) }

// SetMaxPriority changes the highest priority that an application can be given.
func (c *Cluster) SetMaxPriority(priority int32) { c.sched.SetMaxPriority(priority) }
