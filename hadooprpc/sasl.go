package hadooprpc

import (
	"fmt"
	"net"

	"github.com/bobbin-yarn/bobbin/hadooprpc/internal/wire"
)

const (
	mechanismDigest = "DIGEST-MD5"
	digestRealm     = "default"
)

// clientPeer is a client as its server sees it. SASL messages travel in request
// frames one way, and in response frames the other.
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
		return nil, notSASL(req.callID)
	}
	m := new(wire.RpcSasl)
	if _, err := decodeMessage(req.body, m); err != nil {
		return nil, undecodable("SASL message", err)
	}
	return m, nil
}

func notSASL(callID int32) error {
	return invalidHeader("expected a SASL message, got call #%d", callID)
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
