package shuffle

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/bobbin-yarn/bobbin/internal/safeopen"
)

// openFile is a data file that stays open between fetches: to open one safely
// costs several times as much as to read a small range of it.
type openFile struct{ safeopen.File }

func (openFile) cost() int { return 1 }
func (f openFile) drop()   { _ = f.Close() }

// openFileLimit leaves most of the process's descriptors to connections and containers.
func openFileLimit() int {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // it fails only on a bad argument
	return int(min(max(limit.Cur/8, 16), 4096))
}

// outputs is one application's output folder on every disk, for one fetch.
// A task puts each file on a disk of its own choosing.
type outputs struct {
	folder string
	owner  int
	files  *cache[openFile]

	unopened []string // local folders; most fetches need only the caches
	dirs     []*safeopen.Dir
	err      error // why a disk's folder could not be opened, unless it is just absent
}

func (o *outputs) openDirs() {
	for _, root := range o.unopened {
		if dir, err := safeopen.OpenDir(root, o.folder); err == nil {
			o.dirs = append(o.dirs, dir)
		} else if !errors.Is(err, fs.ErrNotExist) {
			o.err = err
		}
	}
	o.unopened = nil
}

// open opens one of a task's files.
func (o *outputs) open(task, name string) (safeopen.File, error) {
	o.openDirs()
	failure := o.err
	for _, dir := range o.dirs {
		if file, err := dir.Open(task+"/"+name, o.owner); err == nil {
			return file, nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			failure = err // One bad disk must not hide a file on the next.
		}
	}
	if failure == nil {
		failure = fmt.Errorf("%s/%s/%s is in no local folder", o.folder, task, name)
	}
	return safeopen.File{}, failure
}

// readData fills p from a task's data file.
func (o *outputs) readData(task string, p []byte, offset int64) error {
	for {
		file, err := o.files.get(taskKey{o.folder, task}, func() (openFile, error) {
			file, err := o.open(task, mapDataName)
			return openFile{file}, err
		})
		if err == nil {
			_, err = file.ReadAt(p, offset)
		}
		if !errors.Is(err, os.ErrClosed) { // as it is if other fetches have just pushed it out
			return err
		}
	}
}

func (o *outputs) close() {
	for _, dir := range o.dirs {
		dir.Close()
	}
}
