// Package labels keeps a cluster's node labels, in the files that Hadoop keeps them in.
package labels

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

const maxName = 255

var validName = regexp.MustCompile(`^[0-9a-zA-Z][0-9a-zA-Z_-]*$`)

// Table is the labels that exist, and those that an administrator has given to
// nodes. A change that is refused leaves it as it was. Errors begin as stock's do.
type Table struct {
	// Exclusive has each label, with whether its nodes serve only asks for it.
	Exclusive map[string]bool
	// byHost has the labels of a host's ports. Port 0 stands for all that have no entry.
	byHost map[string]map[int32]string
}

// NewTable returns an empty table.
func NewTable() *Table {
	return &Table{Exclusive: map[string]bool{}, byHost: map[string]map[int32]string{}}
}

// Clone returns a table that can be changed without changing this one.
func (t *Table) Clone() *Table {
	clone := &Table{maps.Clone(t.Exclusive), maps.Clone(t.byHost)}
	for host, ports := range clone.byHost {
		clone.byHost[host] = maps.Clone(ports)
	}
	return clone
}

// Has reports whether the label exists.
func (t *Table) Has(label string) bool {
	_, known := t.Exclusive[label]
	return known
}

// Of returns the node's label, or "".
func (t *Table) Of(node ids.Node) string {
	ports := t.byHost[node.Host]
	if label, own := ports[node.Port]; own {
		return label
	}
	return ports[0]
}

// Add makes labels. One that exists must keep its exclusivity.
func (t *Table) Add(req *pb.AddToClusterNodeLabelsRequest) error {
	labels := req.GetNodeLabels()
	if len(labels) == 0 {
		for _, name := range req.GetDeprecatedNodeLabels() {
			labels = append(labels, &pb.NodeLabel{Name: &name})
		}
	}
	added := map[string]bool{}
	for _, label := range labels {
		name := strings.TrimSpace(label.GetName())
		switch {
		case name == "" || len(name) > maxName:
			return fmt.Errorf("label added is empty or exceeds %d character(s)", maxName)
		case !validName.MatchString(name):
			return fmt.Errorf("label name should only contains {0-9, a-z, A-Z, -, _} and should not started with {-,_}, now it is= %q", name)
		case t.Has(name) && t.Exclusive[name] != label.GetIsExclusive():
			return fmt.Errorf("Exclusivity cannot be modified for an existing label with : <%s:exclusivity=%t>", name, label.GetIsExclusive())
		}
		added[name] = label.GetIsExclusive()
	}
	maps.Copy(t.Exclusive, added)
	return nil
}

// Remove deletes labels, and takes them off their nodes.
func (t *Table) Remove(req *pb.RemoveFromClusterNodeLabelsRequest) error {
	for _, name := range req.GetNodeLabels() {
		if name = strings.TrimSpace(name); name == "" {
			return errors.New("Label to be removed is null or empty")
		} else if !t.Has(name) {
			return fmt.Errorf("Node label=%s to be removed doesn't existed in cluster node labels collection.", name)
		}
	}
	for _, name := range req.GetNodeLabels() {
		delete(t.Exclusive, strings.TrimSpace(name))
	}
	for host, ports := range t.byHost {
		for port, label := range ports {
			if !t.Has(label) {
				ports[port] = ""
			}
		}
		t.tidy(host)
	}
	return nil
}

// Replace gives nodes a label or none. One for a whole host overrides what its
// ports had before, but not what the same call gives them.
func (t *Table) Replace(req *pb.ReplaceLabelsOnNodeRequest) error {
	given := map[ids.Node]string{}
	for _, entry := range req.GetNodeToLabels() {
		node := ids.NodeFromProto(entry.GetNodeId())
		label, err := t.Check(node, entry.GetNodeLabels())
		if err != nil {
			return err
		}
		given[node] = label
	}
	for node := range given {
		if node.Port == 0 || t.byHost[node.Host] == nil {
			t.byHost[node.Host] = map[int32]string{}
		}
	}
	for node, label := range given {
		t.byHost[node.Host][node.Port] = label
	}
	for node := range given {
		t.tidy(node.Host)
	}
	return nil
}

// Check returns the one label among the names, or "". It returns a label that does not exist together with its error.
func (t *Table) Check(node ids.Node, names []string) (label string, err error) {
	if len(names) > 1 {
		return "", fmt.Errorf("%d labels specified on host=%s, but a node can have only one", len(names), node.Host)
	}
	if label = strings.TrimSpace(strings.Join(names, "")); label != "" && !t.Has(label) {
		err = fmt.Errorf("Not all labels being replaced contained by known label collections, please check, new labels=[%s]", label)
	}
	return label, err
}

// tidy drops a host's entries that say nothing.
func (t *Table) tidy(host string) {
	ports := t.byHost[host]
	if ports[0] == "" {
		maps.DeleteFunc(ports, func(_ int32, label string) bool { return label == "" })
	}
	if len(ports) == 0 {
		delete(t.byHost, host)
	}
}

// Labels lists the labels by name.
func (t *Table) Labels() (labels []*pb.NodeLabel) {
	for _, name := range slices.Sorted(maps.Keys(t.Exclusive)) {
		labels = append(labels, &pb.NodeLabel{Name: &name, IsExclusive: new(t.Exclusive[name])})
	}
	return labels
}

// Nodes returns what has been given to nodes and hosts, with "" for a node that is exempt from its host's label.
func (t *Table) Nodes() map[ids.Node]string {
	nodes := map[ids.Node]string{}
	for host, ports := range t.byHost {
		for port, label := range ports {
			nodes[ids.Node{Host: host, Port: port}] = label
		}
	}
	return nodes
}

// Entries returns the wire form of nodes' labels, in order of node.
func Entries(nodes map[ids.Node]string) (entries []*pb.NodeIdToLabels) {
	for _, node := range slices.SortedFunc(maps.Keys(nodes), ids.Node.Compare) {
		entries = append(entries, &pb.NodeIdToLabels{NodeId: node.Proto(), NodeLabels: strings.Fields(nodes[node])})
	}
	return entries
}
