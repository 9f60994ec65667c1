package hadooprpc

import (
	"context"
	"net"
)

// Forward has the calls of a protocol answered by the handlers of whichever
// server to returns at the time, or else fail with its error. So connections
// can outlive that server, whose Close ends the calls' contexts. It must be
// called before [Server.Serve].
func (s *Server) Forward(p Protocol, to func() (*Server, error)) {
	s.services[p.Name] = service{version: p.Version, forward: to}
}

func forwarded(to func() (*Server, error), r *request) handler {
	server, err := to()
	if err != nil {
		return handler{run: func(context.Context, []byte, []byte) ([]byte, error) { return nil, err }}
	}
	h := server.lookup(r)
	return handler{run: func(ctx context.Context, request, reply []byte) ([]byte, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(server.ctx, cancel)()
		return h.run(ctx, request, reply)
	}}
}

// ServeConn serves a connection that the caller has accepted, and closes it on return.
func (s *Server) ServeConn(conn net.Conn) {
	if !s.join() {
		_ = conn.Close()
		return
	}
	defer s.running.Done()
	s.serveConn(conn)
}
