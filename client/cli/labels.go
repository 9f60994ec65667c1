package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

var (
	errNoLabels  = errors.New("No cluster node-labels are specified")
	labelPattern = regexp.MustCompile(`^([^()]+?)\s*(?:\(\s*(?:exclusive\s*=\s*(true|false))?\s*\))?$`)
)

func addLabels(c *call) error {
	req := &pb.AddToClusterNodeLabelsRequest{}
	for _, spec := range c.args.values["addToClusterNodeLabels"] {
		parts := labelPattern.FindStringSubmatch(spec)
		if parts == nil {
			return fmt.Errorf("%q is not of the form LABEL or LABEL(exclusive=false)", spec)
		}
		req.NodeLabels = append(req.NodeLabels, &pb.NodeLabel{Name: &parts[1], IsExclusive: new(parts[2] != "false")})
	}
	if len(req.NodeLabels) == 0 {
		return errNoLabels
	}
	_, err := protocols.AddToClusterNodeLabels.Call(c.ctx, c.admin, req)
	return err
}

func removeLabels(c *call) error {
	labels := c.args.values["removeFromClusterNodeLabels"]
	if len(labels) == 0 {
		return errNoLabels
	}
	_, err := protocols.RemoveFromClusterNodeLabels.Call(c.ctx, c.admin, &pb.RemoveFromClusterNodeLabelsRequest{NodeLabels: labels})
	return err
}

func labelNodes(c *call) error {
	mapping, err := parseNodeLabels(strings.Join(c.args.values["replaceLabelsOnNode"], " "))
	if err != nil {
		return err
	}
	_, err = protocols.ReplaceLabelsOnNodes.Call(c.ctx, c.admin, &pb.ReplaceLabelsOnNodeRequest{
		NodeToLabels: mapping, FailOnUnknownNodes: new(c.args.has("failOnUnknownNodes")),
	})
	return err
}

// parseNodeLabels reads entries such as host=label, host:port,label and a bare
// host, which loses its label. Port 0 stands for all of a host's nodes.
func parseNodeLabels(text string) ([]*pb.NodeIdToLabels, error) {
	var mapping []*pb.NodeIdToLabels
	for entry := range strings.FieldsSeq(text) {
		if strings.HasPrefix(entry, "#") {
			continue
		}
		name, rest, _ := strings.Cut(strings.Replace(entry, "=", ",", 1), ",")
		if !strings.Contains(name, ":") {
			name += ":0"
		}
		node, err := ids.ParseNode(name)
		if err != nil {
			return nil, err
		}
		labels := splitList(rest)
		if len(labels) > 1 {
			return nil, fmt.Errorf("%s is given %d labels, but a node can have only one", node.Host, len(labels))
		}
		mapping = append(mapping, &pb.NodeIdToLabels{NodeId: node.Proto(), NodeLabels: labels})
	}
	if len(mapping) == 0 {
		return nil, errors.New("No node-to-labels mappings are specified")
	}
	return mapping, nil
}
