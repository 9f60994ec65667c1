// Package mapreduce serves MapReduce's shuffle protocol, and Tez's dialect of it.
package mapreduce

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/bobbin-yarn/bobbin/nm/shuffle"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
	"github.com/bobbin-yarn/bobbin/protocols/writable"
)

// Settings configures a server.
type Settings struct {
	// Tez adds a folder for each DAG, ranges of partitions, and deletion.
	Tez bool
	// UnsignedDeletion lets anyone delete. Masters up to Tez 0.10.5 sign deletions with a key that no node has.
	UnsignedDeletion bool

	KeepAlive        bool          // keep connections open even when the fetcher doesn't ask
	KeepAliveTimeout time.Duration // zero means 5 s
	MaxConnections   int           // above it fetchers are told to come back; zero means no limit
}

// Server is the mapreduce_shuffle or the tez_shuffle service.
type Server struct {
	*shuffle.Port
	settings Settings
	port     int

	mu   sync.RWMutex
	jobs map[string]*job // by MapReduce's job id
}

// job is an application whose output may be fetched by those who know its secret.
type job struct {
	*shuffle.App
	secret *tokens.Key
}

// New starts serving.
func New(options shuffle.Options, settings Settings) *Server {
	if settings.KeepAliveTimeout <= 0 {
		settings.KeepAliveTimeout = 5 * time.Second
	}
	s := &Server{Port: shuffle.NewPort(options), settings: settings, port: options.Listener.Addr().(*net.TCPAddr).Port, jobs: map[string]*job{}}
	go s.Serve(s.converse)
	return s
}

// Metadata tells masters and tasks the port.
func (s *Server) Metadata() []byte { return binary.BigEndian.AppendUint32(nil, uint32(s.port)) }

// StartApp begins serving an application. Its service data is a job token, whose
// password is the secret. Each container brings one, and the latest counts.
func (s *Server) StartApp(id ids.App, user string, serviceData []byte) error {
	r := writable.NewReader(serviceData)
	token := tokens.ReadToken(r)
	if err := r.Err(); err != nil {
		return fmt.Errorf("the shuffle service's data is not a job token: %w", err)
	}
	if len(token.GetPassword()) == 0 {
		return errors.New("the shuffle service's job token has no secret")
	}
	app, err := s.Disks.App(id, user)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if earlier := s.jobs[jobID(id)]; earlier != nil {
		app = earlier.App
	}
	s.jobs[jobID(id)] = &job{app, &tokens.Key{Secret: token.GetPassword()}}
	return nil
}

// StopApp ends serving an application.
func (s *Server) StopApp(id ids.App) {
	s.mu.Lock()
	stopped := s.jobs[jobID(id)]
	delete(s.jobs, jobID(id))
	s.mu.Unlock()
	if stopped != nil {
		stopped.End()
	}
}

func (s *Server) job(id string) *job {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.jobs[id]
}

// signature returns the hash that a fetcher must send with a request.
func (s *Server) signature(j *job, uri string) string { return j.hash(strconv.Itoa(s.port) + uri) }

func (j *job) hash(text string) string {
	return base64.StdEncoding.EncodeToString(j.secret.Password([]byte(text)))
}

func jobID(app ids.App) string {
	return fmt.Sprintf("job_%d_%04d", app.Cluster, app.Number)
}
