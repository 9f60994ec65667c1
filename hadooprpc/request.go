package hadooprpc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/bobbin-yarn/bobbin/hadooprpc/internal/wire"
	"github.com/bobbin-yarn/bobbin/hadooprpc/pbwire"
)

var errRequiredField = errors.New("a required field is missing")

// request is a frame from a client, read in place: its slices are parts of the frame.
type request struct {
	callID, retries int32
	clientID        []byte
	kind            wire.RpcKind
	body            []byte

	// Only a call has these; see [request.cutTarget].
	protocol, method []byte
	version          uint64
}

// readRequest reads a frame from a client and splits off its header.
func readRequest(r io.Reader, limit int) (request, error) {
	frame, err := readFrame(r, limit)
	if err != nil {
		return request{}, err
	}
	return parseRequest(frame)
}

// parseRequest reads the RpcRequestHeader with which a frame begins.
func parseRequest(frame []byte) (request, error) {
	header, body, err := cutMessage(frame)
	r := request{retries: -1, body: body}
	var f pbwire.Field
	var final, numbered bool
	for len(header) > 0 && err == nil {
		switch header, err = f.Cut(header); f.Tag {
		case 1<<3 | pbwire.Varint:
			r.kind = wire.RpcKind(f.Value)
		case 2<<3 | pbwire.Varint:
			final = wire.RpcRequestHeader_Operation(f.Value) == wire.RpcRequestHeader_RPC_FINAL_PACKET
		case 3<<3 | pbwire.Varint:
			r.callID, numbered = int32(protowire.DecodeZigZag(f.Value&math.MaxUint32)), true
		case 4<<3 | pbwire.Delimited:
			r.clientID = f.Bytes
		case 5<<3 | pbwire.Varint:
			r.retries = int32(protowire.DecodeZigZag(f.Value & math.MaxUint32))
		}
	}
	switch {
	case err != nil:
		return r, undecodable("request header", err)
	case !numbered || r.clientID == nil:
		return r, undecodable("request header", errRequiredField)
	case !final:
		return r, invalidHeader("the operation must be RPC_FINAL_PACKET")
	}
	return r, nil
}

// cutTarget reads the RequestHeader with which a call's body begins, and leaves the argument as the body.
func (r *request) cutTarget() error {
	target, rest, err := cutMessage(r.body)
	var f pbwire.Field
	var versioned bool
	for len(target) > 0 && err == nil {
		switch target, err = f.Cut(target); f.Tag {
		case 1<<3 | pbwire.Delimited:
			r.method = f.Bytes
		case 2<<3 | pbwire.Delimited:
			r.protocol = f.Bytes
		case 3<<3 | pbwire.Varint:
			r.version, versioned = f.Value, true
		}
	}
	if err == nil && (r.method == nil || r.protocol == nil || !versioned) {
		err = errRequiredField
	}
	if err != nil {
		return undecodable("method's name", err)
	}
	if r.body, _, err = cutMessage(rest); err != nil {
		return undecodable("request", err)
	}
	return nil
}

// failed returns the frame that fails the call.
func (r *request) failed(code wire.RpcResponseHeader_RpcErrorCode, remote *RemoteError) []byte {
	return failureFrame(&wire.RpcRequestHeader{CallId: &r.callID, ClientId: r.clientID, RetryCount: &r.retries}, &failure{code, remote})
}

// openReply begins the frame of a successful reply in an empty buffer. The result is to be
// appended, and given to closeReply with start.
func (r *request) openReply(buffer []byte) (_ []byte, start int) {
	// The header is written as a field, whose tag is the last of the four bytes that take the frame's length.
	b, header := pbwire.Open(append(buffer, 0, 0, 0), 1)
	b = pbwire.Int(pbwire.Int(b, 1, int64(uint32(r.callID))), 2, wire.RpcResponseHeader_SUCCESS)
	b = pbwire.Bytes(pbwire.Int(b, 3, int32(ipcVersion)), 7, r.clientID)
	b = pbwire.Int(b, 8, int64(protowire.EncodeZigZag(int64(r.retries))))
	b = append(pbwire.Close(b, header), 0)
	return b, len(b)
}

func closeReply(b []byte, start int) ([]byte, error) {
	if b = pbwire.Close(b, start); len(b) > math.MaxInt32 {
		return nil, fmt.Errorf("%w: %d bytes", errFrameTooLarge, len(b))
	}
	binary.BigEndian.PutUint32(b, uint32(len(b)-4))
	return b, nil
}
