// Package metrics gives the ResourceManager's figures to /jmx and /metrics.
package metrics

import (
	"errors"
	"strings"

	"github.com/bobbin-yarn/bobbin/internal/httpd/monitor"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
	"github.com/bobbin-yarn/bobbin/rm/scheduler"
	"github.com/bobbin-yarn/bobbin/rm/web"
)

// Standby is the source of a ResourceManager that knows nothing of the cluster.
type Standby struct{}

// Beans adds none.
func (Standby) Beans(*monitor.Beans) {}

// Metrics says only that it is not active.
func (Standby) Metrics(m *monitor.Metrics) { flagActive(m, false) }

// Ready keeps a load balancer's clients away.
func (Standby) Ready() error { return errors.New("this ResourceManager is on standby") }

func flagActive(m *monitor.Metrics, active bool) {
	m.Flag("resourcemanager_active", "Whether this ResourceManager is the active one.", active)
}

// Active is the source of an active ResourceManager.
type Active struct{ RM *web.RM }

// Ready waits for a turn of the cluster.
func (a Active) Ready() error {
	a.RM.Metrics()
	return nil
}

// Metrics has no label for an application, a user or a node, so a scrape grows only with the queues.
func (a Active) Metrics(m *monitor.Metrics) {
	flagActive(m, true)
	all := a.RM.Metrics()
	for state := pb.NodeState_NS_RUNNING; int(state) < len(all.Nodes.States); state++ {
		m.Gauge("nodes", "Nodes in each state.", []string{"state", strings.ToLower(web.NodeState(state))}, float64(all.Nodes.States[state]))
	}
	m.Gauge("hosts_used_memory_bytes", "Memory that the nodes' hosts really use.", nil, float64(all.Nodes.UsedMiB<<20))
	m.Gauge("hosts_used_cores", "Cores that the nodes' hosts really use.", nil, all.Nodes.UsedCores)
	queues, tree := a.RM.Queues()
	for _, share := range queues[0].Shares {
		m.Resources("cluster_resources", "What the usable nodes offer.", []string{"partition", share.Label}, a.RM.Types, share.Total)
	}
	for _, q := range queues {
		counts(m, q)
		for _, share := range q.Shares {
			a.amounts(m, q, share)
		}
		if tree.Scheduler == queueconf.Fair {
			m.Resources("queue_fair_share", "A queue's present fair share.", []string{"queue", q.Conf.Path, "partition", ""}, a.RM.Types, q.Fair)
		}
	}
}

func counts(m *monitor.Metrics, q *web.Queue) {
	with := func(label, value string) []string { return []string{"queue", q.Conf.Path, label, value} }
	m.Gauge("queue_leaf", "Whether a queue is a leaf. A parent's figures include its children's.", with("state", strings.ToLower(q.State.String()[len("Q_"):])),
		map[bool]float64{true: 1}[q.Conf.Leaf])
	const live, ended, granted = "Applications, which are pending until their first container.", "Applications that have ended.",
		"Containers granted, by how near they were to a place asked for."
	m.Gauge("queue_applications", live, with("state", "pending"), float64(q.Pending))
	m.Gauge("queue_applications", live, with("state", "running"), float64(q.Running))
	m.Counter("queue_applications_submitted_total", "Applications accepted.", []string{"queue", q.Conf.Path}, float64(q.Submitted))
	m.Counter("queue_applications_ended_total", ended, with("state", "finished"), float64(q.Finished))
	m.Counter("queue_applications_ended_total", ended, with("state", "failed"), float64(q.Failed))
	m.Counter("queue_applications_ended_total", ended, with("state", "killed"), float64(q.Killed))
	m.Counter("queue_containers_granted_total", granted, with("locality", "host"), float64(q.OnHost))
	m.Counter("queue_containers_granted_total", granted, with("locality", "rack"), float64(q.InRack))
	m.Counter("queue_containers_granted_total", granted, with("locality", "any"), float64(q.Elsewhere))
	m.Counter("queue_containers_preempted_total", "Containers that preemption took.", []string{"queue", q.Conf.Path}, float64(q.Preempted))
}

func (a Active) amounts(m *monitor.Metrics, q *web.Queue, share scheduler.ShareReport) {
	labels := []string{"queue", q.Conf.Path, "partition", share.Label}
	amount := func(name, help string, v resource.Vector) { m.Resources("queue_"+name, help, labels, a.RM.Types, v) }
	amount("allocated", "What a queue's containers hold.", share.Allocated)
	amount("reserved", "What is set aside on nodes for a queue's large asks.", share.Reserved)
	amount("pending", "What a queue's applications wait for.", share.Pending)
	amount("guaranteed", "A queue's guarantee.", share.Guarantee)
	amount("maximum", "A queue's maximum.", share.Maximum)
	if q.Conf.Leaf && q.Conf.MasterShare >= 0 {
		amount("masters", "What a leaf's masters hold.", share.Masters)
		amount("masters_limit", "What a leaf's masters may hold.", share.MasterLimit)
	}
	for _, of := range []struct {
		state string
		count int
	}{{"allocated", share.Containers}, {"reserved", share.Reservations}, {"pending", share.Asked}} {
		m.Gauge("queue_containers", "Containers in each state.", []string{"queue", q.Conf.Path, "partition", share.Label, "state", of.state}, float64(of.count))
	}
}
