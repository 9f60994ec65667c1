package simnode

import (
	"maps"
	"slices"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// report is a heartbeat, and the containers that it lists.
type report struct {
	request    *pb.NodeHeartbeatRequest
	containers []*container
}

func (n *Node) status(responseID int32) *pb.NodeStatus {
	return &pb.NodeStatus{
		NodeId: n.ID().Proto(), ResponseId: &responseID,
		NodeHealthStatus: &pb.NodeHealthStatus{
			IsNodeHealthy: new(n.complaint == ""), HealthReport: new(n.complaint), LastHealthReportTime: new(time.Now().UnixMilli()),
		},
		ContainersUtilization: idle, NodeUtilization: idle,
	}
}

var idle = &pb.ResourceUtilization{Pmem: new(int32(0)), Vmem: new(int32(0)), Cpu: new(float32(0))}

// report lists the running containers, and each end until one heartbeat with it has been answered.
func (n *Node) report(responseID int32) *report {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.finishDue()
	status := n.status(responseID)
	status.ContainersStatuses = make([]*pb.ContainerStatus, 0, len(n.containers))
	r := &report{containers: make([]*container, 0, len(n.containers)), request: &pb.NodeHeartbeatRequest{
		NodeStatus: status, LastKnownContainerTokenMasterKey: n.containerKeys[0].Proto(), LastKnownNmTokenMasterKey: n.nodeKeys[0].Proto(),
	}}
	for _, k := range n.containers {
		if !k.told {
			r.containers, status.ContainersStatuses = append(r.containers, k), append(status.ContainersStatuses, k.status)
		}
	}
	return r
}

func (n *Node) registration() *pb.RegisterNodeManagerRequest {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.finishDue()
	capacity := n.opts.Types.Proto(n.opts.Capacity)
	req := &pb.RegisterNodeManagerRequest{
		NodeId: n.ID().Proto(), HttpPort: &n.opts.HTTPPort, NmVersion: new(protocols.HadoopVersion),
		Resource: capacity, PhysicalResource: capacity, NodeStatus: n.status(0),
	}
	if n.opts.Label != "" {
		req.NodeLabels = &pb.NodeLabels{NodeLabels: []*pb.NodeLabel{{Name: &n.opts.Label}}}
	}
	if n.opts.Attributes != nil {
		req.NodeAttributes = &pb.NodeAttributes{NodeAttributes: n.opts.Attributes}
	}
	for _, app := range slices.SortedFunc(maps.Keys(n.apps), ids.App.Compare) {
		req.RunningApplications = append(req.RunningApplications, app.Proto())
	}
	for _, k := range n.containers {
		k.told = k.done()
		req.ContainerStatuses = append(req.ContainerStatuses, &pb.NMContainerStatus{
			ContainerId: k.status.GetContainerId(), ContainerState: k.status.State, Resource: k.status.GetCapability(),
			Diagnostics: k.status.Diagnostics, ContainerExitStatus: k.status.ExitStatus,
			Priority: k.grant.GetPriority(), CreationTime: k.grant.CreationTime, Version: k.grant.Version,
			NodeLabelExpression: k.grant.NodeLabelExpression, AllocationRequestId: k.grant.AllocationRequestId,
		})
	}
	return req
}
