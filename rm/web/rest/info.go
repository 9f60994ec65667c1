package rest

import (
	"net/http"

	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/rm/web"
)

// Info returns the handler of the one call that a standby answers too.
func Info(d *web.Daemon) http.HandlerFunc {
	const version, build = protocols.HadoopVersion, protocols.HadoopVersion + " from Bobbin"
	return func(w http.ResponseWriter, r *http.Request) {
		state := "STANDBY"
		if d.Active {
			state = "ACTIVE"
		}
		httpd.Reply(w, r, "clusterInfo", httpd.Fields{
			"id", d.ID, "startedOn", d.ID, "state", "STARTED", "haState", state, "rmStateStoreName", d.Store,
			"resourceManagerVersion", version, "resourceManagerBuildVersion", build, "resourceManagerVersionBuiltOn", "Unknown",
			"hadoopVersion", version, "hadoopBuildVersion", build, "hadoopVersionBuiltOn", "Unknown",
			"haZooKeeperConnectionState", d.ZooKeeper(),
		})
	}
}
