// Package proxy leads /proxy/APP/ to the pages of the application's master, and
// to its history once it has ended.
//
// Those pages are written by the job's author, so they never run on the
// ResourceManager's origin: browsers get them from a second port, and what
// programs get from the web port is sandboxed.
package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
	"github.com/bobbin-yarn/bobbin/rm/web"
)

// Options says where the ResourceManager listens.
type Options struct {
	Port, WebPort int
	OwnPorts      []int  // to which nothing is forwarded
	From          string // the host from which masters' filters expect the proxy
	Log           *slog.Logger
}

// A Proxy is the handler of the proxy's own port.
type Proxy struct {
	Options
	rm        *web.RM
	transport http.RoundTripper
}

// New returns the proxy of an active ResourceManager.
func New(rm *web.RM, o Options) *Proxy {
	return &Proxy{Options: o, rm: rm, transport: newTransport(rm.Conf, o)}
}

// Sandboxed returns the handler for the web port. It sends a browser on to the
// proxy's own port, unless a gateway stands between that knows only this one.
func (p *Proxy) Sandboxed() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if httpd.FromBrowser(r) && strings.Contains(r.Header.Get("Accept"), "text/html") && !viaGateway(r) {
			http.Redirect(w, r, onPort(r, p.Port)+r.URL.RequestURI(), http.StatusFound)
			return
		}
		w.Header().Set("Content-Security-Policy", "sandbox allow-scripts")
		p.serve(w, r, "")
	})
}

func viaGateway(r *http.Request) bool {
	return r.Header.Get("X-Forwarded-Host") != "" || r.Header.Get("Forwarded") != ""
}

// onPort returns the origin of another port, under the name by which the client knows this host.
func onPort(r *http.Request, port int) string {
	return httpd.Scheme(r) + "://" + net.JoinHostPort((&url.URL{Host: r.Host}).Hostname(), strconv.Itoa(port))
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !strings.HasPrefix(r.URL.Path, "/proxy/") { // masters' pages link to the ResourceManager's
		http.Redirect(w, r, onPort(r, p.WebPort)+r.URL.EscapedPath(), http.StatusFound)
		return
	}
	p.serve(w, r, onPort(r, p.WebPort))
}

// serve forwards a request. The ResourceManager's own pages are at home.
func (p *Proxy) serve(w http.ResponseWriter, r *http.Request, home string) {
	rest, bounced := strings.CutPrefix(strings.TrimPrefix(r.URL.EscapedPath(), "/proxy/"), "redirect/")
	name, rest, slash := strings.Cut(rest, "/")
	id, err := ids.ParseApp(name)
	if err != nil {
		http.Error(w, name+" appears to be formatted incorrectly.", http.StatusNotFound)
		return
	}
	by := p.rm.Caller(r.Context())
	app, err := web.Query(p.rm, func(c *cluster.Cluster) (cluster.AppReport, error) { return c.AppReport(by, id) })
	if err != nil {
		http.Error(w, fmt.Sprintf("Application %s could not be found in RM or history server", id), http.StatusNotFound)
		return
	}
	base, registered := trackingURL(app.GetOriginalTrackingUrl(), httpd.Scheme(r))
	switch {
	case !app.Viewable:
		http.Error(w, fmt.Sprintf("User %s does not have privilege to see this application %s", by.Name, id), http.StatusForbidden)
	case !registered:
		http.Redirect(w, r, home+"/cluster/app/"+id.String(), http.StatusFound)
	case hasEnded(app.GetYarnApplicationState()):
		http.Redirect(w, r, below(base, rest, r.URL).String(), http.StatusFound)
	case bounced || !slash: // relative links need the slash, and the real path
		http.Redirect(w, r, strings.TrimSuffix(cluster.ProxyPath(id)+"/"+rest+"?"+r.URL.RawQuery, "?"), http.StatusFound)
	case r.Method != http.MethodGet && r.Method != http.MethodHead && r.Method != http.MethodPut && r.Method != http.MethodPost:
		http.Error(w, "the proxy forwards GET, HEAD, PUT and POST", http.StatusMethodNotAllowed)
	case p.warns(w, r, id, app.GetUser()):
	default:
		p.forward(w, r, master{id, base}, below(base, rest, r.URL))
	}
}

func hasEnded(state pb.YarnApplicationState) bool {
	return state == pb.YarnApplicationState_FINISHED || state == pb.YarnApplicationState_FAILED || state == pb.YarnApplicationState_KILLED
}

// trackingURL reads what a master registered, which may lack its scheme.
func trackingURL(text, scheme string) (*url.URL, bool) {
	if text == "N/A" {
		return nil, false
	}
	if !strings.Contains(text, "://") {
		text = scheme + "://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, false
	}
	u.User = nil
	return u, true
}

