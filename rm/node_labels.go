package rm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
	"github.com/bobbin-yarn/bobbin/rm/labels"
	"github.com/bobbin-yarn/bobbin/rm/nodestore"
)

// nodeLabels answers the calls about node labels. A change is stored before it takes effect.
type nodeLabels struct {
	*services
	store    *nodeStore // nil while labels are off
	central  bool       // false if nodes label themselves
	changing sync.Mutex
}

// openLabels reads the stored labels into the books, before any node registers. It changes no file.
func (s *services) openLabels(ctx context.Context, books *cluster.Cluster) error {
	s.labels = &nodeLabels{services: s}
	if !conf.LabelsOn.Get(s.cfg) {
		return nil
	}
	if class := conf.LabelStoreClass.Get(s.cfg); !strings.HasSuffix(class, ".FileSystemNodeLabelsStore") && !strings.HasSuffix(class, ".NonAppendableFSNodeLabelStore") {
		return conf.LabelStoreClass.Errorf(s.cfg, "%s is not one of Hadoop's two stores, and Java plug-ins cannot run", class)
	}
	source := conf.LabelSource.Get(s.cfg)
	if source == "delegated-centralized" {
		s.log.Warn("Java plug-ins cannot run, so nodes get their labels from rmadmin -replaceLabelsOnNode", "key", conf.LabelSource.Name())
	}
	if !conf.LabelStore.IsSet(s.cfg) {
		s.log.Warn("node labels are kept under /tmp, which a reboot may empty", "key", conf.LabelStore.Name())
	}
	s.labels.store, s.labels.central = s.newNodeStore(labels.StoreName, conf.LabelStore.Get(s.cfg), "node-labels"), source != "distributed"
	stored := labels.Stored{Central: s.labels.central}
	if err := s.labels.store.load(ctx, func() nodestore.Table { stored.Table = labels.NewTable(); return stored }); err != nil {
		return conf.LabelStore.Errorf(s.cfg, "cannot read the node labels: %w", err)
	}
	books.SetLabels(stored.Table)
	return nil
}

func (l *nodeLabels) handleReports(server *hadooprpc.Server) {
	protocols.GetClusterNodeLabels.Handle(server, l.list)
	protocols.GetNodeToLabels.Handle(server, l.nodeToLabels)
	protocols.GetLabelsToNodes.Handle(server, l.labelsToNodes)
}

func (s *adminService) handleLabels(server *hadooprpc.Server) {
	forAdmins(s, server, protocols.AddToClusterNodeLabels, s.labels.add)
	forAdmins(s, server, protocols.RemoveFromClusterNodeLabels, s.labels.remove)
	forAdmins(s, server, protocols.ReplaceLabelsOnNodes, s.labels.replace)
}

func (l *nodeLabels) table() (table *labels.Table) {
	l.core.update(func(c *cluster.Cluster) { table = c.Labels() })
	return table
}

func (l *nodeLabels) list(context.Context, *pb.GetClusterNodeLabelsRequest) (*pb.GetClusterNodeLabelsResponse, error) {
	table := l.table()
	return &pb.GetClusterNodeLabelsResponse{NodeLabels: table.Labels(), DeprecatedNodeLabels: slices.Sorted(maps.Keys(table.Exclusive))}, nil
}

// labelled returns the hosts and nodes that have been given a label, and the working nodes that have one.
func (l *nodeLabels) labelled() map[ids.Node]string {
	nodes := l.table().Nodes()
	for _, n := range gather(l.core, l.nodeIDs(), (*cluster.Cluster).NodeReport) {
		if n.State == pb.NodeState_NS_RUNNING || n.State == pb.NodeState_NS_DECOMMISSIONING {
			nodes[n.ID] = n.Label
		}
	}
	maps.DeleteFunc(nodes, func(_ ids.Node, label string) bool { return label == "" })
	return nodes
}

func (l *nodeLabels) nodeToLabels(context.Context, *pb.GetNodesToLabelsRequest) (*pb.GetNodesToLabelsResponse, error) {
	return &pb.GetNodesToLabelsResponse{NodeToLabels: labels.Entries(l.labelled())}, nil
}

