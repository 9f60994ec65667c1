package localizer

import (
	"errors"
	"fmt"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

// An Index lists a cache's entries where they outlast the process.
type Index interface {
	// Add is called before any container gets the entry.
	Add(Entry) error
	// Remove is called before the entries' files are deleted.
	Remove(...Entry)
}

// An Entry is a complete resource on disk.
type Entry struct {
	Resource
	User     string  // empty if it is PUBLIC
	App      ids.App // zero unless it is an APPLICATION's
	LocalDir string
	ID       string
	Size     int64
}

func (e *entry) describe() Entry {
	return Entry{e.job.Resource, e.scope.user, e.scope.app, e.job.LocalDir, e.job.ID, e.size}
}

func (c *Cache) addToIndex(e *entry) error {
	if c.index == nil {
		return nil
	}
	if err := c.index.Add(e.describe()); err != nil {
		return errors.Join(fmt.Errorf("record it for recovery: %w", err), c.options.Fetcher.Remove(e.job.As.User, e.job.Dir()))
	}
	return nil
}

func (c *Cache) removeFromIndex(entries ...*entry) {
	if c.index == nil || len(entries) == 0 {
		return
	}
	described := make([]Entry, len(entries))
	for i, e := range entries {
		described[i] = e.describe()
	}
	c.index.Remove(described...)
}

// Inherited are the entries of an earlier process. None is evicted before Release.
type Inherited struct {
	Lease
	byPath map[string]*entry
}

// Inherit makes a new cache keep an index, and takes over the entries, oldest
// first, that an earlier process left in it.
func (c *Cache) Inherit(index Index, entries []Entry) *Inherited {
	c.index = index
	// Counting from the clock, no folder gets a name that a cache without the
	// index could give to another resource.
	c.lastID.Store(time.Now().UnixMilli())
	in := &Inherited{Lease{cache: c}, map[string]*entry{}}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, old := range entries {
		s, job, _ := c.plan(request{Owner: Owner{User: old.User, App: old.App}}, old.Resource)
		job.LocalDir, job.ID = old.LocalDir, old.ID
		e := &entry{scope: s, job: job, cancel: func() {}, done: make(chan struct{}), size: old.Size, users: 1, fetched: true}
		close(e.done)
		if e.evictable() {
			c.size += e.size
		}
		c.list(e)
		in.entries, in.byPath[e.path()] = append(in.entries, e), e
	}
	return in
}

// Dirs returns the entries' folders.
func (in *Inherited) Dirs() []string {
	dirs := make([]string, len(in.entries))
	for i, e := range in.entries {
		dirs[i] = e.job.Dir()
	}
	return dirs
}

// Hold leases the entries behind the Paths of an earlier process's leases.
func (in *Inherited) Hold(paths map[string]string) *Lease {
	lease := &Lease{Paths: map[string]string{}, cache: in.cache}
	in.cache.mu.Lock()
	defer in.cache.mu.Unlock()
	for name, path := range paths {
		if e := in.byPath[path]; e != nil {
			e.users++
			lease.add(name, e, true)
		}
	}
	return lease
}

// Release leaves the entries to their leases, and drops those whose files are gone.
func (in *Inherited) Release() {
	for _, e := range in.entries {
		if !usable(e, []string{e.job.LocalDir}) {
			in.cache.mu.Lock()
			in.cache.unlist(e)
			in.cache.mu.Unlock()
		}
	}
	in.Lease.Release()
}
