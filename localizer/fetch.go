package localizer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// Fetcher is all that the cache does to users' files. Its operations are whole,
// and take plain data, so that they can run in a process of the job's user.
type Fetcher interface {
	// Fetch makes job.Dir appear, complete and with the resource in it, and
	// returns its size in bytes. If it fails or ctx ends it leaves nothing.
	Fetch(ctx context.Context, job Job) (size int64, err error)
	// Remove deletes a folder that Fetch made for user.
	Remove(user, dir string) error
}

// Job is one resource to fetch.
type Job struct {
	Resource
	As       hadoopfs.Identity // the node's own for a PUBLIC resource
	LocalDir string            // a configured local folder
	Cache    []Level           // the folders from there down to the cache
	ID       string            // the entry's folder in the cache
}

// Level is a folder on the way to a cache, and the mode it gets if missing.
type Level struct {
	Name string
	Mode fs.FileMode
}

// Dir is the folder that holds the fetched resource.
func (j Job) Dir() string {
	dir := j.LocalDir
	for _, level := range j.Cache {
		dir = filepath.Join(dir, level.Name)
	}
	return filepath.Join(dir, j.ID)
}

// Staging is Dir's name until the resource is complete.
func (j Job) Staging() string { return j.Dir() + "_tmp" }

// Files is the part of a file system that a fetch reads.
type Files interface {
	Stat(ctx context.Context, path string) (hadoopfs.FileInfo, error)
	List(ctx context.Context, path string) ([]hadoopfs.FileInfo, error)
	Open(ctx context.Context, path string) (hadoopfs.File, error)
}

// NewFetcher returns the Fetcher that works as the process's own user.
func NewFetcher(pool *hadoopfs.Pool) Fetcher { return ownFetcher{pool} }

type ownFetcher struct{ pool *hadoopfs.Pool }

func (ownFetcher) Remove(_, dir string) error { return os.RemoveAll(dir) }

func (f ownFetcher) Fetch(ctx context.Context, job Job) (int64, error) {
	if source := f.pool.Resolve(job.Source); source.Scheme == "file" && job.public() {
		job.Source = source
		return FetchFrom(ctx, publicDisk{hadoopfs.LocalDisk()}, job)
	}
	files, err := f.pool.FileSystem(job.Source, job.As)
	if err != nil {
		return 0, err
	}
	return FetchFrom(ctx, files, job)
}

// FetchFrom is a Fetcher's Fetch as the process's own user, from the file system that holds the source.
func FetchFrom(ctx context.Context, files Files, job Job) (int64, error) {
	src := source{files: files, Resource: job.Resource}
	info, err := src.verify(ctx)
	if err != nil {
		return 0, err
	}
	if err := makeCacheDirs(job); err != nil {
		return 0, err
	}
	staging := job.Staging()
	if err := hadoopfs.MkdirAllExact(staging, 0o755); err != nil {
		return 0, err
	}
	size, err := src.copyInto(ctx, staging, info)
	if err == nil {
		err = os.Rename(staging, job.Dir())
	}
	if err != nil {
		return 0, errors.Join(err, os.RemoveAll(staging))
	}
	return size, nil
}

func makeCacheDirs(job Job) error {
	dir := job.LocalDir
	for _, level := range job.Cache {
		dir = filepath.Join(dir, level.Name)
		if err := hadoopfs.MkdirAllExact(dir, level.Mode); err != nil {
			return err
		}
	}
	return nil
}

// source is a resource on its file system.
type source struct {
	Resource
	files Files
}

var errNotPublic = errors.New("it is not publicly accessible, so it cannot be a PUBLIC resource")

// checkUnchanged keeps stock's phrase, which is what people search for.
func (s source) checkUnchanged(info hadoopfs.FileInfo) error {
	if info.ModTime.UnixMilli() == s.Timestamp {
		return nil
	}
	const layout = "2006-01-02T15:04:05.000Z07:00"
	return fmt.Errorf("it changed on src filesystem: the application expects the version of %s, but it was modified at %s",
		time.UnixMilli(s.Timestamp).Format(layout), info.ModTime.Format(layout))
}

// verify checks that the source is the version asked for and, if it is to be
// shared among users, that they could all read it themselves.
func (s source) verify(ctx context.Context) (hadoopfs.FileInfo, error) {
	info, err := s.files.Stat(ctx, s.Source.Path)
	if err != nil {
		return info, err
	}
	if err := s.checkUnchanged(info); err != nil || !s.public() {
		return info, err
	}
	return info, checkReachable(ctx, s.files, s.Source.Path)
}

// checkReachable makes sure that anyone may enter the folders above a file.
func checkReachable(ctx context.Context, files Files, name string) error {
	for dir := name; dir != "/"; {
		dir = path.Dir(dir)
		parent, err := files.Stat(ctx, dir)
		if err != nil {
			return err
		}
		if parent.Mode&0o001 == 0 {
			return fmt.Errorf("%w: others may not enter %s", errNotPublic, dir)
		}
	}
	return nil
}

// checkReadable is the rest of the check of a PUBLIC resource. It is made on
// each file as opened, so that nothing can be swapped in after it.
func (s source) checkReadable(name string, info hadoopfs.FileInfo) error {
	need := fs.FileMode(0o004)
	if info.IsDir() {
		need = 0o005
	}
	if s.public() && info.Mode&need != need {
		return fmt.Errorf("%w: others may not read %s", errNotPublic, name)
	}
	return nil
}

// copyInto puts the resource into an empty folder, and returns its size there.
func (s source) copyInto(ctx context.Context, dir string, info hadoopfs.FileInfo) (int64, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	if info.IsDir() {
		err = s.copyTree(ctx, root, s.Source.Path, s.fileName(), info)
	} else {
		err = s.withFile(ctx, s.Source.Path, func(file hadoopfs.File) error {
			if err := s.checkUnchanged(file.Info()); err != nil {
				return err
			}
			if s.Type == pb.LocalResourceType_FILE {
				return saveFile(root, s.fileName(), file)
			}
			return s.extract(ctx, root, file)
		})
	}
	if err != nil {
		return 0, err
	}
	return seal(ctx, filepath.Join(dir, s.fileName()), s.public())
}

func (s source) withFile(ctx context.Context, name string, use func(hadoopfs.File) error) error {
	file, err := s.files.Open(ctx, name)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := s.checkReadable(name, file.Info()); err != nil {
		return err
	}
	return use(file)
}

func (s source) copyTree(ctx context.Context, root *os.Root, from, to string, info hadoopfs.FileInfo) error {
	if !info.IsDir() {
		return s.withFile(ctx, from, func(file hadoopfs.File) error { return saveFile(root, to, file) })
	}
	if err := errors.Join(ctx.Err(), s.checkReadable(from, info)); err != nil {
		return err
	}
	children, err := s.files.List(ctx, from)
	if err != nil {
		return err
	}
	if err := root.Mkdir(to, 0o700); err != nil {
		return err
	}
	for _, child := range children {
		if err := s.copyTree(ctx, root, path.Join(from, child.Name), path.Join(to, child.Name), child); err != nil {
			return err
		}
	}
	return nil
}
