package httpd

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/internal/auth"
)

const (
	// AuthCookie remembers a login, or a claimed name.
	AuthCookie    = auth.CookieName
	maxNameLength = 256
)

type (
	anonymousKey struct{}
	claimsKey    struct{}
)

// User returns who a request that has passed a [Gate] comes from. Without
// Kerberos a claim is all there is, over HTTP as over RPC.
func User(r *http.Request) string { return hadooprpc.CallerFrom(r.Context()).User }

// Anonymous reports whether the request gave no name, so that [User] is the static user.
func Anonymous(r *http.Request) bool { return r.Context().Value(anonymousKey{}) != nil }

// MayClaim reports whether the request's port takes ?user.name= for a name.
func MayClaim(r *http.Request) bool { return r.Context().Value(claimsKey{}) != nil }

// takesClaims is false under Kerberos even without SPNEGO, where a claim would get round RPC's login.
func (g *Gate) takesClaims() bool { return !g.authority.Secure() && g.authority.WebLogin() == nil }

// identify returns the request with its caller, as an RPC handler would see
// them. It replies and returns nil if it refuses the login or the claim.
func (g *Gate) identify(w http.ResponseWriter, r *http.Request) *http.Request {
	ctx, caller := r.Context(), hadooprpc.Caller{Auth: hadooprpc.AuthSimple}
	if from, err := netip.ParseAddrPort(r.RemoteAddr); err == nil {
		caller.Addr = netip.AddrPortFrom(from.Addr().Unmap(), from.Port())
	}
	var err error
	refusal := BadRequest
	if login := cmp.Or(g.authority.WebLogin(), g.authority.OptionalWebLogin()); login != nil {
		refusal, err = BadLogin, g.logIn(w, r, login, &caller)
	} else if g.takesClaims() {
		ctx, err = context.WithValue(ctx, claimsKey{}, true), g.believe(w, r, &caller)
	}
	switch doAs := doAsOf(r); {
	case err != nil:
	case caller.User == "":
		caller.User, caller.Principal, ctx = g.staticUser, g.staticUser, context.WithValue(ctx, anonymousKey{}, true)
	case doAs != "" && doAs != caller.Principal && doAs != caller.User && caller.Auth != hadooprpc.AuthToken:
		caller.RealUser, caller.RealPrincipal, caller.Principal = caller.User, caller.Principal, doAs
		if refusal, err = BadRequest, g.name(&caller); err == nil {
			refusal, err = Exception{http.StatusForbidden, Unauthorized.Class}, g.authority.AuthorizeProxy(ctx, caller)
		}
	}
	if err != nil {
		Error(w, r, refusal, err.Error())
		return nil
	}
	return r.WithContext(hadooprpc.WithCaller(ctx, caller))
}

func doAsOf(r *http.Request) string {
	for name, values := range r.URL.Query() {
		if strings.EqualFold(name, "doAs") {
			return values[0]
		}
	}
	return ""
}

// name gives the caller the short name of a principal that the request has spelled.
func (g *Gate) name(caller *hadooprpc.Caller) (err error) {
	if len(caller.Principal) > maxNameLength || strings.ContainsFunc(caller.Principal, unicode.IsControl) {
		return errors.New("a user's name has at most 256 bytes and no control characters")
	}
	caller.User, err = g.authority.ShortName(caller.Principal)
	return err
}

// believe takes the name that the request claims, now or in its cookie.
func (g *Gate) believe(w http.ResponseWriter, r *http.Request, caller *hadooprpc.Caller) error {
	claimed := strings.TrimSpace(r.URL.Query().Get("user.name"))
	caller.Principal = cmp.Or(claimed, remembered(r))
	if err := g.name(caller); err != nil {
		return err
	}
	// Hadoop's Java clients, such as `yarn logs`, name their user in an OPTIONS
	// request, and the call itself carries only the cookie. Some parse it, and need all four fields.
	if claimed != "" && g.mayRemember(r) {
		token := url.Values{"u": {claimed}, "p": {claimed}, "t": {"simple"}, "e": {strconv.FormatInt(math.MaxInt64, 10)}}
		http.SetCookie(w, &http.Cookie{
			Name: AuthCookie, Value: token.Encode(), Quoted: true,
			Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
		})
	}
	return nil
}

// mayRemember keeps an image in somebody's page from changing who the viewer is.
func (g *Gate) mayRemember(r *http.Request) bool {
	return !FromBrowser(r) || strings.Contains(r.Header.Get("Accept"), "text/html") || r.Header.Get("Sec-Fetch-Site") == "same-origin"
}

func remembered(r *http.Request) string {
	cookie, err := r.Cookie(AuthCookie)
	if err != nil {
		return ""
	}
	fields, _ := url.ParseQuery(cookie.Value) // what can be read of it will do
	return fields.Get("u")
}

// FromBrowser tells a browser from a program as stock does, by its User-Agent.
func FromBrowser(r *http.Request) bool {
	return strings.HasPrefix(r.UserAgent(), "Mozilla") || strings.HasPrefix(r.UserAgent(), "Opera")
}

// Scheme returns http or https, as the request came.
func Scheme(r *http.Request) string {
	if r.TLS != nil {
		return "https"
	}
	return "http"
}
