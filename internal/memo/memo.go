// Package memo remembers the answers of slow look-ups, such as those that run
// a command or ask a directory service.
package memo

import (
	"context"
	"maps"
	"sync"
	"time"
)

// Forever is a lifetime that does not run out.
const Forever = 100 * 365 * 24 * time.Hour

// maxEntries bounds a cache, since clients choose the keys.
const maxEntries = 50_000

// Cache holds values by name. It is safe for concurrent use.
type Cache[V any] struct {
	load func(key string) (V, time.Duration)

	mu      sync.Mutex
	entries map[string]*entry[V]
}

type entry[V any] struct {
	ready   chan struct{} // closed once value is set
	value   V
	expires time.Time // zero while loading; guarded by Cache.mu
}

func (e *entry[V]) stale(now time.Time) bool { return !e.expires.IsZero() && !now.Before(e.expires) }

// New returns a cache that gets a value, and how long to keep it, from load.
// Load runs outside any lock, and must limit its own time: it serves all who
// wait for the key, so no one caller's context may end it.
func New[V any](load func(key string) (V, time.Duration)) *Cache[V] {
	return &Cache[V]{load: load, entries: map[string]*entry[V]{}}
}

// Get returns the value for key. It fails only if ctx ends first.
func (c *Cache[V]) Get(ctx context.Context, key string) (V, error) {
	e := c.entry(key)
	select {
	case <-e.ready:
		return e.value, nil
	case <-ctx.Done():
		var none V
		return none, ctx.Err()
	}
}

func (c *Cache[V]) entry(key string) *entry[V] {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if e, ok := c.entries[key]; ok && !e.stale(now) {
		return e
	}
	if len(c.entries) >= maxEntries {
		maps.DeleteFunc(c.entries, func(_ string, e *entry[V]) bool { return e.stale(now) })
		if len(c.entries) > maxEntries/2 { // too little was freed to pay for the walk
			clear(c.entries)
		}
	}
	e := &entry[V]{ready: make(chan struct{})}
	c.entries[key] = e
	go func() {
		value, lifetime := c.load(key)
		c.mu.Lock()
		e.value, e.expires = value, time.Now().Add(lifetime)
		c.mu.Unlock()
		close(e.ready)
	}()
	return e
}
