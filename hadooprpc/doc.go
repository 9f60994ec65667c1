// Package hadooprpc speaks Hadoop IPC version 9 with protobuf payloads, as a
// server and as a client.
//
// A [Method] names one call and its message types. The same value registers a
// handler on a [Server] and makes the call through a [Client]:
//
//	var echo = hadooprpc.Method[pb.EchoRequest, pb.EchoResponse]{
//		Protocol: hadooprpc.Protocol{Name: "com.example.EchoPB", Version: 1},
//		Name:     "echo",
//	}
//
//	echo.Handle(server, handler)
//	resp, err := echo.Call(ctx, client, req)
//
// Callers either state who they are ("simple" authentication) or log in, at any
// [Protection], with a token (SASL DIGEST-MD5) or with Kerberos (GSSAPI).
package hadooprpc
