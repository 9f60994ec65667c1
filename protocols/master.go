package protocols

import (
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// MasterProtocol serves application masters on the ResourceManager.
var MasterProtocol = hadooprpc.Protocol{Name: "org.apache.hadoop.yarn.api.ApplicationMasterProtocolPB", Version: 1}

// The methods of [MasterProtocol].
var (
	Allocate                  = method[pb.AllocateRequest, pb.AllocateResponse](MasterProtocol, "allocate")
	FinishApplicationMaster   = method[pb.FinishApplicationMasterRequest, pb.FinishApplicationMasterResponse](MasterProtocol, "finishApplicationMaster")
	RegisterApplicationMaster = method[pb.RegisterApplicationMasterRequest, pb.RegisterApplicationMasterResponse](MasterProtocol, "registerApplicationMaster")
)
