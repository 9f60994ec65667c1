package hadooprpc

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"os/user"
	"time"

	"github.com/bobbin-yarn/bobbin/hadooprpc/internal/digest"
	"github.com/bobbin-yarn/bobbin/hadooprpc/internal/wire"
)

// Login opens IPC on conn: it sends the preamble, logs in as opts says, and
// sends the connection context for the named protocol. The connection that it
// returns takes and gives plain frames, and wraps them if the login called for
// that. It lets another IPC client use our login; a [Client] needs no help.
//
// Login clears conn's deadlines, and closes it on failure. A server that
// refuses the connection context says so in reply to the first call.
func Login(ctx context.Context, conn net.Conn, protocol string, opts ClientOptions) (net.Conn, error) {
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	stream, err := login(buffered(conn), protocol, opts)
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("log in: %w", err)
	}
	_ = conn.SetDeadline(time.Time{})
	return stream, nil
}

func login(conn net.Conn, protocol string, opts ClientOptions) (net.Conn, error) {
	auth := byte(authNone)
	if opts.Token != nil {
		auth = authSASL
	}
	if _, err := conn.Write(append([]byte(magic), ipcVersion, 0, auth)); err != nil {
		return nil, err
	}
	method := AuthSimple
	if opts.Token != nil {
		var err error
		if conn, method, err = negotiate(conn, opts); err != nil {
			return nil, err
		}
	}
	who := new(wire.UserInformation) // a token speaks for itself
	if method == AuthSimple {
		var err error
		if who, err = statedUser(opts); err != nil {
			return nil, err
		}
	}
	return conn, writeFrame(conn, requestHeader(idContext, nil), &wire.IpcConnectionContext{Protocol: &protocol, UserInfo: who})
}

func statedUser(opts ClientOptions) (*wire.UserInformation, error) {
	who := &wire.UserInformation{EffectiveUser: &opts.User}
	if opts.User == "" {
		self, err := user.Current()
		if err != nil {
			return nil, fmt.Errorf("no user is given: %w", err)
		}
		who.EffectiveUser = &self.Username
	}
	if opts.RealUser != "" {
		who.RealUser = &opts.RealUser
	}
	return who, nil
}

// negotiate logs in by the first of the server's methods that we can use.
func negotiate(conn net.Conn, opts ClientOptions) (net.Conn, AuthMethod, error) {
	peer := serverPeer{conn}
	offer, err := roundTrip(peer, &wire.RpcSasl{State: wire.RpcSasl_NEGOTIATE.Enum()})
	if err != nil {
		return nil, "", err
	}
	if offer.GetState() == wire.RpcSasl_SUCCESS { // the server has no use for tokens
		return conn, AuthSimple, nil
	}
	var offered []string
	for _, auth := range offer.GetAuths() {
		switch method := AuthMethod(auth.GetMethod()); {
		case method == AuthSimple:
			return conn, method, peer.send(initiate(auth, nil))
		case method == AuthToken && auth.GetMechanism() == mechanismDigest:
			conn, err = presentToken(peer, auth, opts)
			return conn, method, err
		}
		offered = append(offered, auth.GetMethod())
	}
	return nil, "", fmt.Errorf("the server takes only %v", offered)
}

func presentToken(peer serverPeer, auth *wire.RpcSasl_SaslAuth, opts ClientOptions) (net.Conn, error) {
	exchange := digest.Client{
		Name:     base64.StdEncoding.EncodeToString(opts.Token.Identifier),
		Password: base64.StdEncoding.EncodeToString(opts.Token.Password),
		URI:      auth.GetProtocol() + "/" + auth.GetServerId(),
		QOPs:     qops(opts.Protection),
	}
	answer, err := exchange.Respond(auth.GetChallenge())
	if err != nil {
		return nil, err
	}
	verdict, err := roundTrip(peer, initiate(auth, answer))
	if err != nil {
		return nil, err
	}
	if verdict.GetState() != wire.RpcSasl_SUCCESS {
		return nil, fmt.Errorf("expected SASL state SUCCESS, got %s", verdict.GetState())
	}
	layer, err := exchange.Finish(verdict.GetToken())
	if err != nil || layer == nil {
		return peer.conn, err
	}
	return &wrappedConn{Conn: peer.conn, peer: peer, layer: layer, limit: cmp.Or(opts.MaxFrameSize, DefaultMaxFrameSize)}, nil
}

// initiate picks one of the server's offers, which it expects back without
// the challenge.
func initiate(auth *wire.RpcSasl_SaslAuth, token []byte) *wire.RpcSasl {
	auth.Challenge = nil
	return &wire.RpcSasl{State: wire.RpcSasl_INITIATE.Enum(), Token: token, Auths: []*wire.RpcSasl_SaslAuth{auth}}
}

func roundTrip(peer serverPeer, m *wire.RpcSasl) (*wire.RpcSasl, error) {
	if err := peer.send(m); err != nil {
		return nil, err
	}
	return peer.receive(maxLoginFrameSize)
}