// below returns the address of a page under a master's own. The proxy speaks for who the viewer is.
func below(base *url.URL, rest string, asked *url.URL) *url.URL {
	target := *base
	if rest != "" {
		clean := path.Clean("/" + rest)
		if strings.HasSuffix(rest, "/") && clean != "/" {
			clean += "/"
		}
		target.RawPath = strings.TrimSuffix(base.EscapedPath(), "/") + clean
		target.Path, _ = url.PathUnescape(target.RawPath) // both parts have been parsed before
	}
	var query []string
	for pair := range strings.SplitSeq(base.RawQuery+"&"+asked.RawQuery, "&") {
		name, _, _ := strings.Cut(pair, "=")
		if name, _ = url.QueryUnescape(name); pair != "" && !slices.Contains([]string{"user.name", httpd.TokenParameter, approvedParameter}, name) && !strings.EqualFold(name, "doAs") {
			query = append(query, pair)
		}
	}
	target.RawQuery = strings.Join(query, "&")
	return &target
}

// Only these of the viewer's headers reach a master: no cookie, and no Authorization.
var requestHeaders = []string{
	"User-Agent", "Accept", "Accept-Encoding", "Accept-Language", "Accept-Charset", "Content-Type",
	"If-Modified-Since", "If-None-Match", "Range", "X-Requested-With",
}

// These of a master's headers would act on the whole host, which the
// ResourceManager's pages share. No cookie ever goes back, so none is set.
var hostWideHeaders = []string{
	"Set-Cookie", "Clear-Site-Data", "Strict-Transport-Security", "Alt-Svc", "Service-Worker-Allowed", "WWW-Authenticate",
	"Access-Control-Allow-Origin", "Access-Control-Allow-Credentials", "X-Frame-Options", "X-Content-Type-Options",
}

func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, to master, target *url.URL) {
	relay := httputil.ReverseProxy{
		Transport: p.transport,
		ErrorLog:  slog.NewLogLogger(p.Log.Handler(), slog.LevelDebug),
		Rewrite: func(pr *httputil.ProxyRequest) {
			pr.Out.URL, pr.Out.Host, pr.Out.Header = target, "", http.Header{}
			for _, name := range requestHeaders {
				if values := r.Header.Values(name); values != nil {
					pr.Out.Header[name] = values
				}
			}
			pr.Out.Header.Set("Cookie", "proxy-user="+url.QueryEscape(httpd.User(r)))
		},
		ModifyResponse: func(resp *http.Response) error {
			if resp.StatusCode == http.StatusSwitchingProtocols {
				return errors.New("it switched protocols unasked")
			}
			for _, name := range hostWideHeaders {
				resp.Header.Del(name)
			}
			return to.relocate(resp)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			status := http.StatusBadGateway
			if errors.Is(err, errForbidden) {
				status = http.StatusForbidden
			}
			http.Error(w, fmt.Sprintf("The pages of %s's master at %s cannot be shown: %v", to.app, to.base.Host, err), status)
		},
	}
	relay.ServeHTTP(finalOnly{w, w.Header().Clone()}, r)
}

// finalOnly drops a master's 1xx replies. Their headers would pass unchecked,
// and the relay clears ours after each, the sandbox among them.
type finalOnly struct {
	http.ResponseWriter
	own http.Header
}

func (w finalOnly) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w finalOnly) WriteHeader(status int) {
	if status < http.StatusOK {
		return
	}
	for name, values := range w.own {
		if w.Header().Get(name) != values[0] {
			w.Header()[name] = append(values, w.Header()[name]...)
		}
	}
	w.ResponseWriter.WriteHeader(status)
}

// master is where an application's pages are.
type master struct {
	app  ids.App
	base *url.URL
}

// relocate keeps a redirect among the master's pages within the proxy. It is the client that follows it.
func (m master) relocate(resp *http.Response) error {
	to, err := resp.Location()
	if err != nil {
		return nil // there is none, or the client can't follow it either
	}
	prefix := cluster.ProxyPath(m.app)
	if strings.HasPrefix(to.Path, "/proxy/redirect/"+m.app.String()) {
		return fmt.Errorf("its filter does not know this host as the proxy; compare the job's and the ResourceManager's web address")
	}
	rest, proxied := strings.CutPrefix(to.EscapedPath(), prefix)
	if !proxied {
		rest, proxied = strings.CutPrefix(rest, strings.TrimSuffix(m.base.EscapedPath(), "/"))
		proxied = proxied && to.Host == m.base.Host
	}
	if proxied && (rest == "" || rest[0] == '/') {
		tail := url.URL{RawQuery: to.RawQuery, Fragment: to.Fragment}
		resp.Header.Set("Location", prefix+cmp.Or(rest, "/")+tail.String())
	} else {
		resp.Header.Set("Location", to.String())
	}
	return nil
}
