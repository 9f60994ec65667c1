package spark

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/bobbin-yarn/bobbin/nm/shuffle"
)

const (
	// Spark's clients close their own idle connections after 2 minutes, and dial again as they need.
	idleTimeout  = 30 * time.Minute
	loginTimeout = 2 * time.Minute
)

// A connection answers its requests in order, and writes when it has no more at hand.
type connection struct {
	*Server
	conn    net.Conn
	in      *bufio.Reader
	out     *shuffle.Sender
	scratch message

	login    login
	streams  map[int64]*stream
	pending  int  // blocks in streams
	declined bool // a push, which has been logged
}

func newConnection(s *Server, conn net.Conn, out *shuffle.Sender) *connection {
	return &connection{Server: s, conn: conn, in: bufio.NewReader(conn), out: out, scratch: make(message, 0, 64), streams: map[int64]*stream{}}
}

// errFinal marks a refusal after which the connection is closed.
var errFinal = errors.New("Authentication failed")

func (c *connection) converse() {
	for c.out.Err() == nil {
		limit, patience := maxFrame, idleTimeout
		if c.mustLogIn() {
			limit, patience = maxLoginFrame, loginTimeout
		}
		if !hasFrame(c.in) {
			if c.out.Flush() != nil {
				return
			}
			_ = c.conn.SetReadDeadline(time.Now().Add(patience)) // A closed connection fails the read too.
		}
		frame, err := readFrame(c.in, limit)
		if err == nil {
			err = c.answer(frame)
		}
		if err != nil {
			if errors.Is(err, errMalformed) {
				c.Refused(c.conn, err)
			}
			_ = c.out.Flush() // The port reports its error.
			return
		}
	}
}

// answer returns an error if the connection cannot go on.
func (c *connection) answer(frame []byte) error {
	d := &decoder{rest: frame}
	switch kind := d.byte(); kind {
	case chunkRequest:
		if id, index := d.int64(), d.int32(); d.err == nil {
			c.sendChunk(id, index)
		}
	case streamRequest:
		if name := d.text(); d.err == nil {
			c.sendStream(name)
		}
	case rpcRequest:
		if id, _ := d.int64(), d.int32(); d.err == nil { // The body is the rest, whatever length it is given.
			return c.answerCall(id, d.rest)
		}
	case uploadStream:
		if id, meta, size := d.int64(), d.bytes(), d.int64(); d.err == nil {
			return c.declinePush(id, meta, size)
		}
	case mergedMetaRequest:
		if id := d.int64(); d.err == nil {
			c.reply(id, nil, errNoMerging)
		}
	case oneWayMessage: // The only one asks to remove merged blocks, and there are none.
	default:
		return fmt.Errorf("%w: a frame of unknown kind %d", errMalformed, kind)
	}
	return d.err
}

func (c *connection) answerCall(id int64, body []byte) error {
	if c.mustLogIn() {
		return c.logIn(id, body)
	}
	result, err := c.call(&decoder{rest: body})
	c.reply(id, result, err)
	return nil
}

// reply answers a call with its result or its error.
func (c *connection) reply(id int64, result message, err error) {
	if err != nil {
		c.fail(c.scratch.frame(rpcFailure).int64(id), err)
		return
	}
	c.out.Bytes(c.scratch.frame(rpcResponse).int64(id).bytes(result).sized(0))
}

// fail ends a frame with the error's text, and sends it.
func (c *connection) fail(frame message, err error) {
	c.Refused(c.conn, err)
	c.out.Bytes(frame.text(err.Error()).sized(0))
}
