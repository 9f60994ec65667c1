package protocols

import (
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// AdminProtocol serves administrators on the ResourceManager.
var AdminProtocol = hadooprpc.Protocol{Name: "org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocolPB", Version: 1}

// The methods of [AdminProtocol].
var (
	AddToClusterNodeLabels              = method[pb.AddToClusterNodeLabelsRequest, pb.AddToClusterNodeLabelsResponse](AdminProtocol, "addToClusterNodeLabels")
	BatchSaveFederationQueuePolicies    = method[pb.BatchSaveFederationQueuePoliciesRequest, pb.BatchSaveFederationQueuePoliciesResponse](AdminProtocol, "batchSaveFederationQueuePolicies")
	CheckForDecommissioningNodes        = method[pb.CheckForDecommissioningNodesRequest, pb.CheckForDecommissioningNodesResponse](AdminProtocol, "checkForDecommissioningNodes")
	DeleteFederationApplication         = method[pb.DeleteFederationApplicationRequest, pb.DeleteFederationApplicationResponse](AdminProtocol, "deleteFederationApplication")
	DeleteFederationPoliciesByQueues    = method[pb.DeleteFederationQueuePoliciesRequest, pb.DeleteFederationQueuePoliciesResponse](AdminProtocol, "deleteFederationPoliciesByQueues")
	DeregisterSubCluster                = method[pb.DeregisterSubClusterRequest, pb.DeregisterSubClusterResponse](AdminProtocol, "deregisterSubCluster")
	GetFederationSubClusters            = method[pb.GetSubClustersRequest, pb.GetSubClustersResponse](AdminProtocol, "getFederationSubClusters")
	GetGroupsForUser                    = method[pb.GetGroupsForUserRequest, pb.GetGroupsForUserResponse](AdminProtocol, "getGroupsForUser")
	ListFederationQueuePolicies         = method[pb.QueryFederationQueuePoliciesRequest, pb.QueryFederationQueuePoliciesResponse](AdminProtocol, "listFederationQueuePolicies")
	MapAttributesToNodes                = method[pb.NodesToAttributesMappingRequest, pb.NodesToAttributesMappingResponse](AdminProtocol, "mapAttributesToNodes")
	RefreshAdminAcls                    = method[pb.RefreshAdminAclsRequest, pb.RefreshAdminAclsResponse](AdminProtocol, "refreshAdminAcls")
	RefreshClusterMaxPriority           = method[pb.RefreshClusterMaxPriorityRequest, pb.RefreshClusterMaxPriorityResponse](AdminProtocol, "refreshClusterMaxPriority")
	RefreshNodes                        = method[pb.RefreshNodesRequest, pb.RefreshNodesResponse](AdminProtocol, "refreshNodes")
	RefreshNodesResources               = method[pb.RefreshNodesResourcesRequest, pb.RefreshNodesResourcesResponse](AdminProtocol, "refreshNodesResources")
	RefreshQueues                       = method[pb.RefreshQueuesRequest, pb.RefreshQueuesResponse](AdminProtocol, "refreshQueues")
	RefreshServiceAcls                  = method[pb.RefreshServiceAclsRequest, pb.RefreshServiceAclsResponse](AdminProtocol, "refreshServiceAcls")
	RefreshSuperUserGroupsConfiguration = method[pb.RefreshSuperUserGroupsConfigurationRequest, pb.RefreshSuperUserGroupsConfigurationResponse](AdminProtocol, "refreshSuperUserGroupsConfiguration")
	RefreshUserToGroupsMappings         = method[pb.RefreshUserToGroupsMappingsRequest, pb.RefreshUserToGroupsMappingsResponse](AdminProtocol, "refreshUserToGroupsMappings")
	RemoveFromClusterNodeLabels         = method[pb.RemoveFromClusterNodeLabelsRequest, pb.RemoveFromClusterNodeLabelsResponse](AdminProtocol, "removeFromClusterNodeLabels")
	ReplaceLabelsOnNodes                = method[pb.ReplaceLabelsOnNodeRequest, pb.ReplaceLabelsOnNodeResponse](AdminProtocol, "replaceLabelsOnNodes")
	SaveFederationQueuePolicy           = method[pb.SaveFederationQueuePolicyRequest, pb.SaveFederationQueuePolicyResponse](AdminProtocol, "saveFederationQueuePolicy")
	UpdateNodeResource                  = method[pb.UpdateNodeResourceRequest, pb.UpdateNodeResourceResponse](AdminProtocol, "updateNodeResource")
)
