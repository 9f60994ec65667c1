package harness

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
)

// scope is a T that belongs to no test.
type scope struct {
	failed   bool
	cleanups []func()
}

func (s *scope) Helper()                         {}
func (s *scope) Failed() bool                    { return s.failed }
func (s *scope) Cleanup(f func())                { s.cleanups = append(s.cleanups, f) }
func (s *scope) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (s *scope) Fatalf(format string, args ...any) {
	s.Logf(format, args...)
	s.failed = true
	runtime.Goexit()
}

// do runs body on a goroutine of its own, which Fatalf may end.
func (s *scope) do(body func()) {
	var done sync.WaitGroup
	done.Go(body)
	done.Wait()
}

func (s *scope) close() {
	for _, f := range slices.Backward(s.cleanups) {
		s.do(f)
	}
}

// Scoped runs body as if it were a test, cleans up after it and reports whether it succeeded.
func Scoped(body func(T)) bool {
	var s scope
	s.do(func() { body(&s) })
	s.close()
	return !s.failed
}

// shared is a value that is started for the first test that asks and outlives it.
type shared[V any] struct {
	mu    sync.Mutex
	scope *scope
	value V
}

func (s *shared[V]) get(t T, start func(T) V) V {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.scope == nil {
		s.scope = &scope{}
		s.scope.do(func() { s.value = start(s.scope) })
	}
	if s.scope.failed {
		t.Fatalf("the shared %T did not start", s.value)
	}
	return s.value
}

func (s *shared[V]) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.scope != nil {
		s.scope.close()
		s.scope = nil
	}
}
