package protocols

import (
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// ContainerProtocol serves masters and the ResourceManager on a NodeManager.
var ContainerProtocol = hadooprpc.Protocol{Name: "org.apache.hadoop.yarn.api.ContainerManagementProtocolPB", Version: 1}

// The methods of [ContainerProtocol].
var (
	CommitLastReInitialization   = method[pb.ContainerId, pb.CommitResponse](ContainerProtocol, "commitLastReInitialization")
	GetContainerStatuses         = method[pb.GetContainerStatusesRequest, pb.GetContainerStatusesResponse](ContainerProtocol, "getContainerStatuses")
	GetLocalizationStatuses      = method[pb.GetLocalizationStatusesRequest, pb.GetLocalizationStatusesResponse](ContainerProtocol, "getLocalizationStatuses")
	IncreaseContainersResource   = method[pb.IncreaseContainersResourceRequest, pb.IncreaseContainersResourceResponse](ContainerProtocol, "increaseContainersResource")
	Localize                     = method[pb.ResourceLocalizationRequest, pb.ResourceLocalizationResponse](ContainerProtocol, "localize")
	ReInitializeContainer        = method[pb.ReInitializeContainerRequest, pb.ReInitializeContainerResponse](ContainerProtocol, "reInitializeContainer")
	RestartContainer             = method[pb.ContainerId, pb.RestartContainerResponse](ContainerProtocol, "restartContainer")
	RollbackLastReInitialization = method[pb.ContainerId, pb.RollbackResponse](ContainerProtocol, "rollbackLastReInitialization")
	SignalToContainerOnNode      = method[pb.SignalContainerRequest, pb.SignalContainerResponse](ContainerProtocol, "signalToContainer")
	StartContainers              = method[pb.StartContainersRequest, pb.StartContainersResponse](ContainerProtocol, "startContainers")
	StopContainers               = method[pb.StopContainersRequest, pb.StopContainersResponse](ContainerProtocol, "stopContainers")
	UpdateContainer              = method[pb.ContainerUpdateRequest, pb.ContainerUpdateResponse](ContainerProtocol, "updateContainer")
)
