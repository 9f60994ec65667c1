package hadooprpc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"net"
	"os"
	"sync"
)

const (
	// crowd is how many parked connections call often enough for it to pay to let their calls gather.
	crowd = 256
	// lotBuffer takes what one read of a parked connection gives.
	lotBuffer = longFrame
)

var errParked = errors.New("parked")

// A lot holds the connections whose last call was inline. They have no goroutine, stack or
// buffer, which would be most of the cost of a node that calls once a second. One goroutine
// answers them all, for as long as that takes one read and one write. For anything else, such
// as another method, half a frame or a full socket, a connection gets its goroutine back.
type lot struct {
	server *Server
	poller *poller

	mu    sync.Mutex
	conns map[int]*serverConn // by descriptor; nil once the lot is closed
}

// park moves the connection to the server's lot if it can, after which its goroutine must leave it alone.
func (c *serverConn) park() bool {
	socket, direct := c.socket.(*net.TCPConn)
	stream, plain := c.stream.(*bufferedConn)
	if !direct || !plain || stream.r.Buffered()+len(c.backlog) > 0 || len(c.slots) > 0 || c.held.Load() > 0 {
		return false
	}
	l := c.server.lot()
	if l == nil {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conns == nil {
		return false
	}
	fd, err := l.poller.add(socket)
	if err != nil {
		return false
	}
	c.detach()
	l.conns[fd] = c
	return true
}

// openLot returns nil if the system has no means for one.
func (s *Server) openLot() *lot {
	p, err := newPoller(s.ctx)
	if err != nil {
		return nil
	}
	l := &lot{server: s, poller: p, conns: map[int]*serverConn{}}
	s.running.Go(l.run)
	return l
}

func (l *lot) run() {
	defer l.close()
	s, buffer := l.server, make([]byte, lotBuffer)
	for {
		ready, more, err := l.poller.wait()
		if err != nil {
			return
		}
		parked := 0
		for _, fd := range ready {
			l.mu.Lock()
			c := l.conns[fd]
			parked = len(l.conns)
			l.mu.Unlock()
			l.serve(fd, c, buffer)
		}
		if parked >= crowd && !more && s.opts.Gather > 0 {
			l.poller.nap(s.opts.Gather)
		}
	}
}

// serve answers the calls that one read brings.
func (l *lot) serve(fd int, c *serverConn, buffer []byte) {
	s := l.server
	n, err := readNow(fd, buffer)
	unread := buffer[:n]
	for err == nil && len(unread) > 0 {
		h, r, size := s.inlineCall(unread)
		if size == 0 {
			l.resume(fd, c, unread, nil)
			return
		}
		unread = unread[size:]
		pooled := replyBuffers.Get().(*[]byte)
		reply := s.answerInline(c.ctx, h, &r, *pooled)
		if n, err = 0, net.ErrClosed; s.mayReply() {
			n, err = writeNow(fd, reply)
		}
		if err == nil && n < len(reply) {
			l.resume(fd, c, unread, reply[n:])
			return
		}
		recycle(pooled, reply)
	}
	if err != nil {
		_ = l.remove(fd).Close() // the socket is broken already
		c.end()
	}
}

// inlineCall returns the call with which some bytes begin, or a size of zero if they begin with anything but a whole inline call.
func (s *Server) inlineCall(b []byte) (h handler, r request, size int) {
	if len(b) < 4 || int64(binary.BigEndian.Uint32(b)) > int64(min(len(b)-4, s.opts.MaxFrameSize)) {
		return h, r, 0
	}
	size = 4 + int(binary.BigEndian.Uint32(b))
	r, err := parseCall(b[4:size])
	if err != nil || r.callID == idPing {
		return h, r, 0
	}
	if h = s.lookup(&r); !h.inline {
		return h, r, 0
	}
	return h, r, size
}

// resume gives a connection a goroutine, which sends unsent and goes on with unread.
func (l *lot) resume(fd int, c *serverConn, unread, unsent []byte) {
	file := l.remove(fd)
	defer file.Close()
	socket, err := net.FileConn(file)
	if err != nil {
		l.server.opts.Log.Warn("closing an RPC connection", "err", err)
		c.end()
		return
	}
	c.backlog = bytes.Clone(unread)
	c.attach(socket)
	c.stream = buffered(resumed{socket, &c.backlog})
	l.server.running.Go(func() {
		if len(unsent) > 0 {
			c.write(unsent, replyTimeout)
		}
		c.finish(c.calls())
	})
}

// resumed is a socket from which some bytes have been read already.
type resumed struct {
	net.Conn
	backlog *[]byte
}

func (c resumed) Read(p []byte) (int, error) {
	if len(*c.backlog) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, *c.backlog)
	*c.backlog = (*c.backlog)[n:]
	return n, nil
}

func (l *lot) remove(fd int) *os.File {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.conns, fd)
	return l.poller.remove(fd)
}

func (l *lot) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for fd, c := range l.conns {
		_ = l.poller.remove(fd).Close() // nothing is buffered
		c.end()
	}
	l.conns = nil
	l.poller.close()
}
