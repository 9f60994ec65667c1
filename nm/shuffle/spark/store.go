package spark

import (
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/bobbin-yarn/bobbin/internal/journal"
)

// storeVersion covers the keys, "APPLICATION/EXECUTOR", and the registrations.
const storeVersion = 1

// A store keeps registrations for the next NodeManager. Secrets come back with
// the NodeManager's own state. A failure to write costs only that: Spark can
// run a stage again, but gives up on executors that cannot register.
type store struct {
	log *slog.Logger

	mu        sync.Mutex
	journal   *journal.Journal                   // nil with recovery off, and once closed
	unclaimed map[string]map[string]registration // by application and executor
	overdue   map[string]journal.Change          // by key
}

func openStore(dir string, log *slog.Logger) (*store, error) {
	s := &store{log: log, unclaimed: map[string]map[string]registration{}, overdue: map[string]journal.Change{}}
	if dir == "" {
		return s, nil
	}
	j, records, err := journal.Open(dir, storeVersion)
	if err != nil {
		return nil, err
	}
	s.journal = j
	for key, value := range records {
		var r registration
		if err := json.Unmarshal(value, &r); err != nil {
			log.Error("dropping a stored registration that cannot be read", "record", key, "error", err)
			s.overdue[key] = journal.Change{Key: key}
			continue
		}
		appID, name, _ := strings.Cut(key, "/")
		if s.unclaimed[appID] == nil {
			s.unclaimed[appID] = map[string]registration{}
		}
		s.unclaimed[appID][name] = r
	}
	return s, nil
}

// claim returns what an earlier NodeManager stored of an application.
func (s *store) claim(appID string) map[string]registration {
	s.mu.Lock()
	defer s.mu.Unlock()
	claimed := s.unclaimed[appID]
	delete(s.unclaimed, appID)
	return claimed
}

// keep also drops what is still unclaimed, since clients are let in only after recovery.
func (s *store) keep(appID, name string, r registration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var changes []journal.Change
	for gone, executors := range s.unclaimed {
		changes = appendDeletions(changes, gone, executors)
	}
	clear(s.unclaimed)
	value, _ := json.Marshal(r) // Texts and a number always encode.
	s.write(append(changes, journal.Change{Key: appID + "/" + name, Value: value}))
}

func (s *store) forget(a *app) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.write(appendDeletions(nil, a.id, a.executors))
}

func appendDeletions[V any](changes []journal.Change, appID string, executors map[string]V) []journal.Change {
	for name := range executors {
		changes = append(changes, journal.Change{Key: appID + "/" + name})
	}
	return changes
}

// write leaves what fails for the next one.
func (s *store) write(changes []journal.Change) {
	if s.journal == nil || len(changes)+len(s.overdue) == 0 {
		return
	}
	for _, change := range changes {
		s.overdue[change.Key] = change
	}
	if err := s.journal.Write(slices.Collect(maps.Values(s.overdue))...); err != nil {
		s.log.Error("cannot store executors' registrations; after a restart Spark would run their tasks again", "error", err)
		return
	}
	clear(s.overdue)
}

func (s *store) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.write(nil); s.journal == nil {
		return nil
	}
	j := s.journal
	s.journal = nil
	return j.Close()
}
