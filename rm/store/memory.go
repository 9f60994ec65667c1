package store

import (
	"context"
	"maps"
	"sync"
)

// Memory is a backend that lasts as long as the process. Its zero value is empty.
type Memory struct {
	mu      sync.Mutex
	records map[string][]byte
}

// Load implements [Backend].
func (m *Memory) Load(context.Context) (map[string][]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.records), nil
}

// Commit implements [Backend].
func (m *Memory) Commit(_ context.Context, changes []Change) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.records == nil {
		m.records = map[string][]byte{}
	}
	for _, change := range changes {
		if change.Value == nil {
			delete(m.records, change.Key)
		} else {
			m.records[change.Key] = change.Value
		}
	}
	return nil
}

// Claim implements [Backend].
func (*Memory) Claim(context.Context) error { return nil }

// Close implements [Backend]. The records stay.
func (*Memory) Close() error { return nil }

// none is the backend of a ResourceManager without recovery.
type none struct{}

func (none) Load(context.Context) (map[string][]byte, error) { return nil, nil }
func (none) Claim(context.Context) error                     { return nil }
func (none) Commit(context.Context, []Change) error          { return nil }
func (none) Close() error                                    { return nil }
