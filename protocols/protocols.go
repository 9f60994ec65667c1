// Package protocols names the methods of YARN's RPC protocols. Each is a typed
// value that a client calls and a server handles:
//
//	report, err := protocols.GetApplicationReport.Call(ctx, conn, request)
//	protocols.GetApplicationReport.Handle(server, service.applicationReport)
//
// The packages below it hold what those calls carry.
package protocols

import "github.com/bobbin-yarn/bobbin/hadooprpc"

// HadoopVersion is the release whose protocols these are, and the version that the daemons report.
const HadoopVersion = "3.4.2"

func method[Request, Response any](protocol hadooprpc.Protocol, name string) hadooprpc.Method[Request, Response] {
	return hadooprpc.Method[Request, Response]{Protocol: protocol, Name: name}
}
