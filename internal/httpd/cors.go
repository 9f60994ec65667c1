package httpd

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
)

// cors lets other origins' scripts in. Those that the list names may do what
// its methods allow; a * lets all others read.
type cors struct {
	anyReads         bool
	named            *regexp.Regexp
	mastersSuffix    string
	methods, headers []string
	maxAge           string
}

func newCORS(cfg *conf.Config, keys conf.WebKeys, mastersPort int) *cors {
	if !keys.CORS.Get(cfg) && !conf.CORSEnabled.Get(cfg) {
		return nil
	}
	origins := conf.CORSOrigins.Get(cfg)
	named, _ := conf.OriginPattern(origins) // loading checked it
	return &cors{
		anyReads: slices.Contains(origins, "*"), named: named, mastersSuffix: ":" + strconv.Itoa(mastersPort),
		methods: conf.CORSMethods.Get(cfg), headers: conf.CORSHeaders.Get(cfg), maxAge: strconv.Itoa(conf.CORSMaxAge.Get(cfg)),
	}
}

// methodsFor returns what the request's origin may do. A master's page has the
// proxy's port, or the origin null if it is sandboxed.
func (c *cors) methodsFor(r *http.Request) []string {
	switch origin := r.Header.Get("Origin"); {
	case c == nil, origin == "", origin == "null", strings.HasSuffix(origin, c.mastersSuffix):
	case c.named.MatchString(origin):
		return c.methods
	case c.anyReads:
		return slices.DeleteFunc(slices.Clone(c.methods), func(m string) bool { return m != http.MethodGet && m != http.MethodHead })
	}
	return nil
}

func (c *cors) mayChange(r *http.Request) bool { return slices.Contains(c.methodsFor(r), r.Method) }

func (c *cors) answer(w http.ResponseWriter, r *http.Request) {
	if c != nil {
		w.Header().Add("Vary", "Origin")
	}
	methods := c.methodsFor(r)
	if len(methods) == 0 {
		return
	}
	h := w.Header()
	h.Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
	h.Set("Access-Control-Allow-Credentials", "true")
	h.Set("Access-Control-Allow-Methods", strings.Join(methods, ","))
	h.Set("Access-Control-Allow-Headers", strings.Join(c.headers, ","))
	h.Set("Access-Control-Max-Age", c.maxAge)
}
