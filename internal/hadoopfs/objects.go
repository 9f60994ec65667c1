package hadoopfs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// bucket is a flat store of objects. A missing object gives fs.ErrNotExist.
type bucket interface {
	head(ctx context.Context, key string) (object, error)
	// list returns a page of the keys that start with a prefix, and the mark of the next page, if any.
	list(ctx context.Context, q listing) (page []object, next string, _ error)
	// get reads the version that o describes, or fails.
	get(ctx context.Context, o object, offset int64) (io.ReadCloser, error)
	// put makes an object appear whole, or not at all.
	put(ctx context.Context, key string, content *parts) error
	copy(ctx context.Context, from object, to string) error
	remove(ctx context.Context, key string) error
}

// object is a stored one, or a common prefix in a listing. A key that ends in a slash stands for a folder.
type object struct {
	key, version string
	size         int64
	modified     time.Time
}

type listing struct {
	prefix, from string
	delimiter    string // a slash folds all that is below a folder into one entry
	limit        int32
}

const listPage = 1000

// parts cuts an upload into pieces that can each be sent again.
type parts struct {
	from   io.Reader
	buffer bytes.Buffer
}

// partSize allows 78 GiB in S3's 10,000 parts.
const partSize = 8 << 20

// next returns a part, which is valid until the next call. Only an empty upload has an empty part.
func (p *parts) next() (part []byte, last bool, _ error) {
	_, err := p.buffer.ReadFrom(io.LimitReader(p.from, int64(partSize+1-p.buffer.Len()))) // a byte more tells whether it is the last
	part = p.buffer.Next(partSize)
	return part, p.buffer.Len() == 0, err
}

// objectFS shows a bucket as files and folders, in the way that Hadoop's connectors do. It has no
// owners or modes, and cannot append. Its Rename is a copy and a deletion.
type objectFS struct {
	bucket
	root              Location
	fileMode, dirMode fs.FileMode
	retry             backoff
	// resource, if set, is the only path of interest. Its parents need no look, which spares the right to list them.
	resource string
}

func keyOf(name string) string { return strings.TrimPrefix(path.Join("/", name), "/") }

func folderKey(name string) string { return strings.TrimPrefix(keyOf(name)+"/", "/") }

func (o *objectFS) info(of object) FileInfo {
	info := FileInfo{Name: path.Base("/" + of.key), Size: of.size, ModTime: of.modified, Mode: o.fileMode}
	if of.key == "" || strings.HasSuffix(of.key, "/") {
		info.Size, info.Mode = 0, o.dirMode|fs.ModeDir
	}
	if of.modified.IsZero() {
		info.ModTime = time.UnixMilli(0)
	}
	return info
}

// find returns a file, or else a folder: a marker, or any key below it.
func (o *objectFS) find(ctx context.Context, name string) (object, error) {
	folder := object{key: folderKey(name)}
	if folder.key == "" || strings.HasPrefix(keyOf(o.resource), folder.key) {
		return folder, nil
	}
	file, err := o.head(ctx, keyOf(name))
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	page, _, err := o.list(ctx, listing{prefix: folder.key, delimiter: "/", limit: 2})
	if i := slices.IndexFunc(page, func(o object) bool { return o.key == folder.key }); i >= 0 {
		folder = page[i]
	} else if err == nil && len(page) == 0 {
		err = fs.ErrNotExist
	}
	return folder, err
}

func (o *objectFS) Stat(ctx context.Context, name string) (FileInfo, error) {
	found, err := o.find(ctx, name)
	return o.info(found), o.root.describe(ctx, "stat", name, err)
}

func (o *objectFS) each(ctx context.Context, q listing, visit func(object) error) error {
	for q.limit = listPage; ; {
		page, next, err := o.list(ctx, q)
		for _, entry := range page {
			if err == nil {
				err = visit(entry)
			}
		}
		if q.from = next; err != nil || next == "" {
			return err
		}
	}
}

