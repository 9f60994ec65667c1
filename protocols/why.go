package protocols

import (
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// WhyProtocol is Bobbin's own. It is served beside [ClientProtocol].
var WhyProtocol = hadooprpc.Protocol{Name: "bobbin.WhyProtocol", Version: 1}

// Why asks what an application waits for.
var Why = method[pb.WhyRequest, pb.WhyResponse](WhyProtocol, "why")
