package ship

import (
	"cmp"
	"context"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// stage puts a job's files where the nodes can fetch them.
type stage struct {
	pool *hadoopfs.Pool
	who  hadoopfs.Identity
	// inPlace means that the cluster has no file system of its own, so that its
	// nodes must see this machine's files anyway.
	inPlace bool
	fs      hadoopfs.FileSystem
	root    hadoopfs.Location // shared by the user's jobs
	appDir  hadoopfs.Location
	used    bool                         // appDir may exist
	shipped map[string]*pb.LocalResource // by source
}

func newStage(cfg *conf.Config, user, folder string, app ids.App) (*stage, error) {
	s := &stage{pool: hadoopfs.NewPool(cfg), who: hadoopfs.Identity{User: user}, shipped: map[string]*pb.LocalResource{}}
	var err error
	if s.root, err = s.pool.Qualify(cmp.Or(folder, path.Join("/user", user, ".bobbin"))); err == nil {
		s.fs, err = s.pool.FileSystem(s.root, s.who)
	}
	if err != nil {
		s.pool.Close()
		return nil, fmt.Errorf("staging folder: %w", err)
	}
	s.inPlace = folder == "" && s.root.Scheme == "file"
	s.appDir = s.root.Join(app.String())
	return s, nil
}

// remove deletes all that was staged for this application alone.
func (s *stage) remove(ctx context.Context) error {
	if !s.used {
		return nil
	}
	return s.fs.RemoveAll(ctx, s.appDir.Path)
}

// Names are those taken in a container's working folder.
type Names map[string]bool

// Claim splits SOURCE[#NAME], and takes the name under which it appears.
func (n Names) Claim(spec string) (source, name string, err error) {
	source, name, _ = strings.Cut(spec, "#")
	name = cmp.Or(name, path.Base(source))
	if !filepath.IsLocal(name) || name == "." || n[name] {
		return "", "", fmt.Errorf("%s cannot appear in the container as %q; give it another name with #NAME", source, name)
	}
	n[name] = true
	return source, name, nil
}

// IsURL reports whether a source is fetched from where it is, and is not a local path.
func IsURL(source string) bool { return strings.Contains(source, ":/") }

// resources stages the job's files and archives.
func (s *stage) resources(ctx context.Context, files, archives []string) ([]*pb.StringLocalResourceMap, error) {
	var out []*pb.StringLocalResourceMap
	taken := Names{}
	for i, spec := range slices.Concat(files, archives) {
		source, name, err := taken.Claim(spec)
		if err != nil {
			return nil, err
		}
		if s.shipped[source] == nil {
			resource, err := s.resource(ctx, source, s.appDir.Join(fmt.Sprint(len(s.shipped))))
			if err != nil {
				return nil, fmt.Errorf("ship %s: %w", source, err)
			}
			s.shipped[source] = resource
		}
		resource := proto.CloneOf(s.shipped[source])
		if i >= len(files) {
			resource.Type = pb.LocalResourceType_ARCHIVE.Enum()
		}
		out = append(out, &pb.StringLocalResourceMap{Key: &name, Value: resource})
	}
	return out, nil
}

// resource describes a URL, or a local path after copying it into dir. The copy
// keeps its name, whose suffix tells a node how to unpack it.
func (s *stage) resource(ctx context.Context, source string, dir hadoopfs.Location) (*pb.LocalResource, error) {
	if IsURL(source) {
		at, err := s.pool.Qualify(source)
		if err != nil {
			return nil, err
		}
		return s.describe(ctx, at)
	}
	local, err := filepath.Abs(source)
	if err != nil {
		return nil, err
	}
	at := hadoopfs.Location{Scheme: "file", Path: local}
	if !s.inPlace {
		at = dir.Join(filepath.Base(local))
		if err := s.upload(ctx, local, at.Path); err != nil {
			return nil, err
		}
	}
	return s.describe(ctx, at)
}

// binary stages the master's program. Each build is uploaded once and then left
// alone, so that the nodes also keep it in the user's cache.
func (s *stage) binary(ctx context.Context, local string) (*pb.LocalResource, error) {
	at, err := hadoopfs.Location{Scheme: "file", Path: local}, error(nil)
	if !s.inPlace {
		at, err = s.uploadOnce(ctx, local)
	}
	if err != nil {
		return nil, fmt.Errorf("stage the master in %s (choose another folder with --staging): %w", s.root, err)
	}
	resource, err := s.describe(ctx, at)
	if err != nil {
		return nil, err
	}
	resource.Visibility = pb.LocalResourceVisibility_PRIVATE.Enum()
	return resource, nil
}

func (s *stage) uploadOnce(ctx context.Context, local string) (hadoopfs.Location, error) {
	id, err := buildID(local)
	if err != nil {
		return hadoopfs.Location{}, err
	}
	dir := s.root.Join("build-" + id)
	at := dir.Join("bobbin")
	if _, err := s.fs.Stat(ctx, at.Path); !errors.Is(err, fs.ErrNotExist) {
		return at, err
	}
	draft := s.appDir.Join("build")
	if err := s.upload(ctx, local, draft.Join("bobbin").Path); err != nil {
		return at, err
	}
	// Renaming a folder fails if another job got there first. Renaming the file would
	// replace it, and fail that job: a node checks the time of what it fetches.
	if err := s.fs.Rename(ctx, draft.Path, dir.Path); err != nil {
		if _, missing := s.fs.Stat(ctx, at.Path); missing != nil {
			return at, err
		}
	}
	return at, nil
}

// buildID names a binary by its contents. The linker has hashed them already,
// which spares each job the reading of tens of megabytes.
func buildID(binary string) (string, error) {
	f, err := os.Open(binary)
	if err != nil {
		return "", err
	}
	defer f.Close()
	var contents io.Reader = f
	const noteHeader = 16 // a build may have left the note empty
	if program, err := elf.NewFile(f); err == nil {
		if note := program.Section(".note.go.buildid"); note != nil && note.Size > 4*noteHeader {
			contents = note.Open()
		}
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, contents); err != nil {
		return "", err
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:12]), nil
}

// upload copies a file, or a folder with all below it, for the user's eyes only.
func (s *stage) upload(ctx context.Context, local, remote string) error {
	info, err := os.Stat(local)
	if err != nil {
		return err
	}
	s.used = true
	if !info.IsDir() {
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file", local)
		}
		if err := s.fs.MkdirAll(ctx, path.Dir(remote), 0o700); err != nil {
			return err
		}
		return s.copy(ctx, local, remote)
	}
	entries, err := os.ReadDir(local)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if err := s.upload(ctx, filepath.Join(local, e.Name()), path.Join(remote, e.Name())); err != nil {
			return err
		}
	}
	return s.fs.MkdirAll(ctx, remote, 0o700)
}

func (s *stage) copy(ctx context.Context, local, remote string) error {
	from, err := os.Open(local)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := s.fs.Create(ctx, remote, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}

func (s *stage) describe(ctx context.Context, at hadoopfs.Location) (*pb.LocalResource, error) {
	system, err := s.pool.FileSystem(at, s.who)
	if err != nil {
		return nil, err
	}
	info, err := system.Stat(ctx, at.Path)
	if err != nil {
		return nil, err
	}
	return &pb.LocalResource{
		Resource: at.Proto(), Size: &info.Size, Timestamp: new(info.ModTime.UnixMilli()),
		Type: pb.LocalResourceType_FILE.Enum(), Visibility: pb.LocalResourceVisibility_APPLICATION.Enum(),
	}, nil
}