func (o *objectFS) List(ctx context.Context, name string) (infos []FileInfo, _ error) {
	prefix := folderKey(name)
	exists := prefix == ""
	err := o.each(ctx, listing{prefix: prefix, delimiter: "/"}, func(entry object) error {
		exists = true
		// No path leads to a key such as a//b or a/../b. EMRFS marks folders by a suffix.
		child := strings.TrimSuffix(strings.TrimPrefix(entry.key, prefix), "/")
		if _, err := childInfo(FileInfo{Name: child}); err == nil && !strings.HasSuffix(child, "_$folder$") {
			infos = append(infos, o.info(entry))
		}
		return nil
	})
	if err == nil && !exists {
		if _, err = o.head(ctx, keyOf(name)); err == nil {
			err = errNotDir
		}
	}
	if err != nil {
		return nil, o.root.describe(ctx, "list", name, err)
	}
	slices.SortStableFunc(infos, byName)
	return slices.CompactFunc(infos, func(a, b FileInfo) bool { return a.Name == b.Name }), nil
}

func (o *objectFS) Open(ctx context.Context, name string) (File, error) {
	file, err := o.find(ctx, name)
	if err == nil && o.info(file).IsDir() {
		err = errNotRegular
	}
	if err != nil {
		return nil, o.root.describe(ctx, "open", name, err)
	}
	open := func(offset int64, _ bool) (io.ReadCloser, error) { return o.get(ctx, file, offset) }
	return &remoteFile{ctx: ctx, at: o.root.Join(name), info: o.info(file), retry: o.retry, open: open}, nil
}

func (o *objectFS) Create(ctx context.Context, name string, _ fs.FileMode) (io.WriteCloser, error) {
	_, err := o.head(ctx, keyOf(name))
	if err == nil {
		err = fs.ErrExist
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, o.root.describe(ctx, "create", name, err)
	}
	return newUpload(func(content io.Reader) error {
		return o.root.describe(ctx, "write", name, o.put(ctx, keyOf(name), &parts{from: content}))
	}), nil
}

func (o *objectFS) Append(ctx context.Context, name string) (io.WriteCloser, error) {
	return nil, o.root.describe(ctx, "append to", name, unsupported("an object cannot grow"))
}

func (o *objectFS) MkdirAll(ctx context.Context, name string, _ fs.FileMode) error {
	found, err := o.find(ctx, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = o.put(ctx, folderKey(name), &parts{from: bytes.NewReader(nil)})
	case err == nil && !o.info(found).IsDir():
		err = errNotDir
	}
	return o.root.describe(ctx, "mkdir", name, err)
}

func (*objectFS) Chmod(context.Context, string, fs.FileMode) error { return nil }
func (*objectFS) Chgrp(context.Context, string, string) error      { return nil }

// tree returns a file, or all that is in a folder with the deepest first.
func (o *objectFS) tree(ctx context.Context, name string) (objects []object, _ error) {
	if keyOf(name) == "" {
		return nil, denied("it is the whole bucket")
	}
	top, err := o.find(ctx, name)
	if err != nil || !o.info(top).IsDir() {
		return []object{top}, err
	}
	err = o.each(ctx, listing{prefix: top.key}, func(entry object) error {
		objects = append(objects, entry)
		return nil
	})
	slices.SortFunc(objects, func(a, b object) int { return strings.Compare(b.key, a.key) })
	return objects, err
}

func (o *objectFS) Rename(ctx context.Context, from, to string) error {
	objects, err := o.tree(ctx, from)
	if err == nil && strings.HasPrefix(folderKey(to), folderKey(from)) {
		err = errors.New(to + " lies within it")
	}
	for _, entry := range objects {
		if err == nil {
			err = o.copy(ctx, entry, keyOf(to)+strings.TrimPrefix(entry.key, keyOf(from)))
		}
	}
	if err == nil {
		err = o.removeEach(ctx, objects)
	}
	return o.root.describe(ctx, "rename", from, err)
}

func (o *objectFS) RemoveAll(ctx context.Context, name string) error {
	objects, err := o.tree(ctx, name)
	if err == nil {
		err = o.removeEach(ctx, objects)
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return o.root.describe(ctx, "remove", name, err)
}

func (o *objectFS) removeEach(ctx context.Context, objects []object) error {
	for _, entry := range objects {
		if err := o.remove(ctx, entry.key); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
