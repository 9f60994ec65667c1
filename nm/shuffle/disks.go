// Package shuffle is what the shuffle servers share: safe and cached access to
// the output of finished tasks, and ports that send ranges of it. The servers
// are in the packages below, and run inside the NodeManager as auxiliary services.
package shuffle

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bobbin-yarn/bobbin/internal/safeopen"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

const (
	indexCacheBytes = 32 << 20
	entryOverhead   = 256 // roughly what the key, the list and the maps take for each index

	// An open file keeps its disk space after its application has deleted it.
	fileIdleTime = 15 * time.Second
)

// DiskOptions describes a node's local folders.
type DiskOptions struct {
	Roots    []string        // as configured
	Readable func() []string // those of Roots that have not failed

	// Owner says who owns what a user's tasks write. Nil means this process's user.
	Owner func(user string) (uid int, err error)
	// Delete removes a user's file, or a folder and all below it.
	Delete func(user, path string) error
}

// Disks is a node's local folders, with the caches that all of its servers share.
type Disks struct {
	options DiskOptions
	indexes *cache[index]
	files   *cache[*File] // To open one safely costs several times as much as to read a small range of it.
}

// NewDisks touches no disk.
func NewDisks(options DiskOptions) *Disks {
	if options.Owner == nil {
		options.Owner = func(string) (int, error) { return os.Geteuid(), nil }
	}
	return &Disks{options, newCache[index](indexCacheBytes, 0), newCache[*File](openFileLimit(), fileIdleTime)}
}

// openFileLimit leaves most of the process's descriptors to connections and containers.
func openFileLimit() int {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // it fails only on a bad argument
	return int(min(max(limit.Cur/8, 16), 4096))
}

// GrowIndexCache lets the cache of indexes take so many more bytes.
func (d *Disks) GrowIndexCache(bytes int) { d.indexes.grow(bytes) }

type index []byte

func (x index) cost() int { return len(x) + entryOverhead }
func (index) hold()       {}
func (index) Release()    {}

// An App is an application's folder on every disk. Nothing outside it can be
// reached through it.
type App struct {
	disks  *Disks
	user   string
	owner  int
	folder string // below each root
	ended  atomic.Bool
}

// App returns an application's folders, which need not exist yet.
func (d *Disks) App(id ids.App, user string) (*App, error) {
	owner, err := d.options.Owner(user)
	if err != nil {
		return nil, err
	}
	return &App{disks: d, user: user, owner: owner, folder: "usercache/" + user + "/appcache/" + id.String()}, nil
}

// End closes the application's files, once the fetches under way are done with them.
func (a *App) End() {
	a.ended.Store(true)
	a.ForgetAll()
}

// Ended reports whether End has been called.
func (a *App) Ended() bool { return a.ended.Load() }

// Data returns the file that is kept open under key, or opens it. The caller releases it.
func (a *App) Data(key Key, open func() (*File, error)) (*File, error) {
	return a.disks.files.get(a, key, open)
}

// Index returns the index that is cached under key, or loads it.
func (a *App) Index(key Key, load func() ([]byte, error)) ([]byte, error) {
	return a.disks.indexes.get(a, key, func() (index, error) { return load() })
}

// ForgetData makes the next Data open the file anew.
func (a *App) ForgetData(key Key) { a.disks.files.forget(a, key) }

// ForgetAll empties the application's part of both caches.
func (a *App) ForgetAll() {
	a.disks.indexes.forgetAll(a)
	a.disks.files.forgetAll(a)
}

// A Place is a path within an application's folder on one disk.
type Place struct{ Root, Below string }

// Join returns a place further down.
func (p Place) Join(name string) Place { return Place{p.Root, p.Below + "/" + name} }

// Locate finds the place of an absolute path that a task has named, with or
// without the links in a root's own name resolved.
func (a *App) Locate(path string) (Place, error) {
	if prefix, below, ok := strings.Cut(filepath.Clean(path), "/"+a.folder+"/"); ok {
		for _, root := range a.disks.options.Roots {
			if filepath.Clean(root) == prefix {
				return Place{root, below}, nil
			}
		}
		for _, root := range a.disks.options.Roots {
			if resolved, err := filepath.EvalSymlinks(root); err == nil && resolved == prefix {
				return Place{root, below}, nil
			}
		}
	}
	return Place{}, fmt.Errorf("%.300q is not below %s in a local folder of this node", path, a.folder)
}

// Open opens a file. The caller releases it.
func (a *App) Open(p Place) (*File, error) {
	defer leaveDisk(enterDisk())
	if !filepath.IsLocal(p.Below) {
		return nil, fmt.Errorf("%w: %q leaves the application's folder", safeopen.ErrUnsafe, p.Below)
	}
	return newFile(safeopen.Open(p.Root, a.folder+"/"+p.Below, a.owner))
}

// Delete removes a file, or a folder and all below it, that is reached through no link.
func (a *App) Delete(p Place) error {
	if !filepath.IsLocal(p.Below) {
		return fmt.Errorf("%w: %q leaves the application's folder", safeopen.ErrUnsafe, p.Below)
	}
	path := filepath.Join(a.folder, p.Below)
	parent, err := safeopen.OpenDir(p.Root, filepath.Dir(path))
	if err != nil {
		return err
	}
	defer parent.Close()
	if err := parent.Unlink(filepath.Base(path)); err == nil || errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return a.disks.options.Delete(a.user, filepath.Join(p.Root, path)) // It is a folder, or only its user may.
}
