package hadooprpc

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"github.com/bobbin-yarn/bobbin/hadooprpc/internal/wire"
)

const (
	mechanismDigest = "DIGEST-MD5"
	digestRealm     = "default"

	// wrapOverhead covers the headers, padding and checksum around wrapped bytes.
	wrapOverhead = 256
	// maxWrapChunk keeps a wrapped piece within SASL's default buffer size.
	maxWrapChunk = 64<<10 - wrapOverhead
)

// saslPeer exchanges SASL messages, which travel in request frames one way and
// in response frames the other.
type saslPeer interface {
	send(*wire.RpcSasl) error
	receive(limit int) (*wire.RpcSasl, error)
}

// clientPeer is a client as its server sees it.
type clientPeer struct{ conn net.Conn }

func (p clientPeer) send(m *wire.RpcSasl) error {
	return writeFrame(p.conn, responseHeader(requestHeader(idSASL, nil), nil), m)
}

func (p clientPeer) receive(limit int) (*wire.RpcSasl, error) {
	req, err := readRequest(p.conn, limit)
	if err != nil {
		return nil, err
	}
	if req.callID != idSASL {
		return nil, invalidHeader("expected a SASL message, got call #%d", req.callID)
	}
	m := new(wire.RpcSasl)
	if _, err := decodeMessage(req.body, m); err != nil {
		return nil, undecodable("SASL message", err)
	}
	return m, nil
}

// serverPeer is a server as its client sees it.
type serverPeer struct{ conn net.Conn }

func (p serverPeer) send(m *wire.RpcSasl) error {
	return writeFrame(p.conn, requestHeader(idSASL, nil), m)
}

func (p serverPeer) receive(limit int) (*wire.RpcSasl, error) {
	resp, err := readResponse(p.conn, limit)
	if err != nil {
		return nil, err
	}
	if resp.callID != idSASL {
		return nil, fmt.Errorf("expected a SASL message, got the reply to call #%d", resp.callID)
	}
	m := new(wire.RpcSasl)
	if _, err := decodeMessage(resp.body, m); err != nil {
		return nil, fmt.Errorf("cannot decode the SASL message: %w", err)
	}
	return m, nil
}

// securityLayer signs or seals what follows a login. Each method is called by
// one goroutine at a time, in the order of the wire.
type securityLayer interface {
	Wrap(message []byte) []byte
	Unwrap(wrapped []byte) ([]byte, error)
}

// wrappedConn carries a stream of bytes inside SASL WRAP messages. It takes
// nothing else: a frame in the clear could come from anyone on the path.
type wrappedConn struct {
	net.Conn
	peer  saslPeer
	layer securityLayer
	limit int // on the frames inside

	readMu  sync.Mutex
	unread  []byte
	readErr error // lasts, since the place in the stream is lost

	writeMu sync.Mutex
}

func (c *wrappedConn) Read(p []byte) (int, error) {
	c.readMu.Lock()
	defer c.readMu.Unlock()
	for len(c.unread) == 0 {
		if c.readErr != nil {
			return 0, c.readErr
		}
		c.unread, c.readErr = c.unwrapNext()
	}
	n := copy(p, c.unread)
	if c.unread = c.unread[n:]; len(c.unread) == 0 {
		c.unread = nil // an idle connection keeps no frame alive
	}
	return n, nil
}

func (c *wrappedConn) unwrapNext() ([]byte, error) {
	m, err := c.peer.receive(c.limit + wrapOverhead)
	if err != nil {
		return nil, err
	}
	if m.GetState() != wire.RpcSasl_WRAP {
		return nil, errors.New("got an unwrapped message on a protected connection")
	}
	return c.layer.Unwrap(m.GetToken())
}

func (c *wrappedConn) Write(p []byte) (int, error) {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	written := 0
	for chunk := range slices.Chunk(p, maxWrapChunk) {
		if err := c.peer.send(&wire.RpcSasl{State: wire.RpcSasl_WRAP.Enum(), Token: c.layer.Wrap(chunk)}); err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}
