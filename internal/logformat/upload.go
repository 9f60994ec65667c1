package logformat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

const (
	tmpSuffix = ".tmp"

	rootMode = 0o777 | fs.ModeSticky
	dirMode  = 0o770
	fileMode = 0o640

	// maxAppendIndex ends the appending to an IFile, since each upload writes
	// the whole index again.
	maxAppendIndex = 1 << 20
)

// CreateRoot makes the root folder, as the process's own user, if it is missing.
// It then calls group for the group that the history server reads logs through.
func (s *Store) CreateRoot(ctx context.Context, group func() string) error {
	files, err := s.pool.FileSystem(s.Root(), hadoopfs.Identity{})
	if err != nil {
		return err
	}
	root := s.Root().Path
	if _, err := files.Stat(ctx, root); errors.Is(err, fs.ErrPermission) {
		return nil // users may reach it where the node cannot
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := files.MkdirAll(ctx, path.Dir(root), 0o755); err != nil {
		return err
	}
	if err := files.MkdirAll(ctx, root, rootMode); err != nil {
		return err
	}
	if name := group(); name != "" {
		return files.Chgrp(ctx, root, name)
	}
	return nil
}

// Uploader writes one node's logs of one application, one upload at a time.
type Uploader struct {
	store   *Store
	header  Header
	who     hadoopfs.Identity
	rolling bool

	lastStamp int64
	growing   string // the IFile that the next upload adds to, if any
	ifile     ifile
}

// NewUploader returns an Uploader that acts as who. Rolling says that more than
// one upload is to be expected.
func (s *Store) NewUploader(header Header, who hadoopfs.Identity, rolling bool) *Uploader {
	return &Uploader{store: s, header: header, who: who, rolling: rolling}
}

// SetCredentials replaces the tokens that later uploads log in with.
func (u *Uploader) SetCredentials(c *tokens.Credentials) { u.who.Credentials = c }

// Upload writes logs. Readers see all of them or none, and what was uploaded
// before is never overwritten. After an error it may be called again.
func (u *Uploader) Upload(ctx context.Context, logs Logs) error {
	f := u.store.formats[0]
	files, err := u.store.pool.FileSystem(f.root, u.who)
	if err != nil {
		return err
	}
	dir := f.appDir(u.store.layout, u.header.User, u.header.App).Path
	write := func(w io.Writer) (err error) {
		if !f.indexed {
			return writeTFile(w, u.header, u.store.compression, logs)
		}
		u.ifile, err = u.ifile.write(w, u.header, u.store.compression, logs)
		return err
	}
	name := u.growing
	u.growing = "" // a failed append leaves a torn end and a held lease, so the next upload starts afresh
	if name != "" {
		err = appendTo(ctx, files, path.Join(dir, name), u.ifile.size, write)
	}
	if name == "" || errors.Is(err, errors.ErrUnsupported) { // an object store cannot append
		u.ifile = ifile{}
		name, err = u.create(ctx, files, dir, write)
	}
	switch {
	case err != nil || !u.rolling:
	case !f.indexed:
		u.prune(ctx, files, dir)
	case u.ifile.size < u.store.rollOverSize && u.ifile.indexSize < maxAppendIndex:
		u.growing = name
	}
	return err
}

// create writes a new file under a name that readers pass over, and renames it.
func (u *Uploader) create(ctx context.Context, files hadoopfs.FileSystem, dir string, write func(io.Writer) error) (string, error) {
	if err := files.MkdirAll(ctx, dir, dirMode); err != nil {
		return "", err
	}
	name := nodeName(u.header.Node.String())
	tmp := path.Join(dir, name+tmpSuffix)
	if err := writeFile(ctx, files, tmp, write); err != nil {
		return "", err
	}
	// An earlier run of this node may have served the same application.
	if _, err := files.Stat(ctx, path.Join(dir, name)); u.rolling || !errors.Is(err, fs.ErrNotExist) {
		u.lastStamp = max(u.lastStamp+1, time.Now().UnixMilli())
		name = fmt.Sprint(name, "_", u.lastStamp)
	}
	return name, files.Rename(ctx, tmp, path.Join(dir, name))
}

// writeFile replaces whatever a failed attempt has left at name.
func writeFile(ctx context.Context, files hadoopfs.FileSystem, name string, write func(io.Writer) error) error {
	if err := files.RemoveAll(ctx, name); err != nil {
		return err
	}
	w, err := files.Create(ctx, name, fileMode)
	if err != nil {
		return err
	}
	if err := writeAndClose(w, write); err != nil {
		_ = files.RemoveAll(ctx, name) // if this fails too, the next attempt does it
		return err
	}
	return nil
}

func writeAndClose(w io.WriteCloser, write func(io.Writer) error) error {
	if err := write(w); err != nil {
		_ = w.Close() // it would only repeat err
		return err
	}
	return w.Close()
}

// appendTo adds to an IFile of the given size. After a failure the guard stays,
// and hides the torn end for good.
func appendTo(ctx context.Context, files hadoopfs.FileSystem, name string, size int64, write func(io.Writer) error) error {
	guard := name + guardSuffix
	err := writeFile(ctx, files, guard, func(w io.Writer) error {
		_, err := w.Write(encodeGuard(path.Base(name), size))
		return err
	})
	if err != nil {
		return err
	}
	w, err := files.Append(ctx, name)
	if errors.Is(err, errors.ErrUnsupported) {
		_ = files.RemoveAll(ctx, guard) // it hides nothing
	}
	if err != nil {
		return err
	}
	if err := writeAndClose(w, write); err != nil {
		return err
	}
	return files.RemoveAll(ctx, guard)
}

// prune deletes the node's oldest rolled TFiles beyond the configured number.
// What it fails to delete, it finds again after the next upload.
func (u *Uploader) prune(ctx context.Context, files hadoopfs.FileSystem, dir string) {
	infos, _ := files.List(ctx, dir)
	prefix := nodeName(u.header.Node.String()) + "_"
	rolled := slices.DeleteFunc(infos, func(info hadoopfs.FileInfo) bool { return !strings.HasPrefix(info.Name, prefix) })
	for _, info := range rolled[:max(0, len(rolled)-u.store.filesPerApp)] { // by name, and so by age
		_ = files.RemoveAll(ctx, path.Join(dir, info.Name))
	}
}
