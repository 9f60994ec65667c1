package protocols

import (
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// ClientProtocol serves clients on the ResourceManager.
var ClientProtocol = hadooprpc.Protocol{Name: "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB", Version: 1}

// The methods of [ClientProtocol].
var (
	CancelDelegationToken       = method[pb.CancelDelegationTokenRequest, pb.CancelDelegationTokenResponse](ClientProtocol, "cancelDelegationToken")
	DeleteReservation           = method[pb.ReservationDeleteRequest, pb.ReservationDeleteResponse](ClientProtocol, "deleteReservation")
	FailApplicationAttempt      = method[pb.FailApplicationAttemptRequest, pb.FailApplicationAttemptResponse](ClientProtocol, "failApplicationAttempt")
	ForceKillApplication        = method[pb.KillApplicationRequest, pb.KillApplicationResponse](ClientProtocol, "forceKillApplication")
	GetApplicationAttemptReport = method[pb.GetApplicationAttemptReportRequest, pb.GetApplicationAttemptReportResponse](ClientProtocol, "getApplicationAttemptReport")
	GetApplicationAttempts      = method[pb.GetApplicationAttemptsRequest, pb.GetApplicationAttemptsResponse](ClientProtocol, "getApplicationAttempts")
	GetApplicationReport        = method[pb.GetApplicationReportRequest, pb.GetApplicationReportResponse](ClientProtocol, "getApplicationReport")
	GetApplications             = method[pb.GetApplicationsRequest, pb.GetApplicationsResponse](ClientProtocol, "getApplications")
	GetAttributesToNodes        = method[pb.GetAttributesToNodesRequest, pb.GetAttributesToNodesResponse](ClientProtocol, "getAttributesToNodes")
	GetClusterMetrics           = method[pb.GetClusterMetricsRequest, pb.GetClusterMetricsResponse](ClientProtocol, "getClusterMetrics")
	GetClusterNodeAttributes    = method[pb.GetClusterNodeAttributesRequest, pb.GetClusterNodeAttributesResponse](ClientProtocol, "getClusterNodeAttributes")
	GetClusterNodeLabels        = method[pb.GetClusterNodeLabelsRequest, pb.GetClusterNodeLabelsResponse](ClientProtocol, "getClusterNodeLabels")
	GetClusterNodes             = method[pb.GetClusterNodesRequest, pb.GetClusterNodesResponse](ClientProtocol, "getClusterNodes")
	GetContainerReport          = method[pb.GetContainerReportRequest, pb.GetContainerReportResponse](ClientProtocol, "getContainerReport")
	GetContainers               = method[pb.GetContainersRequest, pb.GetContainersResponse](ClientProtocol, "getContainers")
	GetDelegationToken          = method[pb.GetDelegationTokenRequest, pb.GetDelegationTokenResponse](ClientProtocol, "getDelegationToken")
	GetLabelsToNodes            = method[pb.GetLabelsToNodesRequest, pb.GetLabelsToNodesResponse](ClientProtocol, "getLabelsToNodes")
	GetNewApplication           = method[pb.GetNewApplicationRequest, pb.GetNewApplicationResponse](ClientProtocol, "getNewApplication")
	GetNewReservation           = method[pb.GetNewReservationRequest, pb.GetNewReservationResponse](ClientProtocol, "getNewReservation")
	GetNodeToLabels             = method[pb.GetNodesToLabelsRequest, pb.GetNodesToLabelsResponse](ClientProtocol, "getNodeToLabels")
	GetNodesToAttributes        = method[pb.GetNodesToAttributesRequest, pb.GetNodesToAttributesResponse](ClientProtocol, "getNodesToAttributes")
	GetQueueInfo                = method[pb.GetQueueInfoRequest, pb.GetQueueInfoResponse](ClientProtocol, "getQueueInfo")
	GetQueueUserAcls            = method[pb.GetQueueUserAclsInfoRequest, pb.GetQueueUserAclsInfoResponse](ClientProtocol, "getQueueUserAcls")
	GetResourceProfile          = method[pb.GetResourceProfileRequest, pb.GetResourceProfileResponse](ClientProtocol, "getResourceProfile")
	GetResourceProfiles         = method[pb.GetAllResourceProfilesRequest, pb.GetAllResourceProfilesResponse](ClientProtocol, "getResourceProfiles")
	GetResourceTypeInfo         = method[pb.GetAllResourceTypeInfoRequest, pb.GetAllResourceTypeInfoResponse](ClientProtocol, "getResourceTypeInfo")
	ListReservations            = method[pb.ReservationListRequest, pb.ReservationListResponse](ClientProtocol, "listReservations")
	MoveApplicationAcrossQueues = method[pb.MoveApplicationAcrossQueuesRequest, pb.MoveApplicationAcrossQueuesResponse](ClientProtocol, "moveApplicationAcrossQueues")
	RenewDelegationToken        = method[pb.RenewDelegationTokenRequest, pb.RenewDelegationTokenResponse](ClientProtocol, "renewDelegationToken")
	SignalToContainer           = method[pb.SignalContainerRequest, pb.SignalContainerResponse](ClientProtocol, "signalToContainer")
	SubmitApplication           = method[pb.SubmitApplicationRequest, pb.SubmitApplicationResponse](ClientProtocol, "submitApplication")
	SubmitReservation           = method[pb.ReservationSubmissionRequest, pb.ReservationSubmissionResponse](ClientProtocol, "submitReservation")
	UpdateApplicationPriority   = method[pb.UpdateApplicationPriorityRequest, pb.UpdateApplicationPriorityResponse](ClientProtocol, "updateApplicationPriority")
	UpdateApplicationTimeouts   = method[pb.UpdateApplicationTimeoutsRequest, pb.UpdateApplicationTimeoutsResponse](ClientProtocol, "updateApplicationTimeouts")
	UpdateReservation           = method[pb.ReservationUpdateRequest, pb.ReservationUpdateResponse](ClientProtocol, "updateReservation")
)
