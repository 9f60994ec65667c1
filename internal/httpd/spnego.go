package httpd

import (
	"cmp"
	"crypto/hmac"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/kerberos"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

// TokenParameter carries a delegation token in an address.
const TokenParameter = "delegation"

// BadLogin refuses a ticket or a token.
var BadLogin = Exception{http.StatusForbidden, "org.apache.hadoop.security.authentication.client.AuthenticationException"}

// DelegationToken returns the text of the token that a request shows, or "".
func DelegationToken(r *http.Request) string {
	return cmp.Or(r.Header.Get("X-Hadoop-Delegation-Token"), r.Header.Get("Hadoop-YARN-Auth-Delegation-Token"), r.URL.Query().Get(TokenParameter))
}

// AcceptTokens lets a delegation token stand in for SPNEGO. It must come before any request.
func (g *Gate) AcceptTokens(login func(identifier []byte) (hadooprpc.TokenLogin, error)) {
	g.tokens = login
}

// logIn fills in a caller who shows a token, a cookie or a ticket, and leaves any other nameless.
func (g *Gate) logIn(w http.ResponseWriter, r *http.Request, login *auth.WebLogin, caller *hadooprpc.Caller) error {
	if text := DelegationToken(r); text != "" && g.tokens != nil {
		return g.checkToken(text, caller)
	}
	now := time.Now()
	session, ok := resume(r, login.Cookies, now)
	if !ok {
		var reply string
		var err error
		switch session, reply, err = login.Accept(r.Header.Get("Authorization"), caller.Addr.Addr()); {
		case errors.Is(err, kerberos.ErrNoNegotiation):
			return nil
		case err != nil:
			w.Header().Set("WWW-Authenticate", kerberos.Negotiate)
			return err
		case reply != "":
			w.Header().Set("WWW-Authenticate", reply)
		}
	}
	if cookie := login.Cookies.Issue(session, now, r.TLS != nil); cookie != nil {
		http.SetCookie(w, cookie)
	}
	caller.User, caller.Principal, caller.Auth = session.User, session.Principal, hadooprpc.AuthKerberos
	return nil
}

func resume(r *http.Request, cookies *auth.Cookies, now time.Time) (auth.Session, bool) {
	for _, cookie := range r.CookiesNamed(AuthCookie) { // other daemons of the domain may have set theirs
		if session, ok := cookies.Read(cookie.Value, now); ok {
			return session, true
		}
	}
	return auth.Session{}, false
}

func (g *Gate) checkToken(text string, caller *hadooprpc.Caller) error {
	token, err := tokens.DecodeText(text)
	if err != nil {
		return errors.New("the delegation token cannot be decoded")
	}
	login, err := g.tokens(token.GetIdentifier())
	if err != nil {
		return err
	}
	if !hmac.Equal(login.Password, token.GetPassword()) {
		return errors.New("the delegation token has the wrong password")
	}
	caller.Principal, caller.RealPrincipal, caller.Auth, caller.Token = login.User, login.RealUser, hadooprpc.AuthToken, login.Identity
	*caller, err = caller.Named(g.authority.ShortName)
	return err
}

// needsName reports whether a request must not be served to the static user.
func (g *Gate) needsName(r *http.Request) bool {
	switch {
	case r.URL.Path == HealthPath, r.URL.Path == ReadyPath:
		return false
	case g.authority.WebLogin() != nil:
		return !slices.Contains(conf.WebOpenPaths.Get(g.cfg), r.URL.Path)
	}
	return !conf.WebAnonymousReads.Get(g.cfg)
}

// unauthorized asks a nameless caller for a name, in whatever way the port takes one.
func (g *Gate) unauthorized(w http.ResponseWriter, r *http.Request, message string) {
	switch {
	case g.authority.WebLogin() != nil:
		w.Header().Set("WWW-Authenticate", kerberos.Negotiate)
		Error(w, r, Unauthorized, message+": run kinit, and use curl --negotiate -u : or a browser that trusts this host for SPNEGO")
	case g.authority.Secure():
		Error(w, r, Forbidden, "The default static user cannot carry out this operation. "+message+
			": under Kerberos, that needs hadoop.http.authentication.type set to kerberos")
	default:
		w.Header().Set("WWW-Authenticate", "PseudoAuth")
		Error(w, r, Unauthorized, message+": add ?user.name=YOUR_NAME to the address")
	}
}
