package queuestore

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/journal"
	"github.com/bobbin-yarn/bobbin/rm/zookeeper"
)

// A Snapshot is the settings after so many changes, counting the first filling.
type Snapshot struct {
	Values  map[string]string
	Version int64
}

// A Store holds the latest snapshot, for one caller at a time.
type Store interface {
	// Load changes nothing. The values are nil if the store is empty.
	Load(context.Context) (Snapshot, error)
	Save(context.Context, Snapshot) error
}

// NeedsZooKeeper reports whether [Open] needs a session.
func NeedsZooKeeper(cfg *conf.Config) bool {
	return cfg.QueuesAreStored() && conf.QueueStore.Get(cfg) == "zk"
}

// Open returns the configured store. It does no I/O.
func Open(cfg *conf.Config, session *zookeeper.Session) Store {
	switch conf.QueueStore.Get(cfg) {
	case "fs":
		return files{cfg}
	case "zk":
		return nodes{session, session.Path(conf.QueueStoreNode.Get(cfg))}
	case "leveldb":
		return local{conf.QueueStoreLocal.Get(cfg)}
	}
	return memory{}
}

// memory leaves the settings to its caller, with whom they end.
type memory struct{}

func (memory) Load(context.Context) (Snapshot, error) { return Snapshot{}, nil }
func (memory) Save(context.Context, Snapshot) error   { return nil }

// local stands in for LevelDB, in a format of our own.
type local struct{ dir string }

const (
	localFormat = 1
	versionKey  = "version"
	valuePrefix = "value/"
)

func (l local) open() (*journal.Journal, map[string][]byte, error) {
	if err := journal.RefuseLevelDB(filepath.Join(l.dir, "yarn-conf-store")); err != nil {
		return nil, nil, err
	}
	return journal.Open(filepath.Join(l.dir, "bobbin-queues"), localFormat)
}

func (l local) Load(context.Context) (s Snapshot, err error) {
	j, records, err := l.open()
	if err != nil {
		return s, err
	}
	defer j.Close()
	if len(records) == 0 {
		return s, nil
	}
	if s.Version, err = strconv.ParseInt(string(records[versionKey]), 10, 64); err != nil {
		return s, fmt.Errorf("the version in %s: %w", l.dir, err)
	}
	s.Values = map[string]string{}
	for key, value := range records {
		if key, ok := strings.CutPrefix(key, valuePrefix); ok {
			s.Values[key] = string(value)
		}
	}
	return s, nil
}

func (l local) Save(_ context.Context, s Snapshot) error {
	j, records, err := l.open()
	if err != nil {
		return err
	}
	var changes []journal.Change
	for key := range records {
		changes = append(changes, journal.Change{Key: key})
	}
	for key, value := range s.Values {
		changes = append(changes, journal.Change{Key: valuePrefix + key, Value: append([]byte{}, value...)})
	}
	changes = append(changes, journal.Change{Key: versionKey, Value: strconv.AppendInt(nil, s.Version, 10)})
	return errors.Join(j.Write(changes...), j.Close())
}
