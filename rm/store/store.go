// Package store keeps what the ResourceManager has promised: applications,
// attempts, keys and delegation tokens, as stock's records under stock's names.
//
// Callers queue writes without waiting. All that gathers during one commit
// goes into the next, so that concurrent callers share a flush.
package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// retryPause is the wait before a commit of unknown outcome is repeated.
const retryPause = 200 * time.Millisecond

// ErrRefused marks a commit that certainly changed nothing and would fail again.
var ErrRefused = errors.New("the state store refused the record")

// Change sets a key, or deletes it if Value is nil. Repeating one is harmless.
type Change struct {
	Key   string
	Value []byte
}

// Backend holds the encoded records.
type Backend interface {
	// Load returns every record by its key.
	Load(ctx context.Context) (map[string][]byte, error)
	// Commit makes all the changes, in order, or none. Any error but
	// [ErrRefused] leaves it unknown which.
	Commit(ctx context.Context, changes []Change) error
}

// Store commits queued writes in order, in groups.
type Store struct {
	backend Backend
	log     *slog.Logger
	wake    chan struct{}

	mu     sync.Mutex
	queued []Write
}

// New returns a store that commits nothing until Run is called.
func New(backend Backend, log *slog.Logger) *Store {
	return &Store{backend: backend, log: log, wake: make(chan struct{}, 1)}
}

// Queue adds writes to the next commit. It never blocks.
func (s *Store) Queue(writes []Write) {
	if len(writes) == 0 {
		return
	}
	s.mu.Lock()
	s.queued = append(s.queued, writes...)
	s.mu.Unlock()
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Run commits until ctx ends. After each commit it calls flushed with the
// outcome of each write, in the order in which they were queued.
func (s *Store) Run(ctx context.Context, flushed func(outcomes []error)) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
		}
		if outcomes := s.Flush(ctx); len(outcomes) > 0 && ctx.Err() == nil {
			flushed(outcomes)
		}
	}
}

// Flush is one step of Run: it commits what is queued and returns the outcomes.
func (s *Store) Flush(ctx context.Context) []error {
	s.mu.Lock()
	writes := s.queued
	s.queued = nil
	s.mu.Unlock()

	outcomes := make([]error, len(writes))
	if len(writes) == 0 || s.commit(ctx, writes) == nil {
		return outcomes
	}
	// One bad record must not fail those that happened to share its commit.
	for i := range writes {
		outcomes[i] = s.commit(ctx, writes[i:i+1])
	}
	return outcomes
}

// commit tries until the outcome is known.
func (s *Store) commit(ctx context.Context, writes []Write) error {
	changes := make([]Change, len(writes))
	for i, write := range writes {
		var err error
		if changes[i], err = write.change(); err != nil {
			return fmt.Errorf("encode %s: %w", write.key, err)
		}
	}
	for {
		err := s.backend.Commit(ctx, changes)
		if err == nil || errors.Is(err, ErrRefused) {
			return err
		}
		s.log.Warn("cannot write to the state store; trying again", "error", err)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(retryPause):
		}
	}
}
