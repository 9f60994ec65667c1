// Package spark is Spark's external shuffle service. It serves the shuffle
// output and the cached blocks of executors, which may have ended.
package spark

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bobbin-yarn/bobbin/nm/shuffle"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

// Settings configures a server.
type Settings struct {
	// StateDir is where registrations are stored for the next NodeManager. Empty means nowhere.
	StateDir string

	// Authenticate makes a client prove that it has an application's secret,
	// and confines it to that application. The rest apply only with it.
	Authenticate  bool
	AlwaysEncrypt bool // refuse a SASL login that would not encrypt
	AES           bool // offer the key exchange that leads to AES in counter mode
	AESOnly       bool // refuse SASL
	AESVersion    int  // 1 or 2; clients must agree
}

// Server is the spark_shuffle service.
type Server struct {
	*shuffle.Port
	settings Settings
	store    *store
	streamID atomic.Int64

	mu   sync.RWMutex
	apps map[string]*app // by id
}

type app struct {
	*shuffle.App
	id string

	// These are guarded by the server's lock.
	secret     string
	unstored   bool
	executors  map[string]*executor
	registered int // bytes that the executors take
}

// New starts serving. The listener must keep clients waiting until StartApp has
// been called for each application that goes on from an earlier NodeManager.
func New(options shuffle.Options, settings Settings) (*Server, error) {
	store, err := openStore(settings.StateDir, options.Log)
	if err != nil {
		return nil, err
	}
	s := &Server{Port: shuffle.NewPort(options), settings: settings, store: store, apps: map[string]*app{}}
	go s.Serve(func(conn net.Conn, out *shuffle.Sender) { newConnection(s, conn, out).converse() })
	return s, nil
}

// Metadata is empty: clients take the port from their configuration.
func (s *Server) Metadata() []byte { return []byte{} }

// serviceData is what each executor's container brings, as JSON since Spark 3.5 or as the bare secret.
type serviceData struct {
	Secret   string `json:"secret"`
	Unstored bool   `json:"spark.yarn.shuffle.server.recovery.disabled"`
}

func parseServiceData(raw []byte) (data serviceData) {
	if !strings.HasPrefix(string(raw), "{") || json.Unmarshal(raw, &data) != nil {
		return serviceData{Secret: string(raw)}
	}
	return data
}

// StartApp begins serving an application. The latest secret counts, since each attempt makes its own.
func (s *Server) StartApp(id ids.App, user string, raw []byte) error {
	folders, err := s.Disks.App(id, user)
	if err != nil {
		return err
	}
	data := parseServiceData(raw)
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.apps[id.String()]
	if a == nil {
		a = &app{App: folders, id: id.String(), executors: map[string]*executor{}}
		s.apps[a.id] = a
		for name, r := range s.store.claim(a.id) {
			err = errors.Join(err, a.recover(name, r))
		}
	}
	if a.secret, a.unstored = data.Secret, data.Unstored; s.settings.Authenticate && a.secret == "" {
		return errors.Join(err, errors.New("the application has no secret, as it runs without spark.authenticate; its executors cannot register"))
	}
	return err
}

// StopApp ends serving an application.
func (s *Server) StopApp(id ids.App) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.apps[id.String()]; a != nil {
		delete(s.apps, a.id)
		a.End()
		s.store.forget(a)
	}
}

// Executors counts the registered executors of all applications.
func (s *Server) Executors() (n int) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, a := range s.apps {
		n += len(a.executors)
	}
	return n
}

// Close stops the server. What it has stored stays.
func (s *Server) Close() error { return errors.Join(s.Port.Close(), s.store.close()) }

// secret fails alike for an unknown application and for one that has none.
func (s *Server) secret(appID string) (string, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if a := s.apps[appID]; a != nil && a.secret != "" {
		return a.secret, nil
	}
	return "", fmt.Errorf("this node has no secret of application %.100q", appID)
}
