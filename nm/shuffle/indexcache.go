package shuffle

import (
	"container/list"
	"sync"
)

const (
	indexCacheBytes = 32 << 20
	entryOverhead   = 256 // roughly what the key, the list and the maps take for each index
)

// indexKey names a task's index within an application's output folder.
type indexKey struct {
	folder, task string
}

type indexEntry struct {
	key     indexKey
	content []byte
}

// indexCache keeps the most recently used indexes, up to a number of bytes.
// A finished task never rewrites its output, so an entry never goes stale.
type indexCache struct {
	mu      sync.Mutex
	room    int
	recent  list.List // of indexEntry, the latest first
	folders map[string]map[string]*list.Element
}

func newIndexCache(bytes int) *indexCache {
	return &indexCache{room: bytes, folders: map[string]map[string]*list.Element{}}
}

// get returns the cached index, or loads it outside the lock.
func (c *indexCache) get(key indexKey, load func() ([]byte, error)) ([]byte, error) {
	c.mu.Lock()
	if element := c.folders[key.folder][key.task]; element != nil {
		c.recent.MoveToFront(element)
		c.mu.Unlock()
		return element.Value.(indexEntry).content, nil
	}
	c.mu.Unlock()
	content, err := load()
	if err == nil {
		c.put(indexEntry{key, content})
	}
	return content, err
}

func (c *indexCache) put(entry indexEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	tasks := c.folders[entry.key.folder]
	if tasks == nil {
		tasks = map[string]*list.Element{}
		c.folders[entry.key.folder] = tasks
	} else if tasks[entry.key.task] != nil {
		return // Two fetches loaded it at once.
	}
	tasks[entry.key.task] = c.recent.PushFront(entry)
	for c.room -= len(entry.content) + entryOverhead; c.room < 0; {
		c.remove(c.recent.Back())
	}
}

// forget drops an application's indexes.
func (c *indexCache) forget(folder string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, element := range c.folders[folder] {
		c.remove(element)
	}
}

func (c *indexCache) remove(element *list.Element) {
	entry := c.recent.Remove(element).(indexEntry)
	c.room += len(entry.content) + entryOverhead
	tasks := c.folders[entry.key.folder]
	if delete(tasks, entry.key.task); len(tasks) == 0 {
		delete(c.folders, entry.key.folder)
	}
}
