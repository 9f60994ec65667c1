package cli

import (
	"fmt"
	"strings"

	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

const onlyThroughRM = "labels are read and changed through the ResourceManager only"

func clusterCommand() *Command {
	direct := unsupported(onlyThroughRM, "directly-access-node-label-store")[0]
	direct.alias = "dnl"
	return &Command{
		Name: "cluster", Short: "List the cluster's node labels and attributes", faultStatus: statusFault,
		options: []option{
			direct,
			{name: "list-node-labels", alias: "lnl", help: "list the node labels", action: listLabels},
			{name: "list-node-attributes", alias: "lna", help: "list the node attributes", action: listAttributes},
		},
	}
}

func listLabels(c *call) error {
	resp, err := protocols.GetClusterNodeLabels.Call(c.ctx, c.rm, &pb.GetClusterNodeLabelsRequest{})
	if err != nil {
		return err
	}
	return showAll(c, resp.GetNodeLabels(), func() {
		var labels []string
		for _, l := range resp.GetNodeLabels() {
			labels = append(labels, fmt.Sprintf("<%s:exclusivity=%t>", l.GetName(), l.GetIsExclusive()))
		}
		c.println("Node Labels:", strings.Join(labels, ","))
	})
}

func listAttributes(c *call) error {
	resp, err := protocols.GetClusterNodeAttributes.Call(c.ctx, c.rm, &pb.GetClusterNodeAttributesRequest{})
	if err != nil {
		return err
	}
	return showAll(c, resp.GetNodeAttributes(), func() {
		for _, a := range resp.GetNodeAttributes() {
			c.println(attributeText(a.GetAttributeKey(), a.GetAttributeType()))
		}
		c.println()
	})
}
