package safeopen

import (
	"io/fs"
	"strings"

	"golang.org/x/sys/unix"
)

// Unlink removes an entry of d itself that is not a folder.
func (d *Dir) Unlink(name string) error {
	err := ErrUnsafe
	if !strings.Contains(name, "/") {
		err = unix.Unlinkat(d.fd, name, 0)
	}
	if err != nil {
		return &fs.PathError{Op: "unlink", Path: d.path + "/" + name, Err: err}
	}
	return nil
}
