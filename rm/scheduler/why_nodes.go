package scheduler

import (
	"fmt"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// never gives a reason that no amount of waiting for other containers removes.
func (v *survey) never() Reason {
	r, p := v.request, v.request.partition()
	switch {
	case len(p.all.nodes) == 0:
		return v.onlyLenders()
	case v.large == 0:
		return v.tooLarge()
	case v.eligible == 0:
		return because(NoNodes, "the nodes that are large enough (%d) are silent or being decommissioned. See yarn node -list -all.", v.large)
	case v.wanted <= 0:
		return because(Locality, "it takes only the hosts or racks that it names, and none of them has a working node that is large enough. "+
			"Let it relax locality, or start one.")
	case v.accepted <= 0 && r.master:
		return because(Blacklist, "an earlier attempt failed on each of the nodes that could run it (%d), so they are blacklisted. "+
			"Add a node, or see why they failed.", v.wanted)
	case v.accepted <= 0:
		return because(Blacklist, "its master has blacklisted each of the nodes that could run it (%d). Add a node, or see why its tasks failed there.", v.wanted)
	}
	return Reason{}
}

func (v *survey) onlyLenders() Reason {
	if v.request.master && !v.tree.Labelling.MastersBorrow {
		return because(Label, "it asks for no label, every node has one, and masters do not borrow. Submit it with a label, or take a node's label away.").
			then("To let masters use shared labels, set", Setting{conf.MastersBorrowLabels.Name(), siteFile})
	}
	return because(Label, "it asks for no label, every node has one, and no shared label has room for it. Submit it with a label, or take a node's label away.")
}

func (v *survey) tooLarge() Reason {
	r, p := v.request, v.request.partition()
	for _, other := range v.partitions {
		if other != p && other.label != "" && p.calc.Fits(r.size, other.widest) {
			return because(Label, "no node that it may use is that large; the most that those have is %s. Nodes labelled %s are larger: ask for that label, or for less.",
				v.format(p.widest), other.label)
		}
	}
	key := conf.NodeMemoryMB.Name()
	for i := range p.calc.Kinds() {
		if r.size[i] > p.widest[i] {
			key = v.nodeKey(i)
			break
		}
	}
	return because(NoNodeThatLarge, "no node is that large; the most that nodes have is %s.", v.format(p.widest)).
		then("Ask for less, or on a node raise", Setting{key, siteFile})
}

// nodeKey is the setting for what a node offers of a resource.
func (v *survey) nodeKey(kind int) string {
	switch kind {
	case resource.Memory:
		return conf.NodeMemoryMB.Name()
	case resource.VCores:
		return conf.NodeVCores.Name()
	}
	return conf.NodeResourceAmount.For(v.tree.Types.All()[kind].Name).Name()
}

// busy says why the nodes that could serve the request don't yet.
func (v *survey) busy() Reason {
	r, p := v.request, v.request.partition()
	if v.fitting > 0 {
		return because(Scheduling, "there is room on %s, which is being shared out.", count(v.fitting, "node"))
	}
	reason := because(ClusterFull, "none of the %s that it can use has the room", count(v.accepted, "node"))
	if v.accepted == 1 {
		reason.Text = "the one node that it can use has no room"
	}
	kind := v.scarcest()
	if kind != resource.Memory {
		reason = because(ResourceUsedUp, "there is memory on %s, but not enough %s", count(v.withMemory, "node"), v.tree.Types.All()[kind].Name)
	}
	reason.Text += fmt.Sprintf("; containers hold %s of %s%s.%s", v.format(p.root.allocated()), v.format(p.total), v.largestHolder(p.root), v.offLimits())
	others := v.reserved - r.reservations.len
	if others > 0 {
		reason.Text += fmt.Sprintf(" Earlier asks have reserved %s.", count(others, "node"))
	}
	if r.reservations.len > 0 {
		reason.Text += fmt.Sprintf(" It has reserved %s.", count(r.reservations.len, "node"))
	} else if first := p.root.firstRequest(new(p.largestAsk())); first != nil && first.app != r.app {
		reason.Text += fmt.Sprintf(" Others are ahead, first of all %s in %s.", first.app.ID, first.app.path)
		others++
	}
	if others > 0 && r.reservations.len == 0 && reason.Cause == ClusterFull {
		reason.Cause = OthersAhead
	}
	return reason.then("Let containers end, add a node, or on a node raise", Setting{v.nodeKey(kind), siteFile})
}

// scarcest is the resource that most of the nodes with the memory lack, or else memory.
func (v *survey) scarcest() (kind int) {
	for i, nodes := range v.lacking {
		if nodes > v.lacking[kind] {
			kind = i
		}
	}
	return kind
}

// offLimits accounts for the free nodes that an operator may see beside the waiting application.
func (v *survey) offLimits() string {
	var text strings.Builder
	if v.accepted < v.wanted {
		fmt.Fprintf(&text, " It has blacklisted %s more.", count(v.wanted-v.accepted, "node"))
	}
	if v.wanted < v.eligible && v.request.grows == nil {
		fmt.Fprintf(&text, " It takes only the hosts or racks that it names, and not the other %s.", count(v.eligible-v.wanted, "node"))
	}
	for _, other := range v.partitions {
		switch {
		case other == v.request.partition() || !other.all.anyOpen():
		case other.label == "":
			text.WriteString(" Nodes without a label have room, but not for asks with one.")
		default:
			fmt.Fprintf(&text, " Nodes labelled %s have room, for asks with that label.", other.label)
		}
	}
	return text.String()
}
