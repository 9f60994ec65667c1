package hadooprpc

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/bobbin-yarn/bobbin/hadooprpc/internal/digest"
	"github.com/bobbin-yarn/bobbin/hadooprpc/internal/wire"
)

var errHTTP = errors.New("got an HTTP request")

const httpAnswer = "HTTP/1.1 404 Not Found\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n" +
	"This is a Hadoop IPC port. The daemon serves its web interface on another one.\r\n"

// login takes a connection from its first byte to its first call.
func (c *serverConn) login(ctx context.Context) (Caller, error) {
	opts := &c.server.opts
	caller := Caller{Auth: AuthSimple}
	useSASL, err := readPreamble(c.stream)
	switch {
	case err != nil:
	case useSASL:
		caller, err = c.negotiate()
	case !opts.takesSimple():
		err = opts.notEnabled(AuthSimple)
	}
	if err != nil {
		return Caller{}, err
	}
	caller.Addr = addrPort(c.socket.RemoteAddr())
	if err := readContext(c.stream, &caller); err != nil {
		return Caller{}, err
	}
	if caller, err = caller.Named(opts.ShortName); err != nil {
		return Caller{}, unauthorized(remoteOr(ClassAccessControl, err))
	}
	if opts.Authorize != nil {
		if err := opts.Authorize(ctx, caller); err != nil {
			return Caller{}, unauthorized(remoteOr(ClassAuthorization, err))
		}
	}
	return caller, nil
}

func readPreamble(r io.Reader) (useSASL bool, err error) {
	var preamble [preambleLen]byte
	if _, err := io.ReadFull(r, preamble[:]); err != nil {
		return false, err
	}
	start, version, auth := string(preamble[:len(magic)]), preamble[4], preamble[6]
	switch {
	case start == "GET ":
		return false, errHTTP
	case start != magic:
		return false, errors.New("the client does not speak Hadoop IPC")
	case version != ipcVersion:
		return false, &failure{wire.RpcResponseHeader_FATAL_VERSION_MISMATCH,
			remotef(classVersionMismatch, "Server IPC version %d cannot communicate with client version %d", ipcVersion, version)}
	case auth != authNone && auth != authSASL:
		return false, unauthorized(remotef(classIPC, "Unknown auth protocol:%d", int8(auth)))
	}
	return auth == authSASL, nil
}

// readContext reads the frame that names the protocol and, unless a token
// has done so, the user to act as.
func readContext(r io.Reader, caller *Caller) error {
	req, err := readRequest(r, maxLoginFrameSize)
	if err != nil {
		return err
	}
	if req.callID != idContext {
		return invalidHeader("Connection context not established")
	}
	var stated wire.IpcConnectionContext
	if _, err := decodeMessage(req.body, &stated); err != nil {
		return undecodable("connection context", err)
	}
	caller.Protocol = stated.GetProtocol()
	switch user := stated.GetUserInfo().GetEffectiveUser(); {
	case caller.Auth == AuthSimple && user == "":
		return unauthorized(remotef(ClassAccessControl, "the connection names no user"))
	case caller.Auth == AuthSimple:
		caller.Principal, caller.RealPrincipal = user, stated.GetUserInfo().GetRealUser()
	case user == "" || user == caller.Principal:
	case caller.Auth == AuthKerberos:
		caller.Principal, caller.RealPrincipal = user, caller.Principal
	default:
		return unauthorized(remotef(ClassAccessControl, "Authenticated user (%s) doesn't match what the client claims to be (%s)", caller.Principal, user))
	}
	return nil
}

// methods lists the ways of logging in, best first.
func (o *ServerOptions) methods() []string {
	var methods []string
	if o.Tokens != nil {
		methods = append(methods, string(AuthToken))
	}
	if o.takesSimple() {
		methods = append(methods, string(AuthSimple))
	} else if !o.RequireToken {
		methods = append(methods, string(AuthKerberos))
	}
	return methods
}

