package rm

import (
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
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
	if n.Label != "" {
		report.NodeLabels = []string{n.Label}
	}
	if n.State == pb.NodeState_NS_DECOMMISSIONING && n.DrainTimeout >= 0 {
		report.DecommissioningTimeout = new(uint32(n.DrainTimeout))
	}
	return report
}
