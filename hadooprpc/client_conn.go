package hadooprpc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"
)

var errAbandoned = errors.New("connection abandoned")

// clientConn is one attempt to connect, and the connection if it succeeds.
// One goroutine writes and one reads, so a caller is never stuck in a socket
// and can always leave when its context ends.
type clientConn struct {
	opts ClientOptions
	ctx  context.Context // its cause is why the connection ended
	end  context.CancelCauseFunc

	// outgoing has no buffer: a frame that it has not taken was never sent.
	outgoing chan []byte

	mu      sync.Mutex
	pending map[int32]chan<- response
}

func newClientConn(ctx context.Context, opts ClientOptions) *clientConn {
	c := &clientConn{opts: opts, outgoing: make(chan []byte), pending: map[int32]chan<- response{}}
	c.ctx, c.end = context.WithCancelCause(ctx)
	return c
}

// expect books a call's reply, unless the connection has ended.
func (c *clientConn) expect(id int32, replies chan<- response) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return false
	}
	c.pending[id] = replies
	return true
}

// abandon forgets a call. If no other waits, the connection goes too: it may
// be dead, and its end tells the server to stop work on the call.
func (c *clientConn) abandon(id int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, waiting := c.pending[id]; waiting && len(c.pending) == 1 {
		c.end(errAbandoned)
	}
	delete(c.pending, id)
}

// call sends a booked call, and returns the body of its reply.
func (c *clientConn) call(ctx context.Context, id int32, frame []byte, replies <-chan response) ([]byte, error) {
	select {
	case c.outgoing <- frame:
	case <-c.ctx.Done():
		return nil, notSent(context.Cause(c.ctx))
	case <-ctx.Done():
		c.abandon(id)
		return nil, notSent(ctx.Err())
	}

	deadline := time.Now().Add(c.opts.Timeout)
	timer := time.NewTimer(min(c.opts.PingInterval, c.opts.Timeout))
	defer timer.Stop()
	for {
		select {
		case resp := <-replies:
			return resp.body, resp.err
		case <-c.ctx.Done():
			if len(replies) == 0 { // a reply that came before the end still counts
				return nil, context.Cause(c.ctx)
			}
		case <-ctx.Done():
			c.abandon(id)
			return nil, ctx.Err()
		case <-timer.C:
			if left := time.Until(deadline); left > 0 {
				c.ping()
				timer.Reset(min(c.opts.PingInterval, left))
			} else {
				c.end(fmt.Errorf("%w (%s)", ErrTimeout, c.opts.Timeout))
			}
		}
	}
}

func (c *clientConn) ping() {
	frame, _ := encodeFrame(requestHeader(idPing, nil)) // every required field is set
	select {
	case c.outgoing <- frame:
	default: // a write is under way, which does as well
	}
}

// run connects, then writes until the connection ends.
func (c *clientConn) run(addr, protocol string) {
	stream, err := connect(c.ctx, addr, protocol, c.opts)
	if err != nil {
		c.end(err)
		return
	}
	context.AfterFunc(c.ctx, func() { _ = stream.Close() })
	go c.read(stream)
	for {
		select {
		case frame := <-c.outgoing:
			if _, err := stream.Write(frame); err != nil {
				// The reader ends the connection: the server may have said why it hung up.
				_ = stream.SetReadDeadline(time.Now().Add(lingerTimeout))
				return
			}
		case <-c.ctx.Done():
			return
		}
	}
}

func connect(ctx context.Context, addr, protocol string, opts ClientOptions) (net.Conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, opts.ConnectTimeout, fmt.Errorf("%w (%s)", ErrTimeout, opts.ConnectTimeout))
	defer cancel()
	socket, err := opts.Dial(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	opts.dialled, _, _ = net.SplitHostPort(addr) // it has been dialled
	return Login(ctx, socket, protocol, opts)
}

func (c *clientConn) read(stream net.Conn) {
	for {
		resp, err := readResponse(stream, c.opts.MaxFrameSize)
		if err != nil {
			c.end(fmt.Errorf("connection ended: %w", err))
			return
		}
		c.mu.Lock()
		replies := c.pending[resp.callID]
		delete(c.pending, resp.callID)
		c.mu.Unlock()
		if replies != nil { // else its caller has left
			replies <- resp
		}
	}
}
