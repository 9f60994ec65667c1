package localizer

import (
	"container/list"
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// Options configure a Cache. All are required.
type Options struct {
	Dirs     func() []string // the local folders that are in good health
	Fetcher  Fetcher
	Parallel int // how many PUBLIC resources to fetch at a time

	// When the PUBLIC and PRIVATE caches together outgrow TargetSize bytes,
	// unused entries are evicted CleanupInterval later.
	TargetSize      int64
	CleanupInterval time.Duration

	Log *slog.Logger
}

// Cache is safe for concurrent use.
type Cache struct {
	options     Options
	publicSlots chan struct{}
	lastID      atomic.Int64
	index       Index // nil unless the entries are to outlast the process
	ctx         context.Context
	stop        context.CancelFunc
	work        sync.WaitGroup // fetches and deletions

	mu      sync.Mutex
	scopes  map[scope]map[Resource]*entry
	unused  list.List   // of evictable *entry, least recently used first
	size    int64       // of the PUBLIC and PRIVATE entries
	cleanup *time.Timer // nil unless an eviction is due
}

// scope is who shares an entry: everyone (the zero value), a user's
// applications, or one application.
type scope struct {
	app  ids.App
	user string
}

// entry is a resource on disk, or on its way there.
type entry struct {
	scope scope
	job   Job

	cancel context.CancelFunc
	done   chan struct{} // closed once job's folder, size and err are final
	size   int64
	err    error

	// Guarded by Cache.mu:
	users   int
	fetched bool
	unused  *list.Element
}

func (e *entry) path() string { return filepath.Join(e.job.Dir(), e.job.fileName()) }

func (e *entry) evictable() bool { return e.job.Visibility != pb.LocalResourceVisibility_APPLICATION }

// request is what the resources of one container have in common.
type request struct {
	Owner
	dirs  []string
	slots chan struct{}
}

// New returns an empty cache. It leaves alone what it finds on disk.
func New(options Options) *Cache {
	c := &Cache{
		options:     options,
		publicSlots: make(chan struct{}, max(1, options.Parallel)),
		scopes:      map[scope]map[Resource]*entry{},
	}
	c.ctx, c.stop = context.WithCancel(context.Background())
	return c
}

// FromConfig returns a node's cache.
func FromConfig(cfg *conf.Config, fetcher Fetcher, goodDirs func() []string, log *slog.Logger) *Cache {
	return New(Options{
		Dirs:            goodDirs,
		Fetcher:         fetcher,
		Parallel:        conf.PublicFetches.Get(cfg),
		TargetSize:      int64(conf.CacheTargetMB.Get(cfg)) << 20,
		CleanupInterval: conf.CacheCleanupInterval.Get(cfg),
		Log:             log,
	})
}

// Close stops all fetches, and waits for them to clear up.
func (c *Cache) Close() {
	c.mu.Lock()
	c.stop()
	if c.cleanup != nil {
		c.cleanup.Stop()
	}
	c.mu.Unlock()
	c.work.Wait()
}

// ForgetApp drops an ended application's entries, once its calls to Localize
// have returned. Their files go with the application's folder, which is the
// caller's to delete.
func (c *Cache) ForgetApp(app ids.App) {
	var forgotten []*entry
	c.mu.Lock()
	for s, entries := range c.scopes {
		if s.app == app && s.app != (ids.App{}) {
			forgotten = slices.AppendSeq(forgotten, maps.Values(entries))
			delete(c.scopes, s)
		}
	}
	c.mu.Unlock()
	c.removeFromIndex(forgotten...)
}

// acquire returns a complete entry, held for the caller. A hit is one that the
// caller did not have to fetch.
func (c *Cache) acquire(ctx context.Context, req request, r Resource) (e *entry, hit bool, err error) {
	for {
		if e, hit, err = c.join(req, r); err != nil {
			return nil, false, err
		}
		select {
		case <-e.done:
			err = e.err
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err != nil {
			c.release(e)
			return nil, false, err
		}
		if !hit || usable(e, req.dirs) {
			return e, hit, nil
		}
		c.mu.Lock()
		c.unlist(e)
		c.mu.Unlock()
		c.release(e)
	}
}

// usable notices an entry whose disk has failed, or that someone has deleted.
func usable(e *entry, goodDirs []string) bool {
	if !slices.Contains(goodDirs, e.job.LocalDir) {
		return false
	}
	_, err := os.Lstat(e.job.Dir())
	if err == nil {
		_, err = os.Lstat(e.path())
	}
	return err == nil || errors.Is(err, os.ErrPermission) // another user's entry may be closed to us
}

// join holds the entry for r, starting its fetch if there is none.
func (c *Cache) join(req request, r Resource) (e *entry, hit bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.ctx.Err(); err != nil {
		return nil, false, err
	}
	s, job, slots := c.plan(req, r)
	if e = c.scopes[s][r]; e != nil {
		e.users++
		if e.unused != nil {
			c.unused.Remove(e.unused)
			e.unused = nil
		}
		return e, true, nil
	}
	ctx, cancel := context.WithCancel(c.ctx)
	e = &entry{scope: s, job: job, cancel: cancel, done: make(chan struct{}), users: 1}
	c.list(e)
	c.work.Go(func() { c.finish(e, c.fetch(ctx, e, req.dirs, slots)) })
	return e, false, nil
}

// plan says, by its visibility, who shares r, who fetches it to which cache,
// and under which limit.
func (c *Cache) plan(req request, r Resource) (scope, Job, chan struct{}) {
	if r.public() {
		job := Job{Resource: r, As: hadoopfs.Identity{Resource: true}, Cache: []Level{{"filecache", 0o755}}}
		return scope{}, job, c.publicSlots
	}
	s, levels := scope{user: req.User}, []Level{{"usercache", 0o755}, {req.User, 0o750}}
	if r.Visibility == pb.LocalResourceVisibility_APPLICATION {
		s.app = req.App
		levels = append(levels, Level{"appcache", 0o710}, Level{req.App.String(), 0o710})
	}
	as := hadoopfs.Identity{User: req.User, Credentials: req.Credentials, Resource: true}
	return s, Job{Resource: r, As: as, Cache: append(levels, Level{"filecache", 0o710})}, req.slots
}

func (c *Cache) fetch(ctx context.Context, e *entry, dirs []string, slots chan struct{}) (err error) {
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if len(dirs) == 0 {
		return errors.New("the node has no healthy local folder")
	}
	for taken := true; taken; { // by an earlier run, whose containers may live on
		id := c.lastID.Add(1)
		e.job.LocalDir, e.job.ID = dirs[id%int64(len(dirs))], strconv.FormatInt(id, 10)
		taken = exists(e.job.Dir()) || exists(e.job.Staging())
	}
	if e.size, err = c.options.Fetcher.Fetch(ctx, e.job); err != nil {
		return err
	}
	return c.addToIndex(e)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// finish publishes the outcome of a fetch. A failure is not remembered: the
// next container tries again.
func (c *Cache) finish(e *entry, err error) {
	e.cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	e.err, e.fetched = err, err == nil
	e.job.As.Credentials = nil
	if err != nil {
		c.unlist(e)
	} else if e.evictable() {
		c.size += e.size
		c.scheduleCleanup()
	}
	close(e.done)
}

// release ends one hold on e. The last holder of an unfinished entry stops its
// fetch and waits for it, so that a killed container leaves no folder.
func (c *Cache) release(e *entry) {
	c.mu.Lock()
	if e.users--; e.users > 0 {
		c.mu.Unlock()
		return
	}
	if e.fetched && c.listed(e) {
		if e.evictable() {
			e.unused = c.unused.PushBack(e)
			c.scheduleCleanup()
		}
		c.mu.Unlock()
		return
	}
	c.unlist(e)
	c.mu.Unlock()
	e.cancel()
	if <-e.done; e.err == nil {
		c.discard(e)
	}
}

func (c *Cache) list(e *entry) {
	if c.scopes[e.scope] == nil {
		c.scopes[e.scope] = map[Resource]*entry{}
	}
	c.scopes[e.scope][e.job.Resource] = e
}

func (c *Cache) listed(e *entry) bool { return c.scopes[e.scope][e.job.Resource] == e }

// unlist makes the next request for e's resource fetch it anew.
func (c *Cache) unlist(e *entry) {
	if !c.listed(e) {
		return
	}
	delete(c.scopes[e.scope], e.job.Resource)
	if len(c.scopes[e.scope]) == 0 {
		delete(c.scopes, e.scope)
	}
}
