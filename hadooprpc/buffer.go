package hadooprpc

import (
	"bufio"
	"encoding/binary"
	"math/bits"
	"net"
	"sync"
)

const (
	// A connection's read buffer starts small, since there may be 20,000 that are idle, and
	// grows to fit its usual frame, so that one read fetches it.
	leastReadBuffer = 512
	mostReadBuffer  = 8 << 10

	// mostPooledReply keeps a rare long reply from staying in memory.
	mostPooledReply = 256 << 10
)

// A stream is a connection after its login: a [bufferedConn] or a [wrappedConn].
type stream interface {
	net.Conn
	borrowFrame(limit int) ([]byte, error)
	// idle reports that nothing has been read ahead.
	idle() bool
}

// wholeFrame returns the size, with its length, of the frame that b begins with, or zero if that is cut short or over the limit.
func wholeFrame(b []byte, limit int) int {
	if len(b) < 4 || int64(binary.BigEndian.Uint32(b)) > int64(min(len(b)-4, limit)) {
		return 0
	}
	return 4 + int(binary.BigEndian.Uint32(b))
}

// bufferedConn reads through a small buffer.
type bufferedConn struct {
	net.Conn
	r      *bufio.Reader
	wanted int // the size of the next buffer, if larger
}

func buffered(conn net.Conn) *bufferedConn {
	return &bufferedConn{Conn: conn, r: bufio.NewReaderSize(conn, leastReadBuffer)}
}

func (c *bufferedConn) Read(p []byte) (int, error) { return c.r.Read(p) }

func (c *bufferedConn) idle() bool { return c.r.Buffered() == 0 }

// borrowFrame returns the next frame where it lies in the buffer, valid until the next read. It
// returns nil, having consumed nothing, if the frame is too long for that or for the limit.
func (c *bufferedConn) borrowFrame(limit int) ([]byte, error) {
	if c.wanted > c.r.Size() && c.r.Buffered() == 0 {
		c.r = bufio.NewReaderSize(c.Conn, c.wanted)
	}
	prefix, err := c.r.Peek(4)
	if err != nil {
		return nil, err
	}
	size := 4 + int64(binary.BigEndian.Uint32(prefix))
	if size > int64(min(c.r.Size(), limit)) {
		if size < mostReadBuffer {
			c.wanted = 1 << bits.Len(uint(size))
		}
		return nil, nil
	}
	frame, err := c.r.Peek(int(size))
	if err != nil {
		return nil, err
	}
	_, err = c.r.Discard(len(frame))
	return frame[4:], err
}

var replyBuffers = sync.Pool{New: func() any { return new([]byte) }}

// recycle returns a buffer to the pool, as it has grown to hold reply.
func recycle(buffer *[]byte, reply []byte) {
	if cap(reply) > cap(*buffer) && cap(reply) <= mostPooledReply {
		*buffer = reply[:0]
	}
	replyBuffers.Put(buffer)
}
