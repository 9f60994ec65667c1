package cluster

import (
	"maps"
	"testing"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/labels"
)

// labelledSim has the nodes plain, gpu and ssd, of which the last two have their name as a label.
func labelledSim(t *testing.T, settings map[string]string) (*sim, *labels.Table) {
	all := map[string]string{conf.LabelsOn.Name(): "true", conf.QueueChildren.For("root").Name(): "default", conf.CapacityMasterShare.Name(): "1"}
	for _, path := range []string{"root.default", "root.default.accessible-node-labels.gpu", "root.default.accessible-node-labels.ssd"} {
		all[conf.QueueCapacity.For(path).Name()] = "100"
	}
	maps.Copy(all, settings)
	s, table := newSimWith(t, all), labels.NewTable()
	s.must(table.Add(&pb.AddToClusterNodeLabelsRequest{DeprecatedNodeLabels: []string{"gpu", "ssd"}}))
	s.must(table.Replace(&pb.ReplaceLabelsOnNodeRequest{NodeToLabels: labels.Entries(map[ids.Node]string{{Host: "gpu"}: "gpu", {Host: "ssd"}: "ssd"})}))
	s.SetLabels(table)
	for _, host := range []string{"plain", "gpu", "ssd"} {
		s.addNode(host, 8)
	}
	return s, table
}

func TestWhichLabelAnAskGets(t *testing.T) {
	ofQueue := map[string]string{conf.QueueDefaultLabel.For("root.default").Name(): "ssd"}
	enforced := map[string]string{conf.LabelsEnforced.Name(): "gpu"}
	for name, c := range map[string]struct {
		settings     map[string]string
		ofApp, ofAsk *string
		master, task string
	}{
		"none":                         {nil, nil, nil, "plain", "plain"},
		"the queue's":                  {ofQueue, nil, nil, "ssd", "ssd"},
		"the application's":            {ofQueue, new("gpu"), nil, "gpu", "gpu"},
		"its own":                      {ofQueue, new("gpu"), new("ssd"), "gpu", "ssd"},
		"none, expressly":              {ofQueue, nil, new(""), "ssd", "plain"},
		"the masters'":                 {map[string]string{conf.MasterLabel.Name(): "ssd"}, new("gpu"), nil, "ssd", "gpu"},
		"enforced on the application":  {enforced, new("gpu"), new("ssd"), "gpu", "gpu"},
		"enforced against another ask": {enforced, nil, new("gpu"), "plain", "plain"},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := labelledSim(t, c.settings)
			j := s.run(func(context *submission) { context.NodeLabelExpression = c.ofApp })
			want(t, "the master's host", j.master().Node.ID.Host, c.master)
			ask := asking(1, gib(1))
			ask.Ask[0].NodeLabelExpression = c.ofAsk
			want(t, "the task's host", j.call(ask).Granted[0].Node.ID.Host, c.task)
		})
	}
}

func TestAMasterKeepsItsLabelThroughARestartAndAFailure(t *testing.T) {
	s, table := labelledSim(t, map[string]string{conf.QueueDefaultLabel.For("root.default").Name(): "gpu"})
	s.config.AvoidHostsBelow = 0.5 // of the label's one host, which it therefore does not avoid
	j := s.run()
	master := j.master()
	s.restart()
	s.SetLabels(table)
	for _, n := range s.fleet {
		n.register()
		n.beat()
	}
	want(t, "MiB in use on gpu", s.Partitions()[1].Allocated[resource.Memory], 1024)
	s.exit(master, 1, "")
	j.register()
	want(t, "the second master's host", j.master().Node.ID.Host, "gpu")
	want(t, "the label in the report", j.report().GetAmNodeLabelExpression(), "gpu")
}
