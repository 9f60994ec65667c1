package ha

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/bobbin-yarn/bobbin/conf"
)

// refreshSeconds is when a browser asks again while no ResourceManager is active.
const refreshSeconds = 2

// newRedirect sends requests on to the active ResourceManager. Knox and Hue
// know a standby by the start of these texts.
func (c *Controller) newRedirect() http.Handler {
	ids, addresses := c.Conf.RMIDs(), conf.RMWebAddress.Dial(c.Conf)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		if i := slices.Index(ids, c.scout.findActive(r.Context())); i >= 0 {
			w.Header().Set("Location", conf.WebScheme(c.Conf)+"://"+addresses[i]+r.URL.RequestURI())
			w.WriteHeader(http.StatusTemporaryRedirect)
			fmt.Fprintln(w, "This is standby RM. The redirect url is:", r.URL.RequestURI())
			return
		}
		w.Header().Set("Refresh", fmt.Sprintf("%d;url=%s://%s%s", refreshSeconds, conf.WebScheme(c.Conf), r.Host, r.URL.RequestURI()))
		w.WriteHeader(http.StatusTemporaryRedirect)
		fmt.Fprintf(w, "Can not find any active RM. Will retry in next %d seconds.\nHA Zookeeper Connection State: %s\n",
			refreshSeconds, c.ZooKeeperState())
		if why := c.Obstacle(); why != nil {
			fmt.Fprintln(w, "This one cannot take over:", why)
		}
	})
}
