// Package unpack extracts zip and tar archives that anyone may have made. No
// entry, whatever its name and whatever links came before it, writes outside
// the folder given.
//
// The archive's owners and modes are ignored: folders are made with mode 700
// and files with 600. Files keep their modification times, which Python's
// compiled modules depend on.
package unpack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

var errEscapes = errors.New("it would be written outside the archive's folder")

// folder is the destination of an archive.
type folder struct {
	ctx       context.Context
	allowance *allowance
	root      *os.Root
	lastDir   string // known to exist; entries mostly come grouped by folder
	buf       []byte
}

func newFolder(ctx context.Context, root *os.Root) *folder {
	return &folder{ctx: ctx, allowance: new(allowance), root: root, lastDir: ".", buf: make([]byte, 128<<10)}
}

// localName drops leading slashes, as tar and unzip do.
func localName(entry string) (string, error) {
	name := path.Clean(strings.TrimLeft(entry, "/"))
	if !filepath.IsLocal(name) {
		return "", errEscapes
	}
	return name, nil
}

// add makes an entry's parents and calls create with its safe name. A later
// entry replaces an earlier one, and is never written through it.
func (f *folder) add(entry string, create func(name string) error) error {
	if err := f.ctx.Err(); err != nil {
		return err
	}
	name, err := localName(entry)
	if err == nil {
		err = f.allowance.spend(entryBytes)
	}
	if err == nil {
		err = f.mkdir(path.Dir(name))
	}
	if err == nil {
		err = create(name)
	}
	if errors.Is(err, fs.ErrExist) && f.root.Remove(name) == nil {
		err = create(name)
	}
	if err != nil {
		return fmt.Errorf("archive entry %q: %w", entry, err)
	}
	return nil
}

func (f *folder) mkdir(name string) error {
	if name == f.lastDir {
		return nil
	}
	// Each folder of its path that the last one lacked may be new.
	for dir := name; dir != "." && !strings.HasPrefix(f.lastDir+"/", dir+"/"); dir = path.Dir(dir) {
		if err := f.allowance.spend(entryBytes); err != nil {
			return err
		}
	}
	if err := f.root.MkdirAll(name, 0o700); err != nil {
		return err
	}
	f.lastDir = name
	return nil
}

func (f *folder) writeFile(name string, content io.Reader, modified time.Time) error {
	file, err := f.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(contentWriter{f, file}, content, f.buf)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return f.root.Chtimes(name, time.Time{}, modified)
}

// A contentWriter stops at a kill, and at the end of the archive's allowance.
type contentWriter struct {
	*folder
	w io.Writer
}

func (c contentWriter) Write(p []byte) (int, error) {
	if err := cmp.Or(c.ctx.Err(), c.allowance.spend(int64(len(p)))); err != nil {
		return 0, err
	}
	return c.w.Write(p)
}