func (l *nodeLabels) labelsToNodes(_ context.Context, req *pb.GetLabelsToNodesRequest) (*pb.GetLabelsToNodesResponse, error) {
	byLabel, resp := map[string][]*pb.NodeId{}, new(pb.GetLabelsToNodesResponse)
	for _, entry := range labels.Entries(l.labelled()) {
		byLabel[entry.NodeLabels[0]] = append(byLabel[entry.NodeLabels[0]], entry.NodeId)
	}
	for _, label := range slices.Sorted(maps.Keys(byLabel)) {
		if anyOrHas(req.GetNodeLabels(), label) {
			resp.LabelsToNodes = append(resp.LabelsToNodes, &pb.LabelsToNodeIds{NodeLabels: &label, NodeId: byLabel[label]})
		}
	}
	return resp, nil
}

// change edits a copy of the table, stores it, and puts it in force. Its callers have checked for an administrator.
func (l *nodeLabels) change(ctx context.Context, edit func(*labels.Table) error) error {
	if l.store == nil {
		return wrapped(yarnerr.IO.Errorf("Node-label-based scheduling is disabled. Please check %s", conf.LabelsOn.Name()))
	}
	hadooprpc.Hold(ctx)
	l.changing.Lock()
	defer l.changing.Unlock()
	table := l.table().Clone()
	if err := edit(table); err != nil {
		return wrapped(yarnerr.IO.Errorf("%w", err))
	}
	if err := l.store.save(ctx, labels.Stored{Table: table}); err != nil {
		return wrapped(yarnerr.IO.Errorf("The labels are as they were, since %s cannot be written: %w", l.store.url, err))
	}
	l.core.update(func(c *cluster.Cluster) { c.SetLabels(table) })
	return nil
}

func (l *nodeLabels) add(ctx context.Context, req *pb.AddToClusterNodeLabelsRequest) (*pb.AddToClusterNodeLabelsResponse, error) {
	return nil, l.change(ctx, func(t *labels.Table) error { return t.Add(req) })
}

func (l *nodeLabels) remove(ctx context.Context, req *pb.RemoveFromClusterNodeLabelsRequest) (*pb.RemoveFromClusterNodeLabelsResponse, error) {
	return nil, l.change(ctx, func(t *labels.Table) error {
		err := t.Remove(req)
		for _, label := range req.GetNodeLabels() {
			if err == nil {
				l.core.update(func(c *cluster.Cluster) { err = c.CheckLabelUnused(strings.TrimSpace(label)) })
			}
		}
		return err
	})
}

func (l *nodeLabels) replace(ctx context.Context, req *pb.ReplaceLabelsOnNodeRequest) (*pb.ReplaceLabelsOnNodeResponse, error) {
	return nil, l.change(ctx, func(t *labels.Table) error {
		if !l.central {
			return errors.New("Error when invoke method=replaceLabelsOnNode because centralized node label configuration is not enabled.")
		}
		return cmp.Or(l.checkKnown(req), t.Replace(req))
	})
}

func (l *nodeLabels) checkKnown(req *pb.ReplaceLabelsOnNodeRequest) error {
	if !req.GetFailOnUnknownNodes() {
		return nil
	}
	known := map[ids.Node]bool{}
	for _, id := range l.nodeIDs() {
		known[id], known[ids.Node{Host: id.Host}] = true, true
	}
	var unknown []string
	for _, entry := range req.GetNodeToLabels() {
		if id := ids.NodeFromProto(entry.GetNodeId()); !known[id] {
			unknown = append(unknown, id.String())
		}
	}
	if len(unknown) > 0 {
		return fmt.Errorf("Failed to replace labels as there are unknown nodes:[%s]", strings.Join(unknown, ", "))
	}
	return nil
}

// take returns a reply's verdict on the label that a node reports, and adds any objection to why.
func (l *nodeLabels) take(node ids.Node, reported *pb.NodeLabels, why **string) (accepted *bool) {
	if reported == nil || l.store == nil || l.central {
		return nil
	}
	var err error
	l.core.updateFirst(func(c *cluster.Cluster) {
		err = c.ReportLabels(node, convert(reported.GetNodeLabels(), (*pb.NodeLabel).GetName))
	})
	if err != nil {
		*why = new(err.Error())
	}
	return new(err == nil)
}
