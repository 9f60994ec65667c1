package conf

import (
	"maps"
	"path/filepath"
	"strings"
)

// Where the Capacity scheduler's settings are kept if they can be changed through REST.
var (
	QueueStore         = Enum("yarn.scheduler.configuration.store.class", "file", "memory", "fs", "zk", "leveldb")
	QueueStoreFolder   = String("yarn.scheduler.configuration.fs.path", "file://${hadoop.tmp.dir}/yarn/system/schedconf")
	QueueStoreVersions = Int("yarn.scheduler.configuration.max.version", 100, AtLeast(1))
	QueueStoreNode     = String("yarn.scheduler.configuration.zk-store.parent-path", "/confstore")
	QueueStoreLocal    = String("yarn.scheduler.configuration.leveldb-store.path", "${hadoop.tmp.dir}/yarn/system/confstore")
	QueueStorePolicy   = Enum("yarn.scheduler.configuration.mutation.acl-policy.class",
		"org.apache.hadoop.yarn.server.resourcemanager.scheduler.DefaultConfigurationMutationACLPolicy", QueueAdminsPolicy)
)

// QueueAdminsPolicy lets a queue's administrators change it, where the default lets only the cluster's.
const QueueAdminsPolicy = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.conf.QueueAdminConfigurationMutationACLPolicy"

// SchedulerPrefix begins the keys that a store of queues can set.
const SchedulerPrefix = "yarn.scheduler."

// QueueStoreSource is the file of the settings that come from a store of queues.
const QueueStoreSource = "the store of queues"

// QueuesAreStored reports whether a store takes the place of capacity-scheduler.xml.
func (c *Config) QueuesAreStored() bool { return QueueStore.Get(c) != "file" && c.usesCapacity() }

func inQueueFile(s Setting) bool {
	return filepath.Base(s.Source.File) == capacityFile || s.Source.File == QueueStoreSource
}

// QueueValues returns what capacity-scheduler.xml says, from which an empty store is filled.
func (c *Config) QueueValues() map[string]string {
	values := map[string]string{}
	for key, s := range c.settings {
		if inQueueFile(s) {
			values[key] = s.Raw
		}
	}
	return values
}

// WithQueueValues returns a copy in which a store's values take the place of the scheduler's keys in that file.
func (c *Config) WithQueueValues(values map[string]string) (*Config, error) {
	next := *c
	next.settings = maps.Clone(c.settings)
	maps.DeleteFunc(next.settings, func(key string, s Setting) bool { return inQueueFile(s) && strings.HasPrefix(key, SchedulerPrefix) })
	for key, raw := range values {
		if strings.HasPrefix(key, SchedulerPrefix) && !strings.HasPrefix(key, SchedulerPrefix+"configuration.") {
			next.settings[key] = Setting{Key: key, Raw: raw, Source: Source{File: QueueStoreSource}}
		}
	}
	return next.finish()
}
