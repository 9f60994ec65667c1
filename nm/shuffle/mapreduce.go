// Package shuffle serves the output of finished tasks to the tasks that read it.
// Its servers run inside the NodeManager, as auxiliary services.
package shuffle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
	"github.com/bobbin-yarn/bobbin/protocols/writable"
)

// Options configures a shuffle server.
type Options struct {
	Listener  net.Listener
	LocalDirs func() []string // every local folder that may hold output
	Log       *slog.Logger

	KeepAlive        bool          // keep connections open even when the fetcher doesn't ask
	KeepAliveTimeout time.Duration // zero means 5 s
	MaxConnections   int           // above it fetchers are told to come back; zero means no limit
}

// MapReduce is the mapreduce_shuffle service.
type MapReduce struct {
	options     Options
	port        int
	owner       int // of the files that tasks write
	server      *http.Server
	connections atomic.Int64
	indexes     *cache[mapIndex]
	files       *cache[openFile]

	mu   sync.RWMutex
	jobs map[string]*job // by MapReduce's job id
}

// job is an application whose output may be fetched by those who know its secret.
type job struct {
	secret *tokens.Key
	folder string // of its map outputs, below a local folder
}

const (
	maxRequestBytes = 64 << 10 // a stock fetcher's URL is under 3 KiB
	requestTimeout  = 30 * time.Second
)

// NewMapReduce starts serving on the listener.
func NewMapReduce(options Options) *MapReduce {
	if options.KeepAliveTimeout <= 0 {
		options.KeepAliveTimeout = 5 * time.Second
	}
	m := &MapReduce{
		options: options,
		port:    options.Listener.Addr().(*net.TCPAddr).Port,
		owner:   os.Getuid(),
		indexes: newCache[mapIndex](indexCacheBytes),
		files:   newCache[openFile](openFileLimit()),
		jobs:    map[string]*job{},
	}
	m.server = &http.Server{
		Handler:           http.HandlerFunc(m.serve),
		ConnState:         m.countConnection,
		ReadHeaderTimeout: requestTimeout,
		IdleTimeout:       options.KeepAliveTimeout,
		MaxHeaderBytes:    maxRequestBytes,
		ErrorLog:          slog.NewLogLogger(options.Log.Handler(), slog.LevelWarn),
	}
	go func() {
		if err := m.server.Serve(options.Listener); !errors.Is(err, http.ErrServerClosed) {
			options.Log.Error("the shuffle port stopped serving", "error", err)
		}
	}()
	return m
}

// Metadata tells masters and tasks the port.
func (m *MapReduce) Metadata() []byte { return binary.BigEndian.AppendUint32(nil, uint32(m.port)) }

// StartApp begins serving an application. Its service data is a job token, whose
// password is the secret. Each container brings one, and the latest counts.
func (m *MapReduce) StartApp(app ids.App, user string, serviceData []byte) error {
	r := writable.NewReader(serviceData)
	token := tokens.ReadToken(r)
	if err := r.Err(); err != nil {
		return fmt.Errorf("the shuffle service's data is not a job token: %w", err)
	}
	if len(token.GetPassword()) == 0 {
		return errors.New("the shuffle service's job token has no secret")
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.jobs[jobID(app)] = &job{
		secret: &tokens.Key{Secret: token.GetPassword()},
		folder: "usercache/" + user + "/appcache/" + app.String() + "/output",
	}
	return nil
}

// StopApp ends serving an application.
func (m *MapReduce) StopApp(app ids.App) {
	m.mu.Lock()
	stopped := m.jobs[jobID(app)]
	delete(m.jobs, jobID(app))
	m.mu.Unlock()
	if stopped != nil {
		m.forget(stopped)
	}
}

func (m *MapReduce) forget(j *job) {
	m.indexes.forget(j.folder)
	m.files.forget(j.folder)
}

// Close stops the server and drops its connections.
func (m *MapReduce) Close() error { return m.server.Close() }

func (m *MapReduce) job(id string) *job {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.jobs[id]
}

func (m *MapReduce) countConnection(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		m.connections.Add(1)
	case http.StateClosed:
		m.connections.Add(-1)
	default:
	}
}

func jobID(app ids.App) string {
	return fmt.Sprintf("job_%d_%04d", app.Cluster, app.Number)
}
