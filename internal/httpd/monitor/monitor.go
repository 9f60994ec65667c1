// Package monitor serves what both daemons tell about themselves: JMX beans,
// Prometheus metrics, health, the configuration, the log and goroutines' stacks.
package monitor

import (
	"fmt"
	"log/slog"
	"net/http"
	"runtime/pprof"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
)

// A Source is a daemon's own figures.
type Source interface {
	// Beans adds the beans that a query wants.
	Beans(*Beans)
	// Metrics adds Prometheus metrics.
	Metrics(*Metrics)
	// Ready says why the daemon should be given no work, or is nil. It takes
	// the daemon's main lock, so that one that is stuck does not answer.
	Ready() error
}

// Options describes a daemon.
type Options struct {
	Service string // ResourceManager or NodeManager
	Conf    *conf.Config
	Gate    *httpd.Gate
	Log     *slog.Logger
	Source  Source
	Ports   []*Port
}

// Mount adds the handlers.
func Mount(mux *http.ServeMux, o Options) {
	guarded := func(admits func(http.ResponseWriter, *http.Request) bool, handlers map[string]http.HandlerFunc) {
		for pattern, handler := range handlers {
			mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
				if w.Header().Set("Cache-Control", "no-cache"); admits(w, r) {
					handler(w, r)
				}
			})
		}
	}
	guarded(o.Gate.AdmitsMonitor, map[string]http.HandlerFunc{"GET /jmx": o.jmx, "GET /metrics": o.metrics, "GET /conf": o.conf})
	guarded(o.Gate.AdmitsAdmin, map[string]http.HandlerFunc{
		"GET /stacks": stacks, "GET /logs": o.logs, "GET /logs/{$}": o.logs, "GET /logLevel": o.logLevel, "POST /logLevel": o.logLevel,
	})
	mux.HandleFunc("GET "+httpd.HealthPath, func(w http.ResponseWriter, _ *http.Request) {
		_ = o.Source.Ready() // whatever the answer, there was one
		fmt.Fprintln(w, "ok")
	})
	mux.HandleFunc("GET "+httpd.ReadyPath, func(w http.ResponseWriter, _ *http.Request) {
		if err := o.Source.Ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
}

// stacks groups goroutines with the same stack, since each connection has one.
func stacks(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_ = pprof.Lookup("goroutine").WriteTo(w, 1) // only the connection can fail
}
