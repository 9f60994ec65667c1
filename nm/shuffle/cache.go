package shuffle

import (
	"container/list"
	"sync"
)

// taskKey names a task within an application's output folder.
type taskKey struct {
	folder, task string
}

// A cached value takes some of its cache's room until it is dropped.
type cached interface {
	cost() int
	drop()
}

type entry[V cached] struct {
	key   taskKey
	value V
}

// cache keeps something for the most recently fetched tasks. A finished task
// never rewrites its output, so an entry never goes stale.
type cache[V cached] struct {
	mu      sync.Mutex
	room    int
	recent  list.List // of entry[V], the latest first
	folders map[string]map[string]*list.Element
}

func newCache[V cached](room int) *cache[V] {
	return &cache[V]{room: room, folders: map[string]map[string]*list.Element{}}
}

// get returns the cached value, or loads it outside the lock.
func (c *cache[V]) get(key taskKey, load func() (V, error)) (V, error) {
	c.mu.Lock()
	if element := c.folders[key.folder][key.task]; element != nil {
		c.recent.MoveToFront(element)
		c.mu.Unlock()
		return element.Value.(entry[V]).value, nil
	}
	c.mu.Unlock()
	value, err := load()
	if err == nil {
		value = c.put(key, value)
	}
	return value, err
}

// put returns the value that the key now has.
func (c *cache[V]) put(key taskKey, value V) V {
	c.mu.Lock()
	defer c.mu.Unlock()
	tasks := c.folders[key.folder]
	if tasks == nil {
		tasks = map[string]*list.Element{}
		c.folders[key.folder] = tasks
	} else if earlier := tasks[key.task]; earlier != nil { // Two fetches loaded it at once.
		value.drop()
		return earlier.Value.(entry[V]).value
	}
	tasks[key.task] = c.recent.PushFront(entry[V]{key, value})
	for c.room -= value.cost(); c.room < 0; {
		c.remove(c.recent.Back())
	}
	return value
}

// forget drops what an application has in the cache.
func (c *cache[V]) forget(folder string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, element := range c.folders[folder] {
		c.remove(element)
	}
}

func (c *cache[V]) remove(element *list.Element) {
	e := c.recent.Remove(element).(entry[V])
	c.room += e.value.cost()
	e.value.drop()
	tasks := c.folders[e.key.folder]
	if delete(tasks, e.key.task); len(tasks) == 0 {
		delete(c.folders, e.key.folder)
	}
}
