package httpd

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
)

const authCookie = "hadoop.auth"

// User returns who a request claims to come from, or anonymous. Without
// Kerberos a claim is all there is, over HTTP as over RPC.
func User(r *http.Request, anonymous string) string {
	var remembered string
	if cookie, err := r.Cookie(authCookie); err == nil {
		fields, _ := url.ParseQuery(cookie.Value)
		remembered = fields.Get("u")
	}
	return cmp.Or(strings.TrimSpace(r.URL.Query().Get("user.name")), remembered, anonymous)
}

// WithLogin answers the OPTIONS request with which Hadoop's Java clients, such
// as `yarn logs`, name their user before each call. They give up unless it
// succeeds, and the call itself carries only the cookie.
func WithLogin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodOptions {
			next.ServeHTTP(w, r)
			return
		}
		if user := User(r, ""); user != "" {
			http.SetCookie(w, &http.Cookie{
				Name: authCookie, Value: url.Values{"u": {user}}.Encode(), Quoted: true, Path: "/", HttpOnly: true,
			})
		}
	})
}
