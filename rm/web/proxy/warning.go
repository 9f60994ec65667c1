package proxy

import (
	"fmt"
	"html"
	"net/http"

	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

// approvedParameter is stock's.
const approvedParameter = "proxyapproved"

const warning = `<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><title>Another user's page</title>
<h1>This page was written by %s</h1>
<p>Its scripts can read the pages of every application that you may see.</p>
<p><a href="%s">Go on to %s</a></p>
`

// warns stops a browser that has logged in before another user's pages, as stock does, and reports whether it has.
func (p *Proxy) warns(w http.ResponseWriter, r *http.Request, id ids.App, owner string) bool {
	if !p.rm.Auth.Secure() || !httpd.FromBrowser(r) || httpd.Anonymous(r) || httpd.User(r) == owner {
		return false
	}
	query, cookie := r.URL.Query(), &http.Cookie{Name: "checked_" + id.String(), Value: "false", Path: "/proxy/" + id.String(), HttpOnly: true}
	switch seen, err := r.Cookie(cookie.Name); {
	case err != nil: // a link from elsewhere approves nothing
	case seen.Value == "true":
		return false
	case query.Get(approvedParameter) == "true":
		cookie.Value = "true"
		http.SetCookie(w, cookie)
		return false
	}
	http.SetCookie(w, cookie)
	query.Set(approvedParameter, "true")
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	fmt.Fprintf(w, warning, html.EscapeString(owner), html.EscapeString("?"+query.Encode()), id)
	return true
}
