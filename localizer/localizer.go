// Package localizer is a node's cache of the files that containers ask for. It
// fetches each once, checks and unpacks it, and evicts what has lain unused.
//
// There are three caches on each local folder, laid out as stock's:
//
//	filecache/ID/NAME                              PUBLIC
//	usercache/USER/filecache/ID/NAME               PRIVATE
//	usercache/USER/appcache/APP/filecache/ID/NAME  APPLICATION
package localizer

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

// fetchesPerContainer bounds the PRIVATE and APPLICATION fetches that one
// container starts at a time. They share no limit with other containers, so one
// user's huge files hold up nobody else.
const fetchesPerContainer = 8

// Owner is whom a container's resources are fetched for.
type Owner struct {
	User        string
	App         ids.App
	Credentials *tokens.Credentials // may be nil
}

// Lease keeps a container's resources from being evicted.
type Lease struct {
	// Paths maps each link name to the file or folder that it should point at.
	Paths map[string]string

	cache          *Cache
	entries        []*entry
	missed, cached tally
	took           time.Duration
}

type tally struct{ bytes, files int64 }

// Localize returns once all the resources are on disk. After an error, which is
// worded for the container's diagnostics, nothing is held, and the fetches that
// only this call wanted have stopped and left nothing behind.
func (c *Cache) Localize(ctx context.Context, owner Owner, resources map[string]*pb.LocalResource) (*Lease, error) {
	began := time.Now()
	parsed, err := parseResources(resources)
	if err != nil {
		return nil, err
	}
	if owner.User != filepath.Base(owner.User) || owner.User == "." || !filepath.IsLocal(owner.User) {
		return nil, fmt.Errorf("the user name %q cannot be a folder's name", owner.User)
	}
	lease := &Lease{Paths: make(map[string]string, len(parsed)), cache: c}
	req := request{Owner: owner, dirs: c.options.Dirs(), slots: make(chan struct{}, fetchesPerContainer)}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for name, r := range parsed {
		group.Go(func() error {
			e, hit, err := c.acquire(ctx, req, r)
			if err != nil {
				return fmt.Errorf("cannot localize %s as %q: %w", r.Source, name, err)
			}
			mu.Lock()
			defer mu.Unlock()
			lease.add(name, e, hit)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		lease.Release()
		return nil, err
	}
	lease.took = time.Since(began)
	return lease, nil
}

func (l *Lease) add(name string, e *entry, hit bool) {
	l.Paths[name] = e.path()
	l.entries = append(l.entries, e)
	t := &l.missed
	if hit {
		t = &l.cached
	}
	t.bytes += e.size
	t.files++
}

// Counters is the value of a container's LOCALIZATION_COUNTERS variable.
func (l *Lease) Counters() string {
	return fmt.Sprintf("%d,%d,%d,%d,%d", l.missed.bytes, l.cached.bytes, l.missed.files, l.cached.files, l.took.Milliseconds())
}

// Release lets the resources be evicted. It may be called again, or on nil.
func (l *Lease) Release() {
	if l == nil {
		return
	}
	for _, e := range l.entries {
		l.cache.release(e)
	}
	l.entries = nil
}
