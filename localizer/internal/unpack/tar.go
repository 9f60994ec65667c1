package unpack

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// Tar extracts a tar stream. Symbolic links are kept whatever they point at,
// since a packed Python environment links to the host's interpreter. Devices
// and FIFOs are left out.
func Tar(ctx context.Context, root *os.Root, archive io.Reader) error {
	dest := newFolder(ctx, root)
	return dest.untar(earning{archive, dest.allowance})
}

func (f *folder) untar(archive io.Reader) error {
	tr := tar.NewReader(archive)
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
		if err := f.add(entry.Name, func(name string) error { return f.tarEntry(name, entry, tr) }); err != nil {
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

// aheadBytes is how far inflating runs ahead of writing files.
const aheadBytes = 1 << 20

// TarGzip extracts a gzipped tar stream. Inflating costs about as much as
// writing the files, so the two run side by side.
func TarGzip(ctx context.Context, root *os.Root, archive io.Reader) error {
	dest := newFolder(ctx, root)
	zr, err := gzip.NewReader(earning{archive, dest.allowance})
	if err != nil {
		return err
	}
	pipe, inflated := io.Pipe()
	var inflating sync.WaitGroup
	inflating.Go(func() {
		_, err := io.CopyBuffer(inflated, filling{zr}, make([]byte, aheadBytes))
		inflated.CloseWithError(err)
	})
	defer inflating.Wait()
	defer pipe.Close()
	plain := bufio.NewReaderSize(pipe, aheadBytes)
	if err := dest.untar(plain); err != nil {
		return err
	}
	// The checksum follows the tar's end. Padding may follow the checksum.
	if _, err := io.Copy(contentWriter{dest, io.Discard}, plain); !errors.Is(err, gzip.ErrHeader) {
		return err
	}
	return nil
}

// filling reads until the buffer is full. Unlike io.ReadFull, it tells a
// stream's clean end from one that is cut short.
type filling struct{ r io.Reader }

func (f filling) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = f.r.Read(p[n:])
		n += more
	}
	return n, err
}
