package simnode

import (
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/hadooprpc/pbwire"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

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
// It is encoded as it is written: the request has only unknown fields.
func (n *Node) report(responseID int32) *pb.NodeHeartbeatRequest {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.finishDue()
	if n.constant == nil {
		status := n.status(0)
		status.ResponseId = nil
		n.constant, _ = proto.Marshal(status) // neither has a required field
		n.knownKeys, _ = proto.Marshal(&pb.NodeHeartbeatRequest{
			LastKnownContainerTokenMasterKey: n.containerKeys[0].Proto(), LastKnownNmTokenMasterKey: n.nodeKeys[0].Proto(),
		})
	}
	b, start := pbwire.Open(n.request.ProtoReflect().GetUnknown()[:0], 1)
	b = pbwire.Int(append(b, n.constant...), 2, responseID)
	for i := range n.containers {
		k := &n.containers[i]
		if k.listed = unlisted; k.told {
			continue
		}
		if k.listed, b = listedRunning, append(b, k.status...); k.done {
			k.listed = listedDone
		}
	}
	n.request.ProtoReflect().SetUnknown(append(pbwire.Close(b, start), n.knownKeys...))
	return &n.request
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
	for i := range n.containers {
		k := &n.containers[i]
		k.told = k.done
		grant, status := k.decoded()
		req.ContainerStatuses = append(req.ContainerStatuses, &pb.NMContainerStatus{
			ContainerId: status.GetContainerId(), ContainerState: status.State, Resource: status.GetCapability(),
			Diagnostics: status.Diagnostics, ContainerExitStatus: status.ExitStatus,
			Priority: grant.GetPriority(), CreationTime: grant.CreationTime, Version: grant.Version,
			NodeLabelExpression: grant.NodeLabelExpression, AllocationRequestId: grant.AllocationRequestId,
		})
	}
	return req
}
