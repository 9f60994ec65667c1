package main

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"runtime"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/internal/listen"
)

// serveProfiles serves Go's profiler until ctx ends, unless port is zero. Profiles show the
// command line and cost CPU time, so only the daemon's own user on this host gets them.
func serveProfiles(ctx context.Context, port uint16, log *slog.Logger) error {
	if port == 0 {
		runtime.MemProfileRate = 0 // linking the profiler in has turned sampling on
		return nil
	}
	l, err := listen.Open(ctx, conf.Endpoint{
		Key: "--pprof-port", Bind: conf.HostPort{Host: "127.0.0.1", Port: int(port)}, Private: true, OwnUserOnly: true,
	})
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	log.Info("serving profiles", "url", "http://"+l.Addr().String()+"/debug/pprof/")
	go func() {
		if err := httpd.Serve(ctx, l, mux, log); err != nil {
			log.Warn("no longer serving profiles", "error", err)
		}
	}()
	return nil
}
