package hadooprpc

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os/user"
	"time"

	"github.com/bobbin-yarn/bobbin/hadooprpc/internal/digest"
	"github.com/bobbin-yarn/bobbin/hadooprpc/internal/wire"
	"github.com/bobbin-yarn/bobbin/kerberos"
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
	stream, err := login(ctx, buffered(conn), protocol, opts)
	if !stop() && !errors.Is(err, kerberos.ErrNoKDC) {
		err = context.Cause(ctx)
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("log in: %w", err)
	}
	_ = conn.SetDeadline(time.Time{})
	return stream, nil
}

func login(ctx context.Context, socket *bufferedConn, protocol string, opts ClientOptions) (conn stream, err error) {
	auth := byte(authNone)
	if opts.Token != nil || opts.Kerberos != nil {
		auth = authSASL
	}
	if _, err := socket.Write(append([]byte(magic), ipcVersion, 0, auth)); err != nil {
		return nil, err
	}
	method, layer := AuthSimple, securityLayer(nil)
	if auth == authSASL {
		if method, layer, err = negotiate(ctx, serverPeer{socket}, opts); err != nil {
			return nil, err
		}
		if method == AuthSimple && opts.RefuseSimple {
			return nil, errors.New("the server does not use Kerberos; turn it on there, or set ipc.client.fallback-to-simple-auth-allowed")
		}
	}
	if conn = socket; layer != nil {
		conn = &wrappedConn{bufferedConn: socket, wrapper: &wrapper{layer: layer}, limit: cmp.Or(opts.MaxFrameSize, DefaultMaxFrameSize)}
	}
	who, err := statedUser(method, opts)
	if err != nil {
		return nil, err
	}
	return conn, writeFrame(conn, requestHeader(idContext, nil), &wire.IpcConnectionContext{Protocol: &protocol, UserInfo: who})
}

func statedUser(method AuthMethod, opts ClientOptions) (*wire.UserInformation, error) {
	switch {
	case method == AuthToken: // it speaks for itself
		return new(wire.UserInformation), nil
	case method == AuthKerberos:
		return &wire.UserInformation{EffectiveUser: new(cmp.Or(opts.DoAs, opts.Kerberos.Principal()))}, nil
	case opts.User == "":
		self, err := user.Current()
		if err != nil {
			return nil, fmt.Errorf("no user is given: %w", err)
		}
		opts.User = self.Username
	}
	if opts.DoAs != "" {
		opts.User, opts.RealUser = opts.DoAs, opts.User
	}
	who := &wire.UserInformation{EffectiveUser: &opts.User}
	if opts.RealUser != "" {
		who.RealUser = &opts.RealUser
	}
	return who, nil
}

// negotiate logs in by the first of the server's methods that we can use. The layer is nil if nothing more is protected.
func negotiate(ctx context.Context, peer serverPeer, opts ClientOptions) (AuthMethod, securityLayer, error) {
	offer, err := roundTrip(peer, &wire.RpcSasl{State: wire.RpcSasl_NEGOTIATE.Enum()})
	if err != nil || offer.GetState() == wire.RpcSasl_SUCCESS { // the server has no use for SASL
		return AuthSimple, nil, err
	}
	var offered []string
	for _, auth := range offer.GetAuths() {
		switch method := AuthMethod(auth.GetMethod()); {
		case method == AuthSimple:
			return method, nil, peer.send(initiate(auth, nil))
		case method == AuthToken && auth.GetMechanism() == mechanismDigest && opts.Token != nil:
			layer, err := presentToken(peer, auth, opts)
			return method, layer, err
		case method == AuthKerberos && auth.GetMechanism() == mechanismGSSAPI && opts.Kerberos != nil:
			layer, err := presentTicket(ctx, peer, auth, opts)
			return method, layer, err
		}
		offered = append(offered, auth.GetMethod())
	}
	return "", nil, fmt.Errorf("the server takes only %v", offered)
}

func presentToken(peer serverPeer, auth *wire.RpcSasl_SaslAuth, opts ClientOptions) (securityLayer, error) {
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
		return nil, err
	}
	return layer, nil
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
