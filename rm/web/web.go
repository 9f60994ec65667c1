// Package web serves the ResourceManager's REST calls, in stock's JSON.
package web

import (
	"net/http"

	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
)

// Options is what the web port knows of the ResourceManager.
type Options struct {
	ID      int64  // the time of its start, in Unix milliseconds
	Version string // of the Hadoop release that it follows
	Types   *resource.Types
	Metrics func() cluster.Metrics
}

// Handler returns the handler of the web port.
func Handler(o Options) http.Handler {
	mux := http.NewServeMux()
	get := func(path string, handler http.HandlerFunc) {
		mux.Handle("GET "+path, handler)
		mux.Handle("GET "+path+"/{$}", handler)
	}
	get("/ws/v1/cluster", o.info)
	get("/ws/v1/cluster/info", o.info)
	get("/ws/v1/cluster/metrics", o.metrics)
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		httpd.Error(w, httpd.NotFound, r.URL.Path+" is not served; there are /ws/v1/cluster/info and /ws/v1/cluster/metrics")
	})
	return httpd.WithLogin(mux)
}

func (o Options) info(w http.ResponseWriter, _ *http.Request) {
	build := o.Version + " from Bobbin"
	httpd.JSON(w, map[string]any{"clusterInfo": map[string]any{
		"id": o.ID, "startedOn": o.ID, "state": "STARTED", "haState": "ACTIVE",
		"rmStateStoreName":       "org.apache.hadoop.yarn.server.resourcemanager.recovery.NullRMStateStore",
		"resourceManagerVersion": o.Version, "resourceManagerBuildVersion": build, "resourceManagerVersionBuiltOn": "Unknown",
		"hadoopVersion": o.Version, "hadoopBuildVersion": build, "hadoopVersionBuiltOn": "Unknown",
		"haZooKeeperConnectionState": "Could not find leader elector. Verify both HA and automatic failover are enabled.",
	}})
}
