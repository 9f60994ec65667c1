package rm

import (
	"net/http"

	"github.com/bobbin-yarn/bobbin/rm/web"
)

// mountPages adds the pages to the web port.
func mountPages(mux *http.ServeMux, _ *web.RM) {
	mux.Handle("GET /{$}", http.RedirectHandler("/ws/v1/cluster/info", http.StatusFound))
}
