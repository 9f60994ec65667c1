package zookeeper

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

// servers hands out the servers by name. The library's own list fails on one
// unknown name, resolves only once, and leaves TLS nothing but an IP address to check.
type servers struct {
	names       []string
	next, tried int
}

func (s *servers) Init(names []string) error {
	s.names = names
	return nil
}

func (s *servers) Len() int   { return len(s.names) }
func (s *servers) Connected() { s.tried = 0 }

// Next also reports when all have failed in a row, upon which the library pauses.
func (s *servers) Next() (server string, allFailed bool) {
	server, allFailed = s.names[s.next], s.tried > 0 && s.tried%len(s.names) == 0
	s.next, s.tried = (s.next+1)%len(s.names), s.tried+1
	return server, allFailed
}

var errSessionOver = errors.New("the session has expired")

func (s *Session) dial(network, address string, _ time.Duration) (conn net.Conn, err error) {
	if s.Over() { // the library would open a new session without a word, and send our calls in that
		return nil, errSessionOver
	}
	// A server that hangs must leave time to try the others within the session.
	patience := s.Timeout / time.Duration(len(s.servers))
	dialer := &net.Dialer{Timeout: patience}
	if s.tls == nil {
		conn, err = dialer.DialContext(s.life, network, address)
	} else {
		conn, err = (&tls.Dialer{NetDialer: dialer, Config: s.tls}).DialContext(s.life, network, address)
	}
	if err != nil {
		s.noteFailure(err)
		return nil, err
	}
	return &greeted{Conn: conn, session: s, address: address, patience: patience}, nil
}

// greeted looks into the server's first reply for the timeout that it grants,
// which may be shorter than we asked for, and which the library keeps to itself.
// It holds that reply back until the connection has logged in with Kerberos.
type greeted struct {
	net.Conn
	session  *Session
	address  string
	patience time.Duration
	rest     io.Reader
}

func (g *greeted) Read(p []byte) (int, error) {
	if g.rest == nil {
		reply, err := g.greet()
		if err != nil {
			g.session.noteFailure(err)
			return 0, err
		}
		g.rest = io.MultiReader(bytes.NewReader(reply), g.Conn)
	}
	return g.rest.Read(p)
}

func (g *greeted) greet() ([]byte, error) {
	s := g.session
	ctx, cancel := context.WithTimeout(s.life, g.patience)
	defer cancel()
	_ = g.SetDeadline(time.Now().Add(g.patience)) // the library sets its own before each later call
	reply, err := readFrame(g.Conn)
	if err != nil {
		return nil, fmt.Errorf("%s gave no session: %w", g.RemoteAddr(), err)
	}
	ms := int32(binary.BigEndian.Uint32(reply[8:])) // after the length and the protocol's version
	if ms <= 0 {                                    // the session has expired
		return reply, nil
	}
	if s.granted.Store(int64(time.Duration(ms) * time.Millisecond)); s.sasl != nil {
		err = s.sasl.logIn(ctx, g.Conn, g.address)
	}
	return reply, err
}
