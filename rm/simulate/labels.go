package simulate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

// A Label is a node label, and how many of the nodes have it.
type Label struct {
	Name   string
	Nodes  int
	Shared bool
}

// CheckLabels says why the labels cannot be given to a cluster of so many nodes.
func CheckLabels(labels []Label, nodes int) error {
	left := nodes
	for i, label := range labels {
		switch {
		case label.Name == "" || label.Nodes < 0:
			return fmt.Errorf("%s=%d is not a label's name and a number of nodes", label.Name, label.Nodes)
		case slices.ContainsFunc(labels[:i], func(other Label) bool { return other.Name == label.Name }):
			return fmt.Errorf("the label %s is given twice", label.Name)
		case label.Nodes > left:
			return fmt.Errorf("the labels are on more nodes than the %d that there are", nodes)
		}
		left -= label.Nodes
	}
	return nil
}

// addNodes gives the labels to the last of the hosts, unless the configuration has labels off.
func (r *replay) addNodes() {
	exclusive, ofHosts := map[string]bool{}, make([]string, len(r.Hosts))
	for _, label := range r.Labels {
		if r.Queues.Labelling.Enabled {
			exclusive[label.Name] = !label.Shared
			ofHosts = append(ofHosts[label.Nodes:], slices.Repeat([]string{label.Name}, label.Nodes)...)
		}
	}
	r.sched.SetLabels(exclusive)
	for i, host := range r.Hosts {
		n := r.sched.AddNode(ids.Node{Host: host.Name}, host.Rack, r.NodeSize)
		r.sched.SetLabel(n, ofHosts[i])
		r.sched.SetEligible(n, true)
	}
}

// labelsIn returns the labels of the job's master and tasks in a queue. A cluster without labels ignores those that jobs name.
func (u *run) labelsIn(queue string) (master, tasks string) {
	if len(u.Labels) == 0 {
		return "", ""
	}
	tasks = cmp.Or(u.job.label, u.sched.DefaultLabel(queue))
	return u.Queues.Labelling.OfMaster(u.job.masterLabel, u.job.label, tasks), tasks
}
