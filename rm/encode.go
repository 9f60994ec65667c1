package rm

import (
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
)

func convert[From, To any](from []From, one func(From) To) []To {
	if len(from) == 0 {
		return nil
	}
	to := make([]To, len(from))
	for i, item := range from {
		to[i] = one(item)
	}
	return to
}

// signedContainer returns a grant with the token that lets its master start it.
func signedContainer(types *resource.Types, g cluster.Grant) *pb.Container {
	container, signer, kind := g.Proto(types), g.Signer, pb.ContainerType_TASK
	if g.Master {
		kind = pb.ContainerType_APPLICATION_MASTER
	}
	container.ContainerToken = signer.ContainerKey.Issue(tokens.KindContainer, g.Node.Service, &pb.ContainerTokenIdentifier{
		ContainerId: container.Id, Resource: container.Resource, Priority: container.Priority,
		Version: container.Version, AllocationRequestId: container.AllocationRequestId,
		NmHostAddr: new(g.Node.ID.String()), AppSubmitter: &signer.User, LogAggregationContext: signer.Logs,
		CreationTime: new(g.Created.UnixMilli()), ExpiryTimeStamp: new(signer.Expiry.UnixMilli()),
		MasterKeyId: &signer.ContainerKey.ID, RmIdentifier: &signer.RM,
		NodeLabelExpression: new(""), ContainerType: &kind, ExecutionType: pb.ExecutionType_GUARANTEED.Enum(),
	})
	return container
}

func (s *settings) container(g cluster.Grant) *pb.Container { return signedContainer(s.types, g) }

// nodeToken returns the token with which an attempt logs in to a grant's node.
func nodeToken(g cluster.Grant) *pb.NMToken {
	node, signer := g.Node.ID.Proto(), g.Signer
	return &pb.NMToken{NodeId: node, Token: signer.NodeKey.Issue(tokens.KindNM, g.Node.Service, &pb.NMTokenIdentifier{
		AppAttemptId: signer.Attempt.Proto(), NodeId: node, AppSubmitter: &signer.User, KeyId: &signer.NodeKey.ID,
	})}
}

// masterToken returns the token with which a master logs in here, or nil without
// a key. The master fills in the service, and replaces its old token only if that is empty.
func masterToken(key *tokens.Key, attempt ids.Attempt) *pb.Token {
	if key == nil {
		return nil
	}
	return key.Issue(tokens.KindAMRM, "", &pb.AMRMTokenIdentifier{AppAttemptId: attempt.Proto(), KeyId: &key.ID})
}

func (s *settings) nodeReport(n cluster.NodeReport) *pb.NodeReport {
	report := &pb.NodeReport{
		NodeId: n.ID.Proto(), NodeState: &n.State, HttpAddress: &n.HTTP, RackName: &n.Rack,
		Capability: s.types.Proto(n.Capacity), Used: s.types.Proto(n.Used), NumContainers: new(int32(n.Containers)),
		HealthReport: new(n.Health.GetHealthReport()), LastHealthReportTime: new(n.Health.GetLastHealthReportTime()),
		ContainersUtilization: n.ContainerUse, NodeUtilization: n.HostUse,
	}
	if n.State == pb.NodeState_NS_DECOMMISSIONING && n.DrainTimeout >= 0 {
		report.DecommissioningTimeout = new(uint32(n.DrainTimeout))
	}
	return report
}