func (o *ServerOptions) takesSimple() bool { return !o.RequireToken && o.Kerberos == nil }

func (o *ServerOptions) notEnabled(method AuthMethod) *failure {
	return unauthorized(remotef(ClassAccessControl, "%s authentication is not enabled.  Available:[%s]", method, strings.Join(o.methods(), ", ")))
}

// negotiate offers the server's methods, and runs the one that the client picks.
func (c *serverConn) negotiate() (Caller, error) {
	opts, peer := &c.server.opts, clientPeer{c.stream}
	if _, err := expectSASL(peer, wire.RpcSasl_NEGOTIATE); err != nil {
		return Caller{}, err
	}
	if opts.Tokens == nil && opts.takesSimple() {
		return Caller{Auth: AuthSimple}, peer.send(&wire.RpcSasl{State: wire.RpcSasl_SUCCESS.Enum()})
	}

	exchange := digest.NewServer(digestRealm, "/"+digestRealm, qops(opts.Protection))
	offer := &wire.RpcSasl{State: wire.RpcSasl_NEGOTIATE.Enum()}
	for _, method := range opts.methods() {
		auth := &wire.RpcSasl_SaslAuth{Method: &method, Mechanism: new("")}
		switch AuthMethod(method) {
		case AuthKerberos:
			self := opts.Kerberos.Principal()
			auth.Mechanism, auth.Protocol, auth.ServerId = new(mechanismGSSAPI), &self.Primary, &self.Instance
		case AuthToken:
			auth.Mechanism, auth.Protocol, auth.ServerId = new(mechanismDigest), new(""), new(digestRealm)
			auth.Challenge = exchange.Challenge()
		}
		offer.Auths = append(offer.Auths, auth)
	}
	if err := peer.send(offer); err != nil {
		return Caller{}, err
	}

	choice, err := expectSASL(peer, wire.RpcSasl_INITIATE)
	if err != nil {
		return Caller{}, err
	}
	if len(choice.GetAuths()) != 1 {
		return Caller{}, unauthorized(remotef(ClassSASL, "the client must choose one way of logging in"))
	}
	switch method := AuthMethod(choice.GetAuths()[0].GetMethod()); {
	case !slices.Contains(opts.methods(), string(method)):
		return Caller{}, opts.notEnabled(method)
	case method == AuthToken:
		return c.acceptToken(peer, exchange, choice.GetToken())
	case method == AuthKerberos:
		return c.acceptTicket(peer, choice.GetToken())
	}
	return Caller{Auth: AuthSimple}, nil // the client waits for no answer
}

func expectSASL(peer clientPeer, state wire.RpcSasl_SaslState) (*wire.RpcSasl, error) {
	m, err := peer.receive(maxLoginFrameSize)
	if err == nil && m.GetState() != state {
		return nil, unauthorized(remotef(ClassSASL, "expected SASL state %s, got %s", state, m.GetState()))
	}
	return m, err
}

// acceptToken checks the client's answer to the challenge, and protects the
// rest of the connection as agreed.
func (c *serverConn) acceptToken(peer clientPeer, exchange *digest.Server, answer []byte) (Caller, error) {
	var login TokenLogin
	proof, layer, err := exchange.Verify(answer, func(name string) (string, error) {
		identifier, err := base64.StdEncoding.DecodeString(name)
		if err == nil {
			login, err = c.server.opts.Tokens(identifier)
		}
		if err != nil {
			return "", remoteOr(ClassInvalidToken, err)
		}
		return base64.StdEncoding.EncodeToString(login.Password), nil
	})
	if err != nil {
		return Caller{}, unauthorized(remoteOr(ClassSASL, err))
	}
	if err := peer.send(&wire.RpcSasl{State: wire.RpcSasl_SUCCESS.Enum(), Token: proof}); err != nil {
		return Caller{}, err
	}
	if layer != nil {
		c.protect(layer)
	}
	return Caller{Principal: login.User, RealPrincipal: login.RealUser, Auth: AuthToken, Token: login.Identity}, nil
}
