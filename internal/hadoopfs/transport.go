package hadoopfs

import (
	"bytes"
	"context"
	"net"
	"time"
)

// namenodeConn is what the HDFS library takes for its NameNode connection. The
// library can neither log in with a token nor fail over as Java does, so its
// greeting is dropped, and each of its calls is handed whole to call.
type namenodeConn struct {
	net.Conn // nil: the library uses only the methods below
	call     func(request []byte) ([]byte, error)

	writes int
	reply  bytes.Reader
	err    error
}

// greetingWrites counts the library's connection header and connection context.
const greetingWrites = 2

// Write makes the call. A failure waits for Read, since the library flattens a
// write error into text.
func (c *namenodeConn) Write(frame []byte) (int, error) {
	if c.writes++; c.writes > greetingWrites {
		var reply []byte
		reply, c.err = c.call(frame)
		c.reply.Reset(reply)
	}
	return len(frame), nil
}

func (c *namenodeConn) Read(p []byte) (int, error) {
	if c.err != nil {
		return 0, c.err
	}
	return c.reply.Read(p)
}

func (*namenodeConn) Close() error { return nil }

// datanodeConn fails once it has made no progress for timeout, and closes when
// its operation's context ends. The library has neither notion, and forgets the
// connections that fail it.
type datanodeConn struct {
	net.Conn
	timeout time.Duration
	detach  func() bool
}

func dialDatanode(ctx context.Context, addr string, timeout time.Duration) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	detach := context.AfterFunc(ctx, func() { _ = conn.Close() })
	return &datanodeConn{Conn: conn, timeout: timeout, detach: detach}, nil
}

func (c *datanodeConn) Read(p []byte) (int, error) {
	extendDeadline(c.Conn, c.timeout)
	return c.Conn.Read(p)
}

func (c *datanodeConn) Write(p []byte) (int, error) {
	extendDeadline(c.Conn, c.timeout)
	return c.Conn.Write(p)
}

// SetDeadline ignores the library, which only ever clears the deadline.
func (*datanodeConn) SetDeadline(time.Time) error { return nil }

func (c *datanodeConn) Close() error {
	c.detach()
	return c.Conn.Close()
}

// extendDeadline treats zero as no timeout, as Hadoop does.
func extendDeadline(conn net.Conn, timeout time.Duration) {
	if timeout > 0 {
		_ = conn.SetDeadline(time.Now().Add(timeout)) // on a closed connection the I/O that follows fails too
	}
}
