package httpd

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
)

const (
	// AuthCookie remembers a claimed name.
	AuthCookie    = "hadoop.auth"
	maxNameLength = 256
)

type anonymousKey struct{}

// User returns who a request that has passed a [Gate] comes from. Without
// Kerberos a claim is all there is, over HTTP as over RPC.
func User(r *http.Request) string { return hadooprpc.CallerFrom(r.Context()).User }

// Anonymous reports whether the request gave no name, so that [User] is the static user.
func Anonymous(r *http.Request) bool { return r.Context().Value(anonymousKey{}) != nil }

// identify returns the request with its caller, as an RPC handler would see
// them. It replies and returns nil if it refuses the claim.
func (g *Gate) identify(w http.ResponseWriter, r *http.Request) *http.Request {
	ctx, query := r.Context(), r.URL.Query()
	claimed := strings.TrimSpace(query.Get("user.name"))
	caller := hadooprpc.Caller{User: cmp.Or(claimed, remembered(r))}
	if g.authority.Secure() {
		claimed, caller.User = "", ""
	}
	caller.User, _ = g.authority.ShortName(caller.User)
	if from, err := netip.ParseAddrPort(r.RemoteAddr); err == nil {
		caller.Addr = netip.AddrPortFrom(from.Addr().Unmap(), from.Port())
	}
	switch doAs := cmp.Or(query.Get("doAs"), query.Get("doas")); {
	case !isName(caller.User) || !isName(doAs):
		Error(w, r, BadRequest, "a user's name has at most 256 bytes and no control characters")
		return nil
	case caller.User == "":
		caller.User, ctx = g.staticUser, context.WithValue(ctx, anonymousKey{}, true)
	case doAs != "" && doAs != caller.User:
		caller.User, caller.RealUser = doAs, caller.User
		if err := g.authority.AuthorizeProxy(ctx, caller); err != nil {
			Error(w, r, Exception{http.StatusForbidden, Unauthorized.Class}, err.Error())
			return nil
		}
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
	return r.WithContext(hadooprpc.WithCaller(ctx, caller))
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

func isName(name string) bool {
	return len(name) <= maxNameLength && !strings.ContainsFunc(name, unicode.IsControl)
}

// FromBrowser tells a browser from a program as stock does, by its User-Agent.
func FromBrowser(r *http.Request) bool {
	return strings.HasPrefix(r.UserAgent(), "Mozilla") || strings.HasPrefix(r.UserAgent(), "Opera")
}
