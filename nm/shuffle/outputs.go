package shuffle

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/bobbin-yarn/bobbin/internal/safeopen"
)

// outputs is one application's output folder on every disk, open for one fetch.
// A task puts each file on a disk of its own choosing.
type outputs struct {
	folder string
	owner  int
	dirs   []*safeopen.Dir
	err    error // why a disk's folder could not be opened, unless it is just absent
}

func openOutputs(localDirs []string, folder string, owner int) *outputs {
	o := &outputs{folder: folder, owner: owner}
	for _, root := range localDirs {
		if dir, err := safeopen.OpenDir(root, folder); err == nil {
			o.dirs = append(o.dirs, dir)
		} else if !errors.Is(err, fs.ErrNotExist) {
			o.err = err
		}
	}
	return o
}

func (o *outputs) open(name string) (safeopen.File, error) {
	failure := o.err
	for _, dir := range o.dirs {
		if file, err := dir.Open(name, o.owner); err == nil {
			return file, nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			failure = err // One bad disk must not hide a file on the next.
		}
	}
	if failure == nil {
		failure = fmt.Errorf("%s/%s is in no local folder", o.folder, name)
	}
	return safeopen.File{}, failure
}

func (o *outputs) close() {
	for _, dir := range o.dirs {
		dir.Close()
	}
}
