package hadooprpc

import (
	"context"

	"google.golang.org/protobuf/proto"
)

// Protocol identifies a set of methods by the name of its Java interface.
type Protocol struct {
	Name    string
	Version uint64
}

// Invoker makes calls. A [Client] is one; wrappers add retries or failover.
type Invoker interface {
	Invoke(ctx context.Context, p Protocol, method string, req, resp proto.Message) error
}

// Method describes one call. *Req and *Resp must be protobuf messages.
type Method[Req, Resp any] struct {
	Protocol Protocol
	Name     string
}

// Call makes the call through inv.
func (m Method[Req, Resp]) Call(ctx context.Context, inv Invoker, req *Req) (*Resp, error) {
	resp := new(Resp)
	if err := inv.Invoke(ctx, m.Protocol, m.Name, asMessage(req), asMessage(resp)); err != nil {
		return nil, err
	}
	return resp, nil
}

// Handle makes s answer the method with fn. It must be called before
// [Server.Serve]. The context given to fn carries the [Caller], and ends with
// the connection. A nil response is sent as an empty one.
func (m Method[Req, Resp]) Handle(s *Server, fn func(context.Context, *Req) (*Resp, error)) {
	m.HandleRaw(s, func(ctx context.Context, request, reply []byte) ([]byte, error) {
		req := new(Req)
		if err := Decode(request, asMessage(req)); err != nil {
			return nil, m.Undecodable(err)
		}
		resp, err := fn(ctx, req)
		if err != nil {
			return nil, err
		}
		return Encode(reply, asMessage(resp))
	})
}

// RawHandler takes an encoded request, and appends the encoded response to reply. It may change
// the request's bytes, and must keep neither slice.
type RawHandler func(ctx context.Context, request, reply []byte) ([]byte, error)

// HandleRaw is [Method.Handle] for a function that decodes and encodes for itself.
func (m Method[Req, Resp]) HandleRaw(s *Server, fn RawHandler) {
	s.register(m.Protocol, m.Name, handler{run: fn})
}

// HandleInline is [Method.HandleRaw] for a frequent call that never waits. It takes no slot and no
// goroutine of its own, so a slow one holds up the other inline calls of all connections.
func (m Method[Req, Resp]) HandleInline(s *Server, fn RawHandler) {
	s.register(m.Protocol, m.Name, handler{run: fn, inline: true})
}

// Undecodable returns the error for a request that is no message of the method's type.
func (m Method[Req, Resp]) Undecodable(err error) error {
	return remotef(classInvalidProtobuf, "cannot decode the request of %s: %v", m.Name, err)
}

// Encode appends a response, or some of its fields, as a server does.
func Encode(reply []byte, m proto.Message) ([]byte, error) {
	reply, err := proto.MarshalOptions{}.MarshalAppend(reply, m)
	if err != nil {
		return nil, unencodable(err)
	}
	return reply, nil
}

func asMessage(v any) proto.Message {
	m, ok := v.(proto.Message)
	if !ok {
		panic("hadooprpc: a Method's type arguments must be protobuf messages")
	}
	return m
}
