package metrics

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/internal/httpd/monitor"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
	"github.com/bobbin-yarn/bobbin/rm/web"
)

const memory, cores = resource.Memory, resource.VCores

// Beans reads the nodes and the queues only for a query that wants them.
func (a Active) Beans(b *monitor.Beans) {
	all := a.RM.Metrics()
	nodes := all.Nodes.States
	b.Add("ClusterMetrics", "yarn", httpd.Fields{
		"tag.ClusterMetrics", "ResourceManager", "CapabilityMB", all.Total[memory], "CapabilityVirtualCores", all.Total[cores],
		"ContainerAssignedPerSecond", all.GrantsPerSecond, "NumActiveNMs", nodes[pb.NodeState_NS_RUNNING],
		"NumDecommissionedNMs", nodes[pb.NodeState_NS_DECOMMISSIONED], "NumDecommissioningNMs", nodes[pb.NodeState_NS_DECOMMISSIONING],
		"NumLostNMs", nodes[pb.NodeState_NS_LOST], "NumRebootedNMs", nodes[pb.NodeState_NS_REBOOTED],
		"NumShutdownNMs", nodes[pb.NodeState_NS_SHUTDOWN], "NumUnhealthyNMs", nodes[pb.NodeState_NS_UNHEALTHY],
		"RmDispatcherEventQueueSize", 0, "SchedulerDispatcherEventQueueSize", 0, // events are handled as they come
		"UtilizedMB", all.Nodes.UsedMiB, "UtilizedVirtualCores", int64(all.Nodes.UsedCores),
	})
	if b.Wants("RMNMInfo") {
		b.AddPlain("RMNMInfo", "org.apache.hadoop.yarn.server.resourcemanager.RMNMInfo", httpd.Fields{"LiveNodeManagers", a.liveNodes()})
	}
	if !b.WantsAny("QueueMetrics") {
		return
	}
	queues, tree := a.RM.Queues()
	for _, q := range queues {
		name := "QueueMetrics"
		for depth, part := range strings.Split(q.Conf.Path, ".") {
			name += fmt.Sprintf(",q%d=%s", depth, part)
		}
		if b.Wants(name) {
			b.Add(name, "yarn", append(queueBean(q), dialectBean(q, tree)...))
		}
	}
}

// liveNodes is a list in JSON, which the bean holds as a string.
func (a Active) liveNodes() string {
	var nodes [][]byte
	for n := range web.Stream(a.RM, a.RM.NodeIDs(), (*cluster.Cluster).NodeReport) {
		if web.Present(n.State) {
			nodes = append(nodes, httpd.Marshal(httpd.Fields{
				"HostName", n.ID.Host, "Rack", n.Rack, "State", web.NodeState(n.State), "NodeId", n.ID, "NodeHTTPAddress", n.HTTP,
				"LastHealthUpdate", n.Health.GetLastHealthReportTime(), "HealthReport", n.Health.GetHealthReport(), "NodeManagerVersion", n.Version,
				"NumContainers", n.Containers, "UsedMemoryMB", n.Used[memory], "AvailableMemoryMB", n.Capacity[memory] - n.Used[memory],
			}))
		}
	}
	return "[" + string(bytes.Join(nodes, []byte(","))) + "]"
}

func queueBean(q *web.Queue) httpd.Fields {
	own, users := q.Shares[0], 0
	for _, u := range q.Users {
		if u.Asking {
			users++
		}
	}
	free := own.Guarantee.Minus(own.Used()).Max(resource.Vector{})
	if q.Fair != (resource.Vector{}) || q.Conf.Parent == nil {
		free = q.Fair.Max(own.Guarantee).Minus(own.Used()).Max(resource.Vector{})
	}
	f := httpd.Fields{"tag.Queue", q.Conf.Path}
	for i, age := range cluster.RunningAges {
		f = append(f, fmt.Sprint("running_", int(age.Minutes())), q.ByAge[i])
	}
	return append(f, "ActiveApplications", q.Asking, "ActiveUsers", users,
		"AggregateContainersAllocated", q.Granted(), "AggregateContainersReleased", q.Released, "AggregateContainersPreempted", q.Preempted,
		"AggregateNodeLocalContainersAllocated", q.OnHost, "AggregateRackLocalContainersAllocated", q.InRack,
		"AggregateOffSwitchContainersAllocated", q.Elsewhere,
		"AllocatedContainers", own.Containers, "AllocatedMB", own.Allocated[memory], "AllocatedVCores", own.Allocated[cores],
		"AppsCompleted", q.Finished, "AppsFailed", q.Failed, "AppsKilled", q.Killed,
		"AppsPending", q.Pending, "AppsRunning", q.Running, "AppsSubmitted", q.Submitted,
		"AvailableMB", free[memory], "AvailableVCores", free[cores],
		"PendingContainers", own.Asked, "PendingMB", own.Pending[memory], "PendingVCores", own.Pending[cores],
		"ReservedContainers", own.Reservations, "ReservedMB", own.Reserved[memory], "ReservedVCores", own.Reserved[cores])
}

func dialectBean(q *web.Queue, tree *queueconf.Tree) (f httpd.Fields) {
	own := q.Shares[0]
	add := func(name string, v resource.Vector) { f = append(f, name+"MB", v[memory], name+"VCores", v[cores]) }
	switch parts := own.Capacities; tree.Scheduler {
	case queueconf.Capacity:
		f = httpd.Fields{
			"UsedCapacity", own.OfGuarantee, "AbsoluteUsedCapacity", own.OfTotal,
			"GuaranteedCapacity", parts.GetCapacity(), "GuaranteedAbsoluteCapacity", parts.GetAbsoluteCapacity(),
			"MaxCapacity", parts.GetMaxCapacity(), "MaxAbsoluteCapacity", parts.GetAbsoluteMaxCapacity(),
		}
		add("AMResourceLimit", own.MasterLimit)
		add("UsedAMResource", own.Masters)
		add("Guaranteed", own.Guarantee)
		add("MaxCapacity", own.Maximum)
	case queueconf.Fair:
		f = httpd.Fields{"tag.SchedulingPolicy", web.FairPolicy(q.Conf), "MaxApps", q.Conf.MaxRunning}
		add("AmResourceUsage", own.Masters)
		add("MaxAMShare", own.MasterLimit)
		add("FairShare", q.Fair)
		add("SteadyFairShare", q.SteadyFair)
		add("MinShare", own.Guarantee)
		add("MaxShare", own.Maximum)
	}
	return f
}
