package shuffle

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/bobbin-yarn/bobbin/internal/safeopen"
)

// A Folder is one of an application's folders on every disk, for one request.
// A task puts each file on a disk of its own choosing.
type Folder struct {
	app   *App
	below string

	opened bool // most fetches need only the caches
	dirs   []rootedDir
	err    error // why a disk's folder could not be opened, unless it is just absent
}

type rootedDir struct {
	*safeopen.Dir
	root string
}

// Folder returns a folder whose name the caller has checked. The caller closes it.
func (a *App) Folder(below string) *Folder { return &Folder{app: a, below: below} }

func (f *Folder) openDirs() {
	if f.opened {
		return
	}
	f.opened = true
	for _, root := range f.app.disks.options.Readable() {
		if dir, err := safeopen.OpenDir(root, f.app.folder+"/"+f.below); err == nil {
			f.dirs = append(f.dirs, rootedDir{dir, root})
		} else if !errors.Is(err, fs.ErrNotExist) {
			f.err = err
		}
	}
}

// Open opens a file on whichever disk has it. The caller releases it.
func (f *Folder) Open(name string) (*File, error) {
	defer leaveDisk(enterDisk())
	f.openDirs()
	failure := f.err
	for _, dir := range f.dirs {
		if file, err := newFile(dir.Open(name, f.app.owner)); err == nil {
			return file, nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			failure = err // One bad disk must not hide a file on the next.
		}
	}
	if failure == nil {
		failure = fmt.Errorf("%s/%s/%s is in no local folder: %w", f.app.folder, f.below, name, fs.ErrNotExist)
	}
	return nil, failure
}

// Delete removes the entries whose names are chosen, from every disk.
func (f *Folder) Delete(chosen func(name string) bool) error {
	f.openDirs()
	errs := []error{f.err}
	for _, dir := range f.dirs {
		names, err := dir.Names()
		errs = append(errs, err)
		for _, name := range names {
			if !chosen(name) {
				continue
			}
			if err := f.app.Delete(Place{dir.root, f.below}.Join(name)); !errors.Is(err, fs.ErrNotExist) {
				errs = append(errs, err)
			}
		}
	}
	f.app.ForgetAll()
	return errors.Join(errs...)
}

// Close leaves open the files that were opened through the folder.
func (f *Folder) Close() {
	for _, dir := range f.dirs {
		dir.Close()
	}
}
