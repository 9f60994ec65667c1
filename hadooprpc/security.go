package hadooprpc

import (
	"context"
	"fmt"
	"net/netip"
	"strings"

	"github.com/bobbin-yarn/bobbin/hadooprpc/internal/digest"
)

// Protection is what a login secures, named as in hadoop.rpc.protection.
// Connections under simple authentication have none.
type Protection string

// The levels of protection. Each includes the one before.
const (
	Authentication Protection = "authentication"
	Integrity      Protection = "integrity"
	Privacy        Protection = "privacy"
)

// ParseProtection reads the entries of hadoop.rpc.protection, in any case.
func ParseProtection(names []string) ([]Protection, error) {
	levels := make([]Protection, len(names))
	for i, name := range names {
		levels[i] = Protection(strings.ToLower(strings.TrimSpace(name)))
		if levels[i].qop() == "" {
			return nil, fmt.Errorf("protection %q is not %s, %s or %s", name, Authentication, Integrity, Privacy)
		}
	}
	return levels, nil
}

// qop returns SASL's name for p. An unknown level has none, so it matches
// nothing that a peer offers.
func (p Protection) qop() string {
	switch p {
	case Authentication:
		return digest.Auth
	case Integrity:
		return digest.AuthInt
	case Privacy:
		return digest.AuthConf
	}
	return ""
}

func qops(levels []Protection) []string {
	if len(levels) == 0 {
		return []string{digest.Auth}
	}
	names := make([]string, len(levels))
	for i, level := range levels {
		names[i] = level.qop()
	}
	return names
}

// AuthMethod is a way of logging in, named as on the wire.
type AuthMethod string

// The ways of logging in.
const (
	// AuthSimple takes the client's word for who it is.
	AuthSimple AuthMethod = "SIMPLE"
	// AuthToken has the client prove that it holds a token's password.
	AuthToken AuthMethod = "TOKEN"
	// AuthKerberos has the client show a ticket. It may then act for another user.
	AuthKerberos AuthMethod = "KERBEROS"
)

// Token is what a client needs of a Hadoop token to log in.
type Token struct {
	Identifier []byte
	Password   []byte
}

// TokenLogin is what a server knows about a token's identifier.
type TokenLogin struct {
	// Password is the secret that the client must prove it holds.
	Password []byte
	// User and RealUser become the principals of the [Caller].
	User, RealUser string
	// Identity becomes [Caller.Token]; the decoded identifier is a good choice.
	Identity any
}

// Caller is who is at the other end of a connection.
type Caller struct {
	// User is the user to act as, by their short name.
	User string
	// RealUser is the proxy user who acts for User, if any.
	RealUser string
	// Principal and RealPrincipal are those two as they logged in or were named, such as alice@REALM.
	Principal, RealPrincipal string
	// Auth is how the caller logged in.
	Auth AuthMethod
	// Token is [TokenLogin.Identity] after a token login, and otherwise nil.
	// All calls on the connection share it.
	Token any
	// Addr is where the connection comes from.
	Addr netip.AddrPort
	// Protocol is the protocol that the client named when it connected.
	Protocol string
}

// Named returns the caller with the short names of its principals.
func (c Caller) Named(shortName func(principal string) (string, error)) (_ Caller, err error) {
	if c.User, c.RealUser = c.Principal, c.RealPrincipal; shortName == nil {
		return c, nil
	}
	if c.User, err = shortName(c.Principal); err == nil && c.RealPrincipal != "" {
		c.RealUser, err = shortName(c.RealPrincipal)
	}
	return c, err
}

// CallerFrom returns the caller of the call that a handler is serving. Outside
// a handler it returns the zero Caller.
func CallerFrom(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}

// WithCaller returns a context for running a handler on behalf of a caller who
// did not come through a [Server].
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

type callerKey struct{}
