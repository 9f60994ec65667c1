package hadooprpc

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/internal/kdctest"
	"github.com/bobbin-yarn/bobbin/kerberos"
)

// realm returns the options of a Kerberized server, and of alice as its client.
func realm(t testing.TB) (ServerOptions, ClientOptions) {
	kdc := kdctest.Start(t)
	config, err := kerberos.LoadConfig(kdc.Config)
	if err != nil {
		t.Fatal(err)
	}
	service, serviceErr := kerberos.FromKeytab(config, "rm/localhost", kdc.Keytab(t, "rm/localhost"))
	alice, aliceErr := kerberos.FromCache(config, kdc.Kinit(t, "alice"))
	rules, rulesErr := kerberos.ParseRules("DEFAULT", kdctest.Realm, false)
	if err := errors.Join(serviceErr, aliceErr, rulesErr); err != nil {
		t.Fatal(err)
	}
	return ServerOptions{Kerberos: service.Acceptor(), Tokens: checkToken, ShortName: rules.ShortName},
		ClientOptions{Kerberos: alice, Server: ServerPrincipal{Name: "rm/_HOST@" + kdctest.Realm, Setting: "the.key"}, RefuseSimple: true}
}

func TestKerberosAtEachLevel(t *testing.T) {
	server, client := realm(t)
	for _, level := range []Protection{Authentication, Integrity, Privacy} {
		for _, token := range []*Token{nil, goodToken} {
			var wires tap
			server.Protection, client.Protection, client.Token, client.Dial = []Protection{level}, []Protection{level}, token, wires.dial
			s, addr := inlineServer(t, server)
			c := newClient(t, addr, client)
			for size := range 40 {
				wantQuick(t, c, strings.Repeat("x", size))
			}
			awaitParked(t, s, 1)
			wantEcho(t, c, "a secret")
			wantQuick(t, c, strings.Repeat("longer than a piece", maxWrapChunk/8))
			wantQuick(t, c, "parks it again")
			if level == Integrity { // the tap would take long over more
				if got, err := call(t.Context(), swell, c, ""); len(got) != swollen {
					t.Errorf("got %d bytes, %v", len(got), err)
				}
			}
			if traffic, conns := wires.seen(); len(conns) != 1 || strings.Contains(traffic, "a secret") == (level == Privacy) {
				t.Errorf("at %s: %d connections; in the clear: %v", level, len(conns), level == Privacy)
			}
		}
	}
}

func TestKerberosCallers(t *testing.T) {
	server, alice := realm(t)
	whoAmI := func(ctx context.Context, _ *text) (*text, error) {
		c := CallerFrom(ctx)
		return &text{Value: strings.Join([]string{string(c.Auth), c.User, c.Principal, c.RealUser, c.RealPrincipal}, " ")}, nil
	}
	addr, full := serveTCP(t, server, whoAmI), "alice@"+kdctest.Realm
	for want, change := range map[string]func(*ClientOptions){
		"KERBEROS alice " + full + "  ":                                      func(*ClientOptions) {},
		"KERBEROS bob bob alice " + full:                                     func(o *ClientOptions) { o.DoAs = "bob" },
		"TOKEN alice alice oozie oozie":                                      func(o *ClientOptions) { o.Token = goodToken },
		"KERBEROS carol":                                                     func(o *ClientOptions) { o.DoAs, o.Server = "carol", ServerPrincipal{Pattern: "{nn,rm}/*"} },
		"No rules applied to bob@ELSEWHERE":                                  func(o *ClientOptions) { o.DoAs = "bob@ELSEWHERE" },
		"SIMPLE authentication is not enabled.  Available:[TOKEN, KERBEROS]": func(o *ClientOptions) { o.Kerberos = nil },
		"expecting: nn/localhost; check the.key":                             func(o *ClientOptions) { o.Server.Name = "nn/_HOST" },
		"doesn't match the pattern":                                          func(o *ClientOptions) { o.Server.Pattern = "nn/*" },
		"the server says that it is rm/localhost; set the.key":               func(o *ClientOptions) { o.Server.Name = "" },
		"No common protection layer":                                         func(o *ClientOptions) { o.Protection = []Protection{Privacy} },
	} {
		opts := alice
		change(&opts)
		got, err := call(t.Context(), custom, newClient(t, addr, opts), "")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}

	_, err := call(t.Context(), echo, newClient(t, serveTCP(t, ServerOptions{}, nil), alice), "")
	if err == nil || !strings.Contains(err.Error(), "fallback-to-simple") {
		t.Errorf("a server without Kerberos gave %v", err)
	}
}

// flipper changes one bit of what is written once it is armed.
type flipper struct {
	net.Conn
	armed chan struct{}
}

func (f flipper) Write(p []byte) (int, error) {
	select {
	case <-f.armed:
		p[len(p)-20] ^= 1
	default:
	}
	return f.Conn.Write(p)
}

func TestAParkedConnectionEndsAtAnAlteredCall(t *testing.T) {
	server, client := realm(t)
	armed := make(chan struct{})
	server.Protection, client.Protection = []Protection{Integrity}, []Protection{Integrity}
	client.Dial = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		return flipper{conn, armed}, err
	}
	s, addr := inlineServer(t, server)
	c := newClient(t, addr, client)
	wantQuick(t, c, "x")
	awaitParked(t, s, 1)
	close(armed)
	if got, err := call(t.Context(), quick, c, strings.Repeat("x", 40)); err == nil {
		t.Errorf("the altered call gave %q", got)
	}
}

// The seed is a whole login at privacy, of which the server takes the ticket once.
func FuzzKerberosServer(f *testing.F) {
	server, client := realm(f)
	server.Protection, client.Protection = []Protection{Privacy}, []Protection{Privacy}
	var sent recorder
	client.Dial = func(ctx context.Context, network, addr string) (_ net.Conn, err error) {
		sent.Conn, err = new(net.Dialer).DialContext(ctx, network, addr)
		return &sent, err
	}
	client.Serial = true // so that only this goroutine writes
	wantEcho(f, newClient(f, serveTCP(f, server, nil), client), "x")
	for size := len(sent.bytes); size > 0; size -= 37 {
		f.Add(sent.bytes[:size])
	}
	server.Authorize = func(context.Context, Caller) error { panic("a recorded or made-up login has passed") }
	s := newServer(f, server, nil)
	f.Fuzz(func(t *testing.T, input []byte) {
		if err := s.newConn(scripted(input)).serve(); errors.Is(err, errPanic) {
			t.Error(err)
		}
	})
}

type recorder struct {
	net.Conn
	bytes []byte
}

func (r *recorder) Write(p []byte) (int, error) {
	r.bytes = append(r.bytes, p...)
	return r.Conn.Write(p)
}
