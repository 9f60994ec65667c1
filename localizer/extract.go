package localizer

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/bobbin-yarn/bobbin/localizer/internal/unpack"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// copyBuffer is large enough that system calls are a small part of a copy.
const copyBuffer = 256 << 10

// extract unpacks an ARCHIVE or PATTERN resource into a folder that has the
// source's name. As in stock, that name's suffix decides the format, and a file
// with any other suffix is just copied.
func (r Resource) extract(ctx context.Context, root *os.Root, archive io.Reader) error {
	name := r.fileName()
	var unpacker func(context.Context, *os.Root, io.Reader) error
	switch lower := strings.ToLower(name); {
	case strings.HasSuffix(lower, ".jar") && r.Type == pb.LocalResourceType_PATTERN:
		unpacker = r.unzipMatching
	case strings.HasSuffix(lower, ".jar"), strings.HasSuffix(lower, ".zip"):
		unpacker = unzipAll
	case strings.HasSuffix(lower, ".tar.gz"), strings.HasSuffix(lower, ".tgz"):
		unpacker = unpack.TarGzip
	case strings.HasSuffix(lower, ".tar"):
		unpacker = unpack.Tar
	default:
		return saveFile(root, name, archive)
	}
	if err := root.Mkdir(name, 0o700); err != nil {
		return err
	}
	dest, err := root.OpenRoot(name)
	if err != nil {
		return err
	}
	defer dest.Close()
	if err := unpacker(ctx, dest, bufio.NewReaderSize(archive, copyBuffer)); err != nil {
		return fmt.Errorf("unpacking: %w", err)
	}
	return nil
}

// unzipMatching extracts part of a jar and keeps the jar beside it, which is
// where MapReduce's class path looks: job.jar/job.jar.
func (r Resource) unzipMatching(ctx context.Context, dest *os.Root, archive io.Reader) error {
	pattern, err := regexp.Compile(`^(?:` + r.Pattern + `)$`)
	if err != nil {
		return fmt.Errorf("the pattern %q: %w", r.Pattern, err)
	}
	jar, size, err := spool(dest, r.fileName(), archive)
	if err != nil {
		return err
	}
	err = unpack.Zip(ctx, dest, jar, size, func(entry string) bool {
		return !strings.HasSuffix(entry, "/") && entry != r.fileName() && pattern.MatchString(entry)
	})
	return errors.Join(err, jar.Close())
}

func unzipAll(ctx context.Context, dest *os.Root, archive io.Reader) error {
	const name = "archive"
	zip, size, err := spool(dest, name, archive) // a zip's directory is at its end
	if err != nil {
		return err
	}
	if err = dest.Remove(name); err == nil {
		err = unpack.Zip(ctx, dest, zip, size, func(string) bool { return true })
	}
	return errors.Join(err, zip.Close())
}

// spool copies content into a new file, and returns that file open.
func spool(root *os.Root, name string, content io.Reader) (*os.File, int64, error) {
	file, err := root.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, 0, err
	}
	// Hiding ReadFrom makes both sides use the large buffer.
	size, err := io.CopyBuffer(struct{ io.Writer }{file}, content, make([]byte, copyBuffer))
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, size, nil
}

func saveFile(root *os.Root, name string, content io.Reader) error {
	file, _, err := spool(root, name, content)
	if err != nil {
		return err
	}
	return file.Close()
}

// seal gives a fetched tree stock's modes, under which every file is read-only
// and executable, and adds up its size. It follows no link.
func seal(ctx context.Context, top string, public bool) (size int64, err error) {
	dirMode, fileMode := fs.FileMode(0o700), fs.FileMode(0o500)
	if public {
		dirMode, fileMode = 0o755, 0o555
	}
	err = filepath.WalkDir(top, func(name string, entry fs.DirEntry, err error) error {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if entry.IsDir() {
			return os.Chmod(name, dirMode)
		}
		info, err := entry.Info()
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		size += info.Size()
		return os.Chmod(name, fileMode)
	})
	return size, err
}
