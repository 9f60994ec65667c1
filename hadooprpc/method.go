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
	s.register(m.Protocol, m.Name, func(ctx context.Context, body []byte) (proto.Message, error) {
		req := new(Req)
		if err := (proto.UnmarshalOptions{RecursionLimit: maxNesting}).Unmarshal(body, asMessage(req)); err != nil {
			return nil, remotef(classInvalidProtobuf, "cannot decode the request of %s: %v", m.Name, err)
		}
		resp, err := fn(ctx, req)
		if err != nil {
			return nil, err
		}
		return asMessage(resp), nil
	})
}

// maxNesting is how deep Java lets messages nest.
const maxNesting = 100

func asMessage(v any) proto.Message {
	m, ok := v.(proto.Message)
	if !ok {
		panic("hadooprpc: a Method's type arguments must be protobuf messages")
	}
	return m
}
