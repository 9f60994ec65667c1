package hadooprpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/bobbin-yarn/bobbin/hadooprpc/internal/wire"
)

const (
	// loginTimeout frees the socket of a peer that never finishes logging in.
	loginTimeout = time.Minute
	// replyTimeout frees the replies queued for a peer that has stopped reading.
	replyTimeout = 2 * time.Minute
	// lingerTimeout is how long a refused peer has to read the reason.
	lingerTimeout = time.Second
	// maxHeldPerConn bounds the calls of a connection that gave up their slot.
	maxHeldPerConn = 1024
)

var errPanic = errors.New("panic")

// serverConn is one client's connection. One goroutine reads it, and each call
// runs and writes its reply on a goroutine of its own.
type serverConn struct {
	server *Server
	socket net.Conn
	stream net.Conn // socket, buffered and perhaps wrapped
	cancel context.CancelFunc

	slots   chan struct{} // one entry for each call that is not yet answered
	held    atomic.Int32
	writeMu sync.Mutex
}

func (s *Server) newConn(socket net.Conn, cancel context.CancelFunc) *serverConn {
	return &serverConn{
		server: s,
		socket: socket,
		stream: buffered(socket),
		cancel: cancel,
		slots:  make(chan struct{}, s.opts.MaxCallsPerConn),
	}
}

func (s *Server) serveConn(socket net.Conn) {
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	defer socket.Close()
	context.AfterFunc(ctx, func() { _ = socket.Close() })

	s.counters.connections.Add(1)
	defer s.counters.connections.Add(-1)

	c := s.newConn(socket, cancel)
	err := c.serve(ctx)
	if ctx.Err() != nil || errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		return
	}
	s.opts.Log.Warn("closing an RPC connection", "client", socket.RemoteAddr(), "address", socket.LocalAddr(), "err", err)
	if fail, ok := errors.AsType[*failure](err); ok {
		c.farewell(failureFrame(requestHeader(idRefusal, nil), fail))
	} else if errors.Is(err, errHTTP) {
		c.farewell([]byte(httpAnswer))
	}
}

// serve returns why the connection must end.
func (c *serverConn) serve(ctx context.Context) (err error) {
	defer func() {
		if p := recover(); p != nil { // in one of the options' functions
			err = fmt.Errorf("%w: %v\n%s", errPanic, p, debug.Stack())
		}
	}()
	_ = c.socket.SetDeadline(time.Now().Add(loginTimeout))
	caller, err := c.login(ctx)
	if c.server.counters.loggedIn(err); err != nil {
		return err
	}
	_ = c.socket.SetDeadline(time.Time{})

	ctx = WithCaller(ctx, caller)
	for {
		if err := c.next(ctx); err != nil {
			return err
		}
	}
}

// next reads one frame, and starts the call in it.
func (c *serverConn) next(ctx context.Context) error {
	header, rest, err := readRequest(c.stream, c.server.opts.MaxFrameSize)
	switch {
	case err != nil:
		return err
	case header.GetCallId() == idPing:
		return nil
	case header.GetCallId() < 0:
		return invalidHeader("unexpected out-of-band call #%d", header.GetCallId())
	case header.GetRpcKind() != wire.RpcKind_RPC_PROTOCOL_BUFFER:
		return invalidHeader("calls of kind %s are not served", header.GetRpcKind())
	}
	target := new(wire.RequestHeader)
	if rest, err = decodeMessage(rest, target); err != nil {
		return undecodable("method's name", err)
	}
	body, _, err := cutMessage(rest)
	if err != nil {
		return undecodable("request", err)
	}

	// Waiting here stops the reading, so TCP holds the client back.
	arrived := c.server.counters.arrive(len(body))
	defer c.server.counters.waiting.Add(-1)
	for _, slots := range [...]chan struct{}{c.slots, c.server.slots} {
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	c.server.running.Go(func() {
		call, queued := &serverCall{conn: c}, time.Since(arrived)
		reply := c.server.answer(context.WithValue(ctx, callKey{}, call), header, target, body)
		c.server.counters.answered(arrived, queued, len(reply))
		call.leavePort.Do(func() { <-c.server.slots }) // a slow reader must not hold up other clients

		// A call cut short by Close gets no answer: clients retry after a broken
		// connection, but not after an exception.
		if ctx.Err() == nil {
			c.write(reply, replyTimeout)
		}
		if call.held {
			c.held.Add(-1)
		} else {
			<-c.slots
		}
	})
	return nil
}

func (c *serverConn) write(frame []byte, timeout time.Duration) {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	_ = c.socket.SetWriteDeadline(time.Now().Add(timeout))
	if _, err := c.stream.Write(frame); err != nil {
		c.cancel()
	}
}

// farewell sends the last bytes of a connection. Closing with input unread
// would reset it, and the client might see that in place of the reason.
func (c *serverConn) farewell(message []byte) {
	c.write(message, lingerTimeout)
	if half, ok := c.socket.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
	_ = c.socket.SetReadDeadline(time.Now().Add(lingerTimeout))
	_, _ = io.Copy(io.Discard, c.socket)
}

// serverCall records which slots a running call still has.
type serverCall struct {
	conn      *serverConn
	leavePort sync.Once
	held      bool // it has left its connection's slot too; settled inside leavePort
}

type callKey struct{}

// Hold tells the server that the handler with this context is about to wait,
// so the call no longer counts against [ServerOptions.MaxCalls] or
// [ServerOptions.MaxCallsPerConn]. It does nothing when repeated, or outside
// a handler.
func Hold(ctx context.Context) {
	call, ok := ctx.Value(callKey{}).(*serverCall)
	if !ok {
		return
	}
	call.leavePort.Do(func() {
		c := call.conn
		<-c.server.slots
		if call.held = c.held.Add(1) <= maxHeldPerConn; call.held {
			<-c.slots
		} else {
			c.held.Add(-1)
		}
	})
}
