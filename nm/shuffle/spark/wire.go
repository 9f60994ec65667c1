package spark

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// The kinds of frame.
const (
	chunkRequest      = 0
	chunkSuccess      = 1
	chunkFailure      = 2
	rpcRequest        = 3
	rpcResponse       = 4
	rpcFailure        = 5
	streamRequest     = 6
	streamResponse    = 7
	streamFailure     = 8
	oneWayMessage     = 9
	uploadStream      = 10
	mergedMetaRequest = 11
)

// The kinds of message within an RPC frame.
const (
	openBlocks         = 0
	registerExecutor   = 2
	streamHandle       = 3
	removeBlocks       = 7
	blocksRemoved      = 8
	fetchShuffleBlocks = 9
	getLocalDirs       = 10
	localDirs          = 11
	pushBlock          = 12
	finalizeMerge      = 13
	mergeStatuses      = 14
	fetchMergedChunks  = 15
	diagnoseCorruption = 16
	corruptionCause    = 17
	pushReturnCode     = 18

	saslMessage      = 0xEA
	retiredChallenge = 0xFA
	keyExchange      = 0xFB
)

const (
	lengthSize = 8 // A frame starts with its length, which counts itself.

	maxFrame      = 16 << 20
	maxLoginFrame = 8 << 10
)

var errMalformed = errors.New("malformed request")

// readFrame returns what follows the length. It is valid until in is next read.
func readFrame(in *bufio.Reader, limit int) ([]byte, error) {
	head, err := in.Peek(lengthSize)
	if err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint64(head)
	if length <= lengthSize || length > uint64(limit) {
		return nil, fmt.Errorf("%w: a frame of %d bytes, where %d to %d may come", errMalformed, length, lengthSize+1, limit)
	}
	var frame []byte
	if size := int(length); size <= in.Size() {
		if frame, err = in.Peek(size); err == nil {
			_, err = in.Discard(size)
		}
	} else if frame, err = io.ReadAll(io.LimitReader(in, int64(size))); err == nil && len(frame) < size { // It grows only as bytes arrive.
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, err
	}
	return frame[lengthSize:], nil
}

// hasFrame reports whether readFrame would return without waiting.
func hasFrame(in *bufio.Reader) bool {
	head, _ := in.Peek(min(lengthSize, in.Buffered())) // It cannot fail within the buffer.
	return len(head) == lengthSize && binary.BigEndian.Uint64(head) <= uint64(in.Buffered())
}

// A decoder takes big-endian values off a message. After its first error it
// returns zero values, so a caller checks err once, at the end.
type decoder struct {
	rest []byte
	err  error
}

var errCutShort = fmt.Errorf("%w: a length does not fit its message", errMalformed)

func (d *decoder) take(n int) []byte {
	if n < 0 || n > len(d.rest) {
		d.rest, d.err = nil, errCutShort
		return nil
	}
	taken := d.rest[:n:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) number(size int) (n uint64) {
	for _, b := range d.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (d *decoder) byte() byte    { return byte(d.number(1)) }
func (d *decoder) int32() int32  { return int32(d.number(4)) }
func (d *decoder) int64() int64  { return int64(d.number(8)) }
func (d *decoder) bytes() []byte { return d.take(int(d.int32())) }
func (d *decoder) text() string  { return string(d.bytes()) }

// count reads the length of a list whose items take at least so many bytes each.
func (d *decoder) count(itemSize int) int {
	n := int(d.int32())
	if n < 0 || n > len(d.rest)/itemSize {
		d.take(-1)
		return 0
	}
	return n
}

func (d *decoder) texts() []string {
	texts := make([]string, d.count(4))
	for i := range texts {
		texts[i] = d.text()
	}
	return texts
}

// A message is built by chaining.
type message []byte

func (m message) byte(b byte) message   { return append(m, b) }
func (m message) int32(n int32) message { return binary.BigEndian.AppendUint32(m, uint32(n)) }
func (m message) int64(n int64) message { return binary.BigEndian.AppendUint64(m, uint64(n)) }
func (m message) count(n int) message   { return m.int32(int32(n)) }

func (m message) bytes(b []byte) message { return append(m.count(len(b)), b...) }
func (m message) text(s string) message  { return append(m.count(len(s)), s...) }

func (m message) texts(texts []string) message {
	m = m.count(len(texts))
	for _, text := range texts {
		m = m.text(text)
	}
	return m
}

// frame starts a frame in m's memory. Its length is left for sized.
func (m message) frame(kind byte) message { return m[:0].int64(0).byte(kind) }

// sized finishes a frame, of which so many more bytes will follow.
func (m message) sized(body int64) message {
	binary.BigEndian.PutUint64(m, uint64(int64(len(m))+body))
	return m
}
