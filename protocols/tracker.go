package protocols

import (
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// TrackerProtocol serves NodeManagers on the ResourceManager.
var TrackerProtocol = hadooprpc.Protocol{Name: "org.apache.hadoop.yarn.server.api.ResourceTrackerPB", Version: 1}

// The methods of [TrackerProtocol].
var (
	NodeHeartbeat         = method[pb.NodeHeartbeatRequest, pb.NodeHeartbeatResponse](TrackerProtocol, "nodeHeartbeat")
	RegisterNodeManager   = method[pb.RegisterNodeManagerRequest, pb.RegisterNodeManagerResponse](TrackerProtocol, "registerNodeManager")
	UnRegisterNodeManager = method[pb.UnRegisterNodeManagerRequest, pb.UnRegisterNodeManagerResponse](TrackerProtocol, "unRegisterNodeManager")
)
