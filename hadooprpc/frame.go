package hadooprpc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/hadooprpc/internal/wire"
)

// A connection opens with magic, the version, a service class and one of the
// two auth bytes.
const (
	magic       = "hrpc"
	ipcVersion  = 9
	authNone    = 0
	authSASL    = 0xdf
	preambleLen = len(magic) + 3
)

// Frames that are not calls have negative ids.
const (
	idRefusal int32 = -1
	idContext int32 = -3
	idPing    int32 = -4
	idSASL    int32 = -33
)

const (
	// DefaultMaxFrameSize is stock's limit on a request or a response.
	DefaultMaxFrameSize = 128 << 20

	// maxLoginFrameSize limits what a peer can make us hold before it has
	// logged in. It has room for the largest Kerberos ticket.
	maxLoginFrameSize = 128 << 10

	// firstChunk is as much as a frame's stated length is trusted for.
	firstChunk = 16 << 10
)

var errFrameTooLarge = errors.New("frame is too large")

// readFrame reads a length and that many bytes. It returns io.EOF only between frames.
func readFrame(r io.Reader, limit int) ([]byte, error) {
	size, err := readLength(r, limit)
	if err != nil {
		return nil, err
	}
	return readBytes(r, size)
}

func readLength(r io.Reader, limit int) (int, error) {
	var prefix [4]byte
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return 0, err
	}
	stated := binary.BigEndian.Uint32(prefix[:])
	if int64(stated) > int64(limit) {
		return 0, fmt.Errorf("%w: %d bytes, where the limit is %d", errFrameTooLarge, stated, limit)
	}
	return int(stated), nil
}

// readBytes grows its buffer with the bytes that arrive, so a false length costs nothing.
func readBytes(r io.Reader, size int) ([]byte, error) {
	var frame []byte
	for have := 0; have < size; have = len(frame) {
		more := min(size-have, max(7*have, firstChunk))
		frame = slices.Grow(frame, more)[:have+more]
		if _, err := io.ReadFull(r, frame[have:]); err != nil {
			if errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
			return nil, err
		}
	}
	return frame, nil
}

// encodeFrame returns a frame that holds the messages, each after its length.
func encodeFrame(messages ...proto.Message) ([]byte, error) {
	sizes := make([]int, 0, 3)
	total := 0
	for _, m := range messages {
		size := proto.Size(m)
		sizes = append(sizes, size)
		total += protowire.SizeBytes(size)
	}
	if total > math.MaxInt32 {
		return nil, fmt.Errorf("%w: %d bytes", errFrameTooLarge, total)
	}
	frame := binary.BigEndian.AppendUint32(make([]byte, 0, 4+total), uint32(total))
	for i, m := range messages {
		var err error
		frame = protowire.AppendVarint(frame, uint64(sizes[i]))
		if frame, err = (proto.MarshalOptions{UseCachedSize: true}).MarshalAppend(frame, m); err != nil {
			return nil, err
		}
	}
	return frame, nil
}

func writeFrame(w io.Writer, messages ...proto.Message) error {
	frame, err := encodeFrame(messages...)
	if err != nil {
		return err
	}
	_, err = w.Write(frame)
	return err
}

// cutMessage splits the first message off a frame's bytes.
func cutMessage(frame []byte) (message, rest []byte, err error) {
	message, n := protowire.ConsumeBytes(frame)
	if n < 0 {
		return nil, nil, protowire.ParseError(n)
	}
	return message, frame[n:], nil
}

// decodeMessage decodes the first message of a frame's bytes into m.
func decodeMessage(frame []byte, m proto.Message) (rest []byte, err error) {
	message, rest, err := cutMessage(frame)
	if err != nil {
		return nil, err
	}
	return rest, proto.Unmarshal(message, m)
}

func requestHeader(callID int32, clientID []byte) *wire.RpcRequestHeader {
	header := &wire.RpcRequestHeader{
		RpcKind:  wire.RpcKind_RPC_PROTOCOL_BUFFER.Enum(),
		RpcOp:    wire.RpcRequestHeader_RPC_FINAL_PACKET.Enum(),
		CallId:   &callID,
		ClientId: clientID,
	}
	if clientID == nil {
		header.ClientId = []byte{} // the field is required
	}
	if callID >= 0 {
		header.RetryCount = new(int32(0))
	}
	return header
}

// responseHeader answers the request with the given header, with success if
// fail is nil.
func responseHeader(req *wire.RpcRequestHeader, fail *failure) *wire.RpcResponseHeader {
	header := &wire.RpcResponseHeader{
		CallId:              new(uint32(req.GetCallId())),
		Status:              wire.RpcResponseHeader_SUCCESS.Enum(),
		ServerIpcVersionNum: new(uint32(ipcVersion)),
		ClientId:            req.GetClientId(),
		RetryCount:          new(req.GetRetryCount()),
	}
	if fail != nil {
		header.Status = fail.status().Enum()
		header.ErrorDetail = &fail.code
		header.ExceptionClassName = &fail.remote.Class
		header.ErrorMsg = &fail.remote.Message
	}
	return header
}

// response is a frame from a server: a body or an exception.
type response struct {
	callID int32
	body   []byte
	err    error
}

// readResponse reads a frame from a server. An exception that ends the
// connection is returned as the error.
func readResponse(r io.Reader, limit int) (response, error) {
	frame, err := readFrame(r, limit)
	if err != nil {
		return response{}, err
	}
	return parseResponse(frame)
}

func parseResponse(frame []byte) (response, error) {
	var header wire.RpcResponseHeader
	body, err := decodeMessage(frame, &header)
	if err != nil {
		return response{}, fmt.Errorf("cannot decode the response header: %w", err)
	}
	resp := response{callID: int32(header.GetCallId()), body: body}
	if header.GetStatus() == wire.RpcResponseHeader_SUCCESS {
		return resp, nil
	}
	resp.err = &RemoteError{Class: header.GetExceptionClassName(), Message: header.GetErrorMsg()}
	if header.GetStatus() != wire.RpcResponseHeader_ERROR || resp.callID < 0 {
		return response{}, resp.err
	}
	return resp, nil
}
