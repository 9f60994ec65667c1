package cluster

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/rm/labels"
	"github.com/bobbin-yarn/bobbin/rm/scheduler"
)

// Labels returns the table in force, which never changes.
func (c *Cluster) Labels() *labels.Table { return c.labels }

// SetLabels puts a table in force, and moves the nodes whose label it changes.
func (c *Cluster) SetLabels(table *labels.Table) {
	c.labels = table
	c.sched.SetLabels(table.Exclusive)
	for _, n := range c.nodesInOrder() {
		c.relabel(n)
	}
}

// CheckLabelUnused says why a label may not be removed.
func (c *Cluster) CheckLabelUnused(label string) error { return c.sched.CheckUnused(label) }

// ReportLabels takes the label that a node gives itself. One that the cluster
// lacks is refused, but takes effect as soon as it is added.
func (c *Cluster) ReportLabels(id ids.Node, names []string) error {
	n := c.nodes[id]
	if n == nil {
		return nil
	}
	label, err := c.labels.Check(id, names)
	if err == nil || label != "" {
		n.wantedLabel = &label
		c.relabel(n)
	}
	if err != nil {
		return fmt.Errorf("Node Labels {%s} reported from NM with ID %s was rejected from RM with exception message as : %w", strings.Join(names, ","), id, err)
	}
	return nil
}

func (c *Cluster) relabel(n *node) {
	was := n.label
	switch {
	case n.wantedLabel == nil:
		n.label = c.labels.Of(n.address.ID)
	case *n.wantedLabel == "" || c.labels.Has(*n.wantedLabel):
		n.label = *n.wantedLabel
	case !c.labels.Has(n.label):
		n.label = ""
	}
	if n.slot != nil {
		c.sched.SetLabel(n.slot, n.label)
	}
	if n.label != was {
		c.note("node labelled", "node", n.address.ID, "label", n.label)
	}
}

// Partitions reports on the nodes without a label, then on each label.
func (c *Cluster) Partitions() []scheduler.PartitionReport { return c.sched.Partitions() }

// labelAsks gives its label to each ask for anywhere that names none: the application's, or else the queue's.
func (c *Cluster) labelAsks(a *app, demand Demand) {
	rules := &c.sched.Tree().Labelling
	for i, request := range demand.Request.GetAsk() {
		if request.GetResourceName() != scheduler.Anywhere {
			continue
		}
		label := cmp.Or(request.NodeLabelExpression, a.context.NodeLabelExpression)
		if label != nil && rules.Enforces(*label) || rules.Enforces(a.context.GetNodeLabelExpression()) {
			label = a.context.NodeLabelExpression
		}
		demand.Asks[i].Label = c.labelOr(label, a.queue())
	}
}

func (c *Cluster) labelOr(label *string, queue string) string {
	if label == nil {
		return c.sched.DefaultLabel(queue)
	}
	return *label
}

// labelMaster settles the label of the master's ask for anywhere, and records it in the context.
func (c *Cluster) labelMaster(context *pb.ApplicationSubmissionContext, ask *scheduler.Ask, queue string) {
	ask.Label = c.sched.Tree().Labelling.OfMaster(ask.Label, context.GetNodeLabelExpression(), c.labelOr(context.NodeLabelExpression, queue))
	if ask.Label == masterLabel(context) {
		return
	}
	if len(context.AmContainerResourceRequest) == 0 {
		context.AmContainerResourceRequest = []*pb.ResourceRequest{{
			Priority: &pb.Priority{Priority: new(int32(0))}, ResourceName: new(scheduler.Anywhere), Capability: context.Resource, NumContainers: new(int32(1)),
		}}
	}
	masterRequest(context).NodeLabelExpression = new(ask.Label)
}

func masterRequest(context *pb.ApplicationSubmissionContext) *pb.ResourceRequest {
	for _, request := range context.GetAmContainerResourceRequest() {
		if request.GetResourceName() == scheduler.Anywhere {
			return request
		}
	}
	return nil
}

func masterLabel(context *pb.ApplicationSubmissionContext) string {
	return masterRequest(context).GetNodeLabelExpression()
}
