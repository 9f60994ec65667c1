// Package rest serves the ResourceManager's REST calls, in stock's JSON and XML.
package rest

import (
	"net/http"

	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/rm/web"
)

// Prefix begins the path of every call.
const Prefix = "/ws/v1/cluster"

type server struct{ *web.RM }

// New returns the handler of the calls that need an active ResourceManager.
func New(rm *web.RM) http.Handler {
	s, mux := server{rm}, http.NewServeMux()
	mux.HandleFunc("GET "+Prefix+"/metrics", s.metrics)
	mux.HandleFunc("GET "+Prefix+"/metrics/{$}", s.metrics)
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		httpd.Error(w, r, httpd.NotFound, r.URL.Path+" is not served")
	})
	return mux
}
