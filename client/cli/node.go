package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

func nodeCommand() *Command {
	return &Command{
		Name: "node", Short: "List and show nodes", faultStatus: statusFault,
		options: []option{
			{name: "status", value: "NODE", help: "show a node", complete: nodes, action: showNode, alone: true},
			{name: "list", help: "list nodes, by default the running ones", action: listNodes},
			{name: "all", alias: "ALL", help: "with -list: in any state"},
			{name: "states", value: "STATE,...", arity: list, help: "with -list: in these states", complete: among(validNodeStates()...)},
			{name: "showDetails", help: "with -list: add resources and labels"},
		},
	}
}

func validNodeStates() []string { return enumNames(enumValues[pb.NodeState]()) }

func listNodes(c *call) error {
	states, invalid := parseEnums[pb.NodeState](c.args.values["states"])
	switch {
	case c.args.has("all"):
		states = enumValues[pb.NodeState]()
	case invalid != "":
		return c.refuse("The node state %s is invalid.\nThe valid node state can be one of the following: %s.", invalid, strings.Join(validNodeStates(), ","))
	case !c.args.has("states"):
		states = []pb.NodeState{pb.NodeState_NS_RUNNING}
	}
	reports, err := c.rm.Nodes(c.ctx, states...)
	if err != nil {
		return err
	}
	return showAll(c, reports, func() {
		const row = "%16s\t%15s\t%17s\t%28v\n"
		c.printf("Total Nodes:%d\n", len(reports))
		c.printf(row, "Node-Id", "Node-State", "Node-Http-Address", "Number-of-Running-Containers")
		for _, n := range reports {
			c.printf(row, ids.NodeFromProto(n.NodeId), enumName(n.GetNodeState()), text(n.HttpAddress), n.GetNumContainers())
			if c.args.has("showDetails") {
				c.printNodeDetails(n)
			}
		}
	})
}

func (c *call) printNodeDetails(n *pb.NodeReport) {
	used := ""
	if n.Used != nil {
		used = resourceText(n.Used)
	}
	c.println("Detailed Node Information :")
	c.field("Configured Resources", resourceText(n.Capability))
	c.field("Allocated Resources", used)
	c.printUtilization(n)
	c.field("Node-Labels", sortedLabels(n))
}

func sortedLabels(n *pb.NodeReport) string {
	return strings.Join(slices.Sorted(slices.Values(n.GetNodeLabels())), ",")
}

func (c *call) printUtilization(n *pb.NodeReport) {
	describe := func(u *pb.ResourceUtilization) string {
		if u == nil {
			return ""
		}
		return fmt.Sprintf("PMem:%d MB, VMem:%d MB, VCores:%s", u.GetPmem(), u.GetVmem(), javaFloat(u.GetCpu()))
	}
	c.field("Resource Utilization by Node", describe(n.NodeUtilization))
	c.field("Resource Utilization by Containers", describe(n.ContainersUtilization))
}

func showNode(c *call) error {
	name := c.args.value("status")
	id, err := ids.ParseNode(name)
	if err != nil {
		return err
	}
	reports, err := c.rm.Nodes(c.ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(reports, func(n *pb.NodeReport) bool { return ids.NodeFromProto(n.NodeId) == id })
	if i >= 0 {
		return c.show(reports[i], func() { c.printNode(reports[i]) })
	}
	c.say("Could not find the node report for node id : %s", name)
	if c.json() {
		return statusError(statusRefused) // `yarn` calls this a success, but there is no document to parse
	}
	return nil
}

func (c *call) printNode(n *pb.NodeReport) {
	checked := time.UnixMilli(n.GetLastHealthReportTime())
	var attributes []string
	for _, a := range n.GetNodeAttributes() {
		attributes = append(attributes, attributeText(a.GetAttributeKey(), a.GetAttributeType())+"="+a.GetAttributeValue())
	}
	c.println("Node Report : ")
	c.field("Node-Id", ids.NodeFromProto(n.NodeId))
	c.field("Rack", text(n.RackName))
	c.field("Node-State", enumName(n.GetNodeState()))
	c.field("Node-Http-Address", text(n.HttpAddress))
	c.field("Last-Health-Update", fmt.Sprintf("%s:%02d%s", checked.Format("Mon 02/Jan/06 03:04:05"), checked.Nanosecond()/1e6, checked.Format("MST")))
	c.field("Health-Report", n.GetHealthReport())
	c.field("Containers", n.GetNumContainers())
	c.field("Memory-Used", fmt.Sprint(n.GetUsed().GetMemory(), "MB"))
	c.field("Memory-Capacity", fmt.Sprint(n.GetCapability().GetMemory(), "MB"))
	c.field("CPU-Used", fmt.Sprint(n.GetUsed().GetVirtualCores(), " vcores"))
	c.field("CPU-Capacity", fmt.Sprint(n.GetCapability().GetVirtualCores(), " vcores"))
	c.field("Node-Labels", sortedLabels(n))
	c.field("Node Attributes", strings.Join(attributes, "\n\t"+strings.Repeat(" ", len("Node Attributes : "))))
	c.printUtilization(n)
	c.println()
}

func attributeText(key *pb.NodeAttributeKey, kind pb.NodeAttributeType) string {
	return fmt.Sprintf("%s/%s(%s)", key.GetAttributePrefix(), key.GetAttributeName(), kind)
}
