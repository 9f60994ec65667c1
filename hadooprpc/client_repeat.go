package hadooprpc

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/hadooprpc/internal/wire"
)

// Repeatable is a call that keeps its client and call ids however often, and
// wherever, it is sent. By them, servers that share a retry cache apply it once.
type Repeatable struct {
	protocol, method string
	id               int32
	frame            []byte
}

var (
	repeatableCalls  atomic.Uint32
	repeatableClient = sync.OnceValue(func() []byte {
		id := make([]byte, 16)
		_, _ = rand.Read(id) // it never fails
		return id
	})
)

// NewRepeatable encodes a call.
func NewRepeatable(p Protocol, method string, req proto.Message) (Repeatable, error) {
	id := int32(repeatableCalls.Add(1) & math.MaxInt32)
	target := &wire.RequestHeader{MethodName: &method, DeclaringClassProtocolName: &p.Name, ClientProtocolVersion: &p.Version}
	frame, err := encodeFrame(requestHeader(id, repeatableClient()), target, req)
	return Repeatable{protocol: p.Name, method: method, id: id, frame: frame}, err
}

// Send is like [Client.Invoke]. A client serves one of the two only, since each numbers its own calls.
func (c *Client) Send(ctx context.Context, call Repeatable, resp proto.Message) error {
	conn, replies := c.enlist(call.protocol, call.id)
	body, err := conn.call(ctx, call.id, call.frame, replies)
	if err == nil {
		err = decodeResponse(body, resp)
	}
	if err != nil {
		return fmt.Errorf("%s to %s: %w", call.method, c.addr, err)
	}
	return nil
}
