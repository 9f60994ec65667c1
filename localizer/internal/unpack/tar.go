package unpack

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
)

// Tar extracts a tar stream. Symbolic links are kept whatever they point at,
// since a packed Python environment links to the host's interpreter. Devices
// and FIFOs are left out.
func Tar(ctx context.Context, root *os.Root, archive io.Reader) error {
	dest, tr := newFolder(ctx, root), tar.NewReader(archive)
	for {
		entry, err := tr.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if entry.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		if err := dest.add(entry.Name, func(name string) error { return dest.tarEntry(name, entry, tr) }); err != nil {
			return err
		}
	}
}

func (f *folder) tarEntry(name string, entry *tar.Header, content io.Reader) error {
	switch entry.Typeflag {
	case tar.TypeDir:
		return f.mkdir(name)
	case tar.TypeSymlink:
		return f.root.Symlink(entry.Linkname, name)
	case tar.TypeLink:
		target, err := localName(entry.Linkname)
		if err != nil || target == name { // tar links a file that it was given twice to itself
			return err
		}
		return f.root.Link(target, name)
	case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
		return f.writeFile(name, content, entry.ModTime)
	default:
		return nil
	}
}

// TarGzip extracts a gzipped tar stream.
func TarGzip(ctx context.Context, root *os.Root, archive io.Reader) error {
	zr, err := gzip.NewReader(archive)
	if err != nil {
		return err
	}
	if err := Tar(ctx, root, zr); err != nil {
		return err
	}
	// The checksum follows the tar's end. Padding may follow the checksum.
	if _, err := io.Copy(interruptible{ctx, io.Discard}, zr); !errors.Is(err, gzip.ErrHeader) {
		return err
	}
	return nil
}
