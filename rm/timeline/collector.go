package timeline

import (
	"io"
	"net/http"
	"time"
)

const (
	collectorPath = "/ws/v2/timeline/entities"
	// maxDiscarded and discardTime bound a request, which anyone may send.
	maxDiscarded = 16 << 20
	discardTime  = 30 * time.Second
)

// WithCollector answers as a collector of version 2 that keeps nothing, and leaves other requests to next.
// A master that finds no collector waits half a minute for each entity, and cannot finish before. It has
// no means to log in here, and since nothing is read or stored, it needs none.
func WithCollector(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != collectorPath || r.Method != http.MethodPut && r.Method != http.MethodOptions {
			next.ServeHTTP(w, r)
			return
		}
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(discardTime)) // a real connection has one
		if _, err := io.Copy(io.Discard, http.MaxBytesReader(w, r.Body, maxDiscarded)); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	})
}
