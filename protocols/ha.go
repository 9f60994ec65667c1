package protocols

import (
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// HAProtocol is served on the admin port of every ResourceManager under HA, active or not.
var HAProtocol = hadooprpc.Protocol{Name: "org.apache.hadoop.ha.HAServiceProtocol", Version: 1}

// The methods of [HAProtocol].
var (
	GetServiceStatus     = method[pb.GetServiceStatusRequest, pb.GetServiceStatusResponse](HAProtocol, "getServiceStatus")
	MonitorHealth        = method[pb.MonitorHealthRequest, pb.MonitorHealthResponse](HAProtocol, "monitorHealth")
	TransitionToActive   = method[pb.TransitionToActiveRequest, pb.TransitionToActiveResponse](HAProtocol, "transitionToActive")
	TransitionToObserver = method[pb.TransitionToObserverRequest, pb.TransitionToObserverResponse](HAProtocol, "transitionToObserver")
	TransitionToStandby  = method[pb.TransitionToStandbyRequest, pb.TransitionToStandbyResponse](HAProtocol, "transitionToStandby")
)
