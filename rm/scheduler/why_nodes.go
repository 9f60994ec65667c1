package scheduler

import (
	"fmt"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// A survey counts the nodes that pass each test of a request in turn.
type survey struct {
	explainer
	request *request

	nodes, large, eligible, wanted, accepted int
	withMemory                               int // accepted, and with the memory free
	reserved                                 int // accepted, and reserved by others
	lacking                                  int // a kind that one with the memory lacks
}

func (e explainer) survey(r *request) *survey {
	v, p := &survey{explainer: e, request: r}, r.partition()
	for _, n := range p.all.nodes {
		_, wanted := r.match(n)
		tests := []bool{true, p.calc.Fits(r.size, n.capacity), n.eligible, wanted, r.accepts(n), r.size[resource.Memory] <= n.free()[resource.Memory]}
		for i, passed := range []*int{&v.nodes, &v.large, &v.eligible, &v.wanted, &v.accepted, &v.withMemory} {
			if !tests[i] {
				break
			}
			*passed++
		}
		if n.eligible && r.accepts(n) {
			v.inspect(n)
		}
	}
	return v
}

func (v *survey) inspect(n *Node) {
	r, free := v.request, n.free()
	if n.reservedBy != nil && n.reservedBy != r {
		v.reserved++
	}
	if r.size[resource.Memory] > free[resource.Memory] {
		return
	}
	for i := range r.partition().calc.Kinds() {
		if r.size[i] > free[i] {
			v.lacking = i
		}
	}
}

// never gives a reason that no amount of waiting for other containers removes, or "".
func (v *survey) never() string {
	r := v.request
	switch {
	case v.nodes == 0:
		return noNodes
	case v.large == 0:
		return fmt.Sprintf("no node is that large; the most that nodes have is %s. Ask for less, or raise %s or the key beside it in a node's yarn-site.xml.",
			v.format(r.partition().widest), conf.NodeMemoryMB.Name())
	case v.eligible == 0:
		return fmt.Sprintf("the nodes that are large enough (%d) are silent or being decommissioned. See yarn node -list -all.", v.large)
	case v.wanted == 0:
		return "it takes only the hosts or racks that it names, and none of them has a working node that is large enough. Let it relax locality, or start one."
	case v.accepted == 0 && r.master:
		return fmt.Sprintf("an earlier attempt failed on each of the nodes that could run it (%d), so they are blacklisted. Add a node, or see why they failed.", v.wanted)
	case v.accepted == 0:
		return fmt.Sprintf("its master has blacklisted each of the nodes that could run it (%d). Add a node, or see why its tasks failed there.", v.wanted)
	}
	return ""
}

// busy says why the nodes that could serve the request don't yet.
func (v *survey) busy() string {
	r, p := v.request, v.request.partition()
	reason := fmt.Sprintf("none of the %s that it can use has the room", count(v.accepted, "node"))
	if v.withMemory > 0 && v.lacking != resource.Memory {
		reason = fmt.Sprintf("there is memory on %s, but not enough %s", count(v.withMemory, "node"), v.tree.Types.All()[v.lacking].Name)
	}
	reason += fmt.Sprintf("; containers hold %s of %s%s.", v.format(p.root.allocated()), v.format(p.total), v.largestHolder(p.root))
	if v.accepted < v.wanted {
		reason += fmt.Sprintf(" It has blacklisted %s more.", count(v.wanted-v.accepted, "node"))
	}
	if v.reserved > 0 {
		reason += fmt.Sprintf(" Earlier asks have reserved %s.", count(v.reserved, "node"))
	}
	if r.reservations.len > 0 {
		reason += fmt.Sprintf(" It has reserved %s.", count(r.reservations.len, "node"))
	} else if first := p.root.firstRequest(new(p.largestAsk())); first != nil && first.app != r.app {
		reason += fmt.Sprintf(" Others are ahead, first of all %s in %s.", first.app.ID, first.app.path)
	}
	return reason + " Add a node, or let containers end."
}
