package rm

import (
	"net/http"

	"github.com/bobbin-yarn/bobbin/rm/web"
	"github.com/bobbin-yarn/bobbin/rm/web/pages"
)

// mountPages adds the pages to the web port.
func mountPages(mux *http.ServeMux, rm *web.RM) { pages.Mount(mux, rm) }
