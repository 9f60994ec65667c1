package shuffle

import (
	"container/list"
	"sync"
	"time"
)

// A Key names one of an application's files in a cache.
type Key struct {
	Dir, Name string
	Version   int64 // tells apart files that have had the same name
}

// A cached value takes some of its cache's room. The cache holds it until it
// is dropped, and holds it once more for each caller.
type cached interface {
	cost() int
	hold()
	Release()
}

type entry[V cached] struct {
	app   *App
	key   Key
	value V
	used  bool // since the last sweep
}

// cache keeps something of the most recently fetched outputs.
type cache[V cached] struct {
	idle time.Duration // what is unused for between this and twice this is dropped; zero for never

	mu       sync.Mutex
	room     int
	recent   list.List // of *entry[V], the latest first
	apps     map[*App]map[Key]*list.Element
	sweeping bool
	dropped  []V // and not yet released
}

func newCache[V cached](room int, idle time.Duration) *cache[V] {
	return &cache[V]{room: room, idle: idle, apps: map[*App]map[Key]*list.Element{}}
}

// get returns the cached value, or loads it outside the lock.
func (c *cache[V]) get(app *App, key Key, load func() (V, error)) (V, error) {
	c.mu.Lock()
	if element := c.apps[app][key]; element != nil {
		c.recent.MoveToFront(element)
		e := element.Value.(*entry[V])
		e.used = true
		e.value.hold()
		c.mu.Unlock()
		return e.value, nil
	}
	c.mu.Unlock()
	value, err := load()
	if err == nil {
		c.put(app, key, value)
	}
	return value, err
}

func (c *cache[V]) put(app *App, key Key, value V) {
	c.mu.Lock()
	defer c.unlock()
	if app.Ended() || c.apps[app][key] != nil { // Two fetches may load it at once.
		return
	}
	if c.apps[app] == nil {
		c.apps[app] = map[Key]*list.Element{}
	}
	value.hold()
	c.apps[app][key] = c.recent.PushFront(&entry[V]{app, key, value, true})
	for c.room -= value.cost(); c.room < 0; {
		c.remove(c.recent.Back())
	}
	if c.idle > 0 && !c.sweeping {
		c.sweeping = true
		time.AfterFunc(c.idle, c.sweep)
	}
}

func (c *cache[V]) sweep() {
	c.mu.Lock()
	defer c.unlock()
	for next := c.recent.Front(); next != nil; {
		element, e := next, next.Value.(*entry[V])
		if next = element.Next(); !e.used {
			c.remove(element)
		}
		e.used = false
	}
	if c.sweeping = c.recent.Len() > 0; c.sweeping {
		time.AfterFunc(c.idle, c.sweep)
	}
}

func (c *cache[V]) grow(room int) {
	c.mu.Lock()
	defer c.unlock()
	c.room += room
}

func (c *cache[V]) forget(app *App, key Key) {
	c.mu.Lock()
	defer c.unlock()
	if element := c.apps[app][key]; element != nil {
		c.remove(element)
	}
}

func (c *cache[V]) forgetAll(app *App) {
	c.mu.Lock()
	defer c.unlock()
	for _, element := range c.apps[app] {
		c.remove(element)
	}
}

func (c *cache[V]) remove(element *list.Element) {
	e := c.recent.Remove(element).(*entry[V])
	c.room += e.value.cost()
	c.dropped = append(c.dropped, e.value)
	keys := c.apps[e.app]
	if delete(keys, e.key); len(keys) == 0 {
		delete(c.apps, e.app)
	}
}

// unlock releases what was dropped only afterwards, since it can take long to close a deleted file.
func (c *cache[V]) unlock() {
	dropped := c.dropped
	c.dropped = nil
	c.mu.Unlock()
	for _, value := range dropped {
		value.Release()
	}
}
