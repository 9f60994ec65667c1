package rest

import (
	"math"
	"net/http"

	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

func (o server) metrics(w http.ResponseWriter, _ *http.Request) {
	m := o.Metrics()
	free := m.Total.Minus(m.Allocated).Minus(m.Reserved).Max(resource.Vector{})
	nodes, total := m.Nodes.States, 0
	for _, count := range nodes {
		total += count
	}
	const memory, cores = resource.Memory, resource.VCores
	httpd.JSON(w, map[string]any{"clusterMetrics": map[string]any{
		"appsSubmitted": m.AppsSubmitted, "appsPending": m.AppsPending, "appsRunning": m.AppsRunning,
		"appsCompleted": m.AppsCompleted, "appsFailed": m.AppsFailed, "appsKilled": m.AppsKilled,

		"totalMB": m.Total[memory], "totalVirtualCores": m.Total[cores],
		"availableMB": free[memory], "availableVirtualCores": m.Total[cores] - m.Allocated[cores] - m.Reserved[cores],
		"allocatedMB": m.Allocated[memory], "allocatedVirtualCores": m.Allocated[cores],
		"reservedMB": m.Reserved[memory], "reservedVirtualCores": m.Reserved[cores],
		"pendingMB": m.Pending[memory], "pendingVirtualCores": m.Pending[cores],
		"utilizedMB": m.Nodes.UsedMiB, "utilizedVirtualCores": int64(m.Nodes.UsedCores),
		"utilizedMBPercent":           percent(float64(m.Nodes.UsedMiB), m.Total[memory]),
		"utilizedVirtualCoresPercent": percent(m.Nodes.UsedCores, m.Total[cores]),

		"containersAllocated": m.AllocatedContainers, "containersReserved": m.ReservedContainers,
		"containersPending": m.PendingContainers, "containerAssignedPerSecond": m.GrantsPerSecond,

		"totalNodes": total, "activeNodes": nodes[pb.NodeState_NS_RUNNING], "unhealthyNodes": nodes[pb.NodeState_NS_UNHEALTHY],
		"decommissioningNodes": nodes[pb.NodeState_NS_DECOMMISSIONING], "decommissionedNodes": nodes[pb.NodeState_NS_DECOMMISSIONED],
		"lostNodes": nodes[pb.NodeState_NS_LOST], "rebootedNodes": nodes[pb.NodeState_NS_REBOOTED],
		"shutdownNodes": nodes[pb.NodeState_NS_SHUTDOWN],

		"crossPartitionMetricsAvailable":          true,
		"totalClusterResourcesAcrossPartition":    o.amount(m.Total),
		"totalUsedResourcesAcrossPartition":       o.amount(m.Allocated.Plus(m.Reserved)),
		"totalReservedResourcesAcrossPartition":   o.amount(m.Reserved),
		"totalAllocatedContainersAcrossPartition": m.AllocatedContainers,

		// There is no dispatcher thread to watch, and events are handled as they come.
		"rmSchedulerBusyPercent": -1, "rmEventQueueSize": 0, "schedulerEventQueueSize": 0,
	}})
}

func percent(part float64, whole int64) int {
	if whole <= 0 {
		return 0
	}
	return int(part * 100 / float64(whole))
}

// amount returns stock's ResourceInfo.
func (o server) amount(v resource.Vector) map[string]any {
	var each []map[string]any
	for i, t := range o.Types.All() {
		each = append(each, map[string]any{
			"name": t.Name, "units": t.Units, "value": v[i], "resourceType": "COUNTABLE",
			"minimumAllocation": 0, "maximumAllocation": int64(math.MaxInt64), "attributes": struct{}{},
		})
	}
	return map[string]any{
		"memory": v[resource.Memory], "vCores": v[resource.VCores],
		"resourceInformations": map[string]any{"resourceInformation": each},
	}
}
