package zookeeper

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"
)

// ErrUnreachable marks a wait for ZooKeeper that was given up.
var ErrUnreachable = errors.New("cannot reach ZooKeeper")

// Options say how a session behaves.
type Options struct {
	// Renew opens a new session when one expires. Without it the first is the only one,
	// so that nothing can be written once its ephemeral nodes are gone.
	Renew bool
	// MaxRequest is the size of the largest request, in bytes, if that is over the library's 1.5 MiB.
	MaxRequest int
	Log        *slog.Logger
}

// A Session is a connection that moves from server to server. Its calls take
// full paths; see [Settings.Path]. They have no contexts, but end at Close.
type Session struct {
	*zk.Conn
	*Settings
	options  Options
	password string // of an identity that no other session has
	life     context.Context
	end      context.CancelFunc
	granted  atomic.Int64 // the timeout
	onChange atomic.Pointer[func(zk.Event)]

	loggingIn sync.Mutex
	loggedIn  bool

	mu        sync.Mutex
	up        chan struct{} // closed while connected
	down      chan struct{} // closed while not
	downSince time.Time
	failure   error
}

// Open starts to connect; see [Session.Await].
func Open(settings *Settings, options Options) (*Session, error) {
	s := &Session{
		Settings: settings, options: options, password: rand.Text(),
		up: make(chan struct{}), down: make(chan struct{}), downSince: time.Now(),
	}
	close(s.down)
	s.life, s.end = context.WithCancel(context.Background())
	s.granted.Store(int64(settings.Timeout))
	var err error
	s.Conn, _, err = zk.Connect(slices.Clone(settings.servers), settings.Timeout,
		zk.WithDialer(s.dial), zk.WithHostProvider(new(servers)), zk.WithEventCallback(s.observe),
		zk.WithLogger(slog.NewLogLogger(options.Log.Handler(), slog.LevelDebug)),
		zk.WithMaxConnBufferSize(max(options.MaxRequest, 3<<19)))
	return s, err
}

// Close ends the session, and with it its ephemeral nodes.
func (s *Session) Close() {
	s.end()
	s.Conn.Close()
}

// Over reports whether the session is closed, or has expired for good.
func (s *Session) Over() bool { return s.life.Err() != nil }

// Granted returns the timeout that the servers have granted.
func (s *Session) Granted() time.Duration { return time.Duration(s.granted.Load()) }

// Identity returns an ACL entry that admits this session alone.
func (s *Session) Identity(permissions int32) zk.ACL {
	return zk.DigestACL(permissions, identityName, s.password)[0]
}

const identityName = "bobbin"

// OnChange has fn told of every watch that fires, before any later reply is delivered. It must not block.
func (s *Session) OnChange(fn func(zk.Event)) { s.onChange.Store(&fn) }

func (s *Session) observe(event zk.Event) {
	if event.Type != zk.EventSession {
		if fn := s.onChange.Load(); fn != nil {
			(*fn)(event)
		}
		return
	}
	if event.State == zk.StateExpired && !s.options.Renew {
		s.end()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch connected := event.State == zk.StateHasSession; {
	case connected && isClosed(s.down):
		s.down, s.failure = make(chan struct{}), nil
		close(s.up)
	case !connected && isClosed(s.up):
		s.up, s.downSince = make(chan struct{}), time.Now()
		close(s.down)
		if !s.Over() {
			s.options.Log.Warn("lost the connection to ZooKeeper", "server", event.Server)
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (s *Session) noteFailure(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = err
}

// Broken returns a channel that is closed once the present connection has
// ended. Watches may miss changes from then on.
func (s *Session) Broken() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.down
}

// Connected reports whether a server is serving the session.
func (s *Session) Connected() bool { return !isClosed(s.Broken()) }

// Await returns once the session is connected and logged in. It fails with
// [ErrUnreachable] when there has been no connection for the session's timeout.
func (s *Session) Await(ctx context.Context) error {
	s.mu.Lock()
	up, deadline := s.up, s.downSince.Add(s.Granted())
	s.mu.Unlock()
	if !isClosed(up) {
		select {
		case <-up:
		case <-ctx.Done():
			return ctx.Err()
		case <-s.life.Done():
			return s.unreachable(errSessionOver)
		case <-time.After(time.Until(deadline)):
			s.mu.Lock()
			defer s.mu.Unlock()
			return s.unreachable(s.failure)
		}
	}
	return s.logIn()
}

func (s *Session) unreachable(why error) error {
	if why == nil {
		why = errors.New("no server answers")
	}
	return fmt.Errorf("%w at %s: %w", ErrUnreachable, strings.Join(s.servers, ","), why)
}

// logIn is needed once. The library repeats it on later connections.
func (s *Session) logIn() error {
	s.loggingIn.Lock()
	defer s.loggingIn.Unlock()
	if s.loggedIn {
		return nil
	}
	for _, c := range append(slices.Clone(s.credentials), credential{"digest", identityName + ":" + s.password}) {
		if err := s.AddAuth(c.scheme, []byte(c.secret)); err != nil {
			return s.unreachable(fmt.Errorf("log in with the scheme %q: %w", c.scheme, err))
		}
	}
	s.loggedIn = true
	return nil
}

// MakeAll creates a node and any that are missing above it, with no data.
func (s *Session) MakeAll(node string) error {
	exists, _, err := s.Exists(node)
	if err != nil || exists {
		return Explain("look for", node, err)
	}
	if err := s.MakeAll(path.Dir(node)); err != nil {
		return err
	}
	if _, err := s.Create(node, nil, zk.FlagPersistent, s.ACL); !errors.Is(err, zk.ErrNodeExists) {
		return Explain("create", node, err)
	}
	return nil
}

// Explain adds to a call's error, if there is one, what was tried and what may help.
func Explain(verb, node string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, zk.ErrNoAuth):
		return fmt.Errorf("%s %s in ZooKeeper: %w; the node's ACL does not admit what hadoop.zk.auth or Kerberos proves", verb, node, err)
	}
	return fmt.Errorf("%s %s in ZooKeeper: %w", verb, node, err)
}
