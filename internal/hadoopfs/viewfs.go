package hadoopfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

var errNotMounted = kindError{errors.New("the mount table has no link for it"), fs.ErrNotExist}

// viewFS serves viewfs: URLs, by handing each call to the file system that its path is mounted on.
type viewFS struct {
	pool  *Pool
	root  Location
	table *mountTable
	who   Identity
}

func (p *Pool) newView(l Location, who Identity) (*viewFS, error) {
	table, err := p.readMountTable(l)
	return &viewFS{pool: p, root: Location{Scheme: l.Scheme, Authority: l.Authority}, table: table, who: who}, err
}

// Resolve completes l from the default file system, and follows a mount table's link. Where there is
// none to follow, the result is still in the table, and using it gives the reason.
func (p *Pool) Resolve(l Location) Location {
	if l = p.complete(l); p.isView(l) {
		if view, err := p.newView(l, Identity{}); err == nil {
			if target, err := view.target(l.Path); err == nil {
				return target
			}
		}
	}
	return l
}

func (v *viewFS) target(name string) (Location, error) {
	target, found, err := v.table.resolve(path.Join("/", name))
	if !found {
		err = errNotMounted
	}
	return v.pool.complete(target), err
}

// onTarget calls use with the file system and the path that a name leads to.
func onTarget[T any](ctx context.Context, v *viewFS, verb, name string, use func(FileSystem, string) (T, error)) (result T, _ error) {
	target, err := v.target(name)
	if public := v.who.Resource && v.who.User == ""; err == nil && target.Scheme == "file" && (v.who.RemoteOnly || public) {
		err = denied("it is mounted on the node's own disk; name it as a resource by itself")
	}
	var files FileSystem
	if err == nil {
		files, err = v.pool.direct(target, v.who)
	}
	if err != nil {
		return result, v.root.describe(ctx, verb, name, err)
	}
	return use(files, target.Path)
}

func (v *viewFS) change(ctx context.Context, verb, name string, use func(FileSystem, string) error) error {
	_, err := onTarget(ctx, v, verb, name, func(files FileSystem, name string) (any, error) { return nil, use(files, name) })
	return err
}

// isInner reports whether a folder is the table's own: above links, and within none.
func (v *viewFS) isInner(name string) bool {
	for dir := name; dir != "/" && dir != "."; dir = path.Dir(dir) {
		if _, linked := v.table.links[dir]; linked {
			return false
		}
	}
	return name == "/" || len(v.table.below(name)) > 0
}

func (v *viewFS) Stat(ctx context.Context, name string) (info FileInfo, err error) {
	if v.isInner(name) {
		info.Mode = fs.ModeDir | 0o555
	} else {
		info, err = onTarget(ctx, v, "stat", name, func(files FileSystem, name string) (FileInfo, error) { return files.Stat(ctx, name) })
	}
	info.Name = path.Base(name)
	return info, err
}

func (v *viewFS) List(ctx context.Context, name string) ([]FileInfo, error) {
	infos, err := onTarget(ctx, v, "list", name, func(files FileSystem, name string) ([]FileInfo, error) { return files.List(ctx, name) })
	mounted := v.table.below(name)
	if len(mounted) == 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return infos, err
	}
	infos = slices.DeleteFunc(infos, func(info FileInfo) bool { return mounted[info.Name] })
	for child := range mounted {
		info, err := v.Stat(ctx, path.Join(name, child))
		if err == nil {
			infos = append(infos, info)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	slices.SortFunc(infos, byName)
	return infos, nil
}

func byName(a, b FileInfo) int { return strings.Compare(a.Name, b.Name) }

func (v *viewFS) Open(ctx context.Context, name string) (File, error) {
	return onTarget(ctx, v, "open", name, func(files FileSystem, name string) (File, error) { return files.Open(ctx, name) })
}

func (v *viewFS) Create(ctx context.Context, name string, mode fs.FileMode) (io.WriteCloser, error) {
	return onTarget(ctx, v, "create", name, func(files FileSystem, name string) (io.WriteCloser, error) { return files.Create(ctx, name, mode) })
}

func (v *viewFS) Append(ctx context.Context, name string) (io.WriteCloser, error) {
	return onTarget(ctx, v, "append to", name, func(files FileSystem, name string) (io.WriteCloser, error) { return files.Append(ctx, name) })
}

func (v *viewFS) MkdirAll(ctx context.Context, name string, mode fs.FileMode) error {
	if v.isInner(name) {
		return nil
	}
	return v.change(ctx, "mkdir", name, func(files FileSystem, name string) error { return files.MkdirAll(ctx, name, mode) })
}

func (v *viewFS) Chmod(ctx context.Context, name string, mode fs.FileMode) error {
	return v.change(ctx, "chmod", name, func(files FileSystem, name string) error { return files.Chmod(ctx, name, mode) })
}

func (v *viewFS) Chgrp(ctx context.Context, name, group string) error {
	return v.change(ctx, "chgrp", name, func(files FileSystem, name string) error { return files.Chgrp(ctx, name, group) })
}

func (v *viewFS) Rename(ctx context.Context, from, to string) error {
	source, _ := v.target(from) // the change reports a failure
	dest, err := v.target(to)
	if err == nil && (source.Scheme != dest.Scheme || source.Authority != dest.Authority) {
		err = unsupported(fmt.Sprintf("%s is on another file system", to))
	}
	if err != nil {
		return v.root.describe(ctx, "rename", from, err)
	}
	return v.change(ctx, "rename", from, func(files FileSystem, from string) error { return files.Rename(ctx, from, dest.Path) })
}

func (v *viewFS) RemoveAll(ctx context.Context, name string) error {
	if _, linked := v.table.links[name]; linked || v.isInner(name) {
		return v.root.describe(ctx, "remove", name, denied("it is a part of the mount table"))
	}
	return v.change(ctx, "remove", name, func(files FileSystem, name string) error { return files.RemoveAll(ctx, name) })
}

func (v *viewFS) addTokens(ctx context.Context, renewer string, c *tokens.Credentials) error {
	links := slices.Collect(maps.Values(v.table.links))
	if v.table.fallback != nil {
		links = append(links, link{target: *v.table.fallback})
	}
	for _, l := range links {
		files, err := v.pool.direct(v.pool.complete(l.target), v.who)
		if source, ok := files.(tokenSource); ok && err == nil { // a job may never need a link that we cannot follow
			if err := source.addTokens(ctx, renewer, c); err != nil {
				return err
			}
		}
	}
	return nil
}
