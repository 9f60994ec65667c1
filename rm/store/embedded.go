package store

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/bobbin-yarn/bobbin/internal/fault"
	"github.com/bobbin-yarn/bobbin/internal/journal"
)

const (
	// embeddedVersion is that of the keys and records in the journal.
	embeddedVersion = 1
	// The folders of our journal and of stock's LevelDB, below the configured one.
	embeddedFolder, levelDBFolder = "bobbin-rm-state", "yarn-rm-state"
)

// embedded keeps the records in a journal on the local disk. It stands in for stock's LevelDB store.
type embedded struct {
	dir     string
	journal *journal.Journal
	records map[string][]byte // from Claim until Load
}

func (e *embedded) Claim(context.Context) (err error) {
	if err := journal.RefuseLevelDB(filepath.Join(e.dir, levelDBFolder)); err != nil {
		return err
	}
	e.journal, e.records, err = journal.Open(filepath.Join(e.dir, embeddedFolder), embeddedVersion)
	return err
}

// Load works once, and only after Claim. No standby reads this store.
func (e *embedded) Load(context.Context) (map[string][]byte, error) {
	records := e.records
	if e.records = nil; records == nil {
		return nil, fmt.Errorf("the journal in %s has not just been opened", e.dir)
	}
	return records, nil
}

func (e *embedded) Commit(_ context.Context, changes []Change) error {
	frame := make([]journal.Change, len(changes))
	for i, change := range changes {
		frame[i] = journal.Change(change)
	}
	if err := e.journal.Write(frame...); err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	if fault.Without("rm-flush") {
		return nil
	}
	return e.journal.Flush()
}

func (e *embedded) Close() error {
	if e.journal == nil {
		return nil
	}
	return e.journal.Close()
}

func (e *embedded) setAside(context.Context) (string, error) {
	return journal.SetAside(filepath.Join(e.dir, embeddedFolder))
}
