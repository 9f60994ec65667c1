package rm

import (
	"context"
	"slices"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
)

// handleClusterReports adds the calls that report on nodes, queues and resources.
func (s *clientService) handleClusterReports(server *hadooprpc.Server) {
	protocols.GetClusterMetrics.Handle(server, s.clusterMetrics)
	protocols.GetClusterNodes.Handle(server, s.nodes)
	protocols.GetQueueInfo.Handle(server, s.queue)
	protocols.GetQueueUserAcls.Handle(server, s.queueACLs)
	protocols.GetResourceProfiles.Handle(server, s.allProfiles)
	protocols.GetResourceProfile.Handle(server, s.profile)
	protocols.GetResourceTypeInfo.Handle(server, s.resourceTypes)
}

func (s *clientService) clusterMetrics(context.Context, *pb.GetClusterMetricsRequest) (*pb.GetClusterMetricsResponse, error) {
	states := s.metrics().Nodes.States
	count := func(of ...pb.NodeState) *int32 {
		var sum int32
		for _, state := range of {
			sum += int32(states[state])
		}
		return &sum
	}
	return &pb.GetClusterMetricsResponse{ClusterMetrics: &pb.YarnClusterMetrics{
		NumNodeManagers: count(pb.NodeState_NS_RUNNING, pb.NodeState_NS_UNHEALTHY, pb.NodeState_NS_DECOMMISSIONING),
		NumActiveNms:    count(pb.NodeState_NS_RUNNING), NumUnhealthyNms: count(pb.NodeState_NS_UNHEALTHY),
		NumDecommissioningNms: count(pb.NodeState_NS_DECOMMISSIONING), NumDecommissionedNms: count(pb.NodeState_NS_DECOMMISSIONED),
		NumLostNms: count(pb.NodeState_NS_LOST), NumRebootedNms: count(pb.NodeState_NS_REBOOTED), NumShutdownNms: count(pb.NodeState_NS_SHUTDOWN),
	}}, nil
}

func (s *services) nodeIDs() (all []ids.Node) {
	s.core.update(func(c *cluster.Cluster) { all = c.NodeIDs() })
	slices.SortFunc(all, ids.Node.Compare)
	return all
}

func (s *clientService) nodes(ctx context.Context, req *pb.GetClusterNodesRequest) (*pb.GetClusterNodesResponse, error) {
	leave, err := enter(ctx, s.core.listing)
	if err != nil {
		return nil, err
	}
	defer leave()
	resp := new(pb.GetClusterNodesResponse)
	for _, node := range gather(s.core, s.nodeIDs(), (*cluster.Cluster).NodeReport) {
		if anyOrHas(req.GetNodeStates(), node.State) {
			report := s.nodeReport(node)
			report.NodeAttributes = s.attributes.of(node.ID.Host)
			resp.NodeReports = append(resp.NodeReports, report)
		}
	}
	return resp, nil
}

// queue answers an unknown name with an empty reply, as stock does.
func (s *clientService) queue(ctx context.Context, req *pb.GetQueueInfoRequest) (*pb.GetQueueInfoResponse, error) {
	var info *pb.QueueInfo
	var apps []ids.App
	s.core.update(func(c *cluster.Cluster) {
		info = c.QueueInfo(req.GetQueueName(), req.GetIncludeChildQueues(), req.GetRecursive())
		if req.GetIncludeApplications() {
			apps = c.AppsIn(req.GetQueueName())
		}
	})
	if info != nil && len(apps) > 0 {
		viewable := appFilter{GetApplicationsRequest: new(pb.GetApplicationsRequest), viewableOnly: true}
		by := s.caller(ctx)
		info.Applications = s.appReports(by, s.filterApps(by, apps, viewable), nil)
	}
	return &pb.GetQueueInfoResponse{QueueInfo: info}, nil
}

func (s *clientService) queueACLs(ctx context.Context, _ *pb.GetQueueUserAclsInfoRequest) (*pb.GetQueueUserAclsInfoResponse, error) {
	by, resp := s.queueCaller(ctx), new(pb.GetQueueUserAclsInfoResponse)
	s.core.update(func(c *cluster.Cluster) { resp.QueueUserAcls = c.QueueACLs(by) })
	return resp, nil
}

func (s *clientService) checkProfiles() error {
	if s.profiles != nil {
		return nil
	}
	return yarnerr.FeatureNotEnabled.Errorf("Resource profile is not enabled, please enable resource profile feature "+
		"before using its functions. (by setting %s to true)", conf.RMProfiles.Name())
}

func (s *clientService) allProfiles(context.Context, *pb.GetAllResourceProfilesRequest) (*pb.GetAllResourceProfilesResponse, error) {
	return &pb.GetAllResourceProfilesResponse{ResourceProfiles: s.profilesProto()}, s.checkProfiles()
}

func (s *clientService) profile(_ context.Context, req *pb.GetResourceProfileRequest) (*pb.GetResourceProfileResponse, error) {
	if err := s.checkProfiles(); err != nil {
		return nil, err
	}
	size, ok := s.profiles[req.GetProfile()]
	if !ok {
		return nil, yarnerr.General.Errorf("Resource profile '%s' not found", req.GetProfile())
	}
	return &pb.GetResourceProfileResponse{Resources: s.types.Proto(size)}, nil
}

func (s *clientService) resourceTypes(context.Context, *pb.GetAllResourceTypeInfoRequest) (*pb.GetAllResourceTypeInfoResponse, error) {
	return &pb.GetAllResourceTypeInfoResponse{ResourceTypeInfo: s.typesProto()}, nil
}
