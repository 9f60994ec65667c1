package unpack

import (
	"archive/zip"
	"context"
	"io"
	"os"
	"strings"

	"github.com/klauspost/compress/flate"
)

// Zip extracts the entries of a zip or jar file whose names want accepts. As in
// Hadoop, an entry that stands for a symbolic link becomes a plain file, and an
// empty file counts as an empty archive.
func Zip(ctx context.Context, root *os.Root, archive io.ReaderAt, size int64, want func(name string) bool) error {
	if size == 0 {
		return nil
	}
	zr, err := zip.NewReader(archive, size)
	if err != nil {
		return err
	}
	inflater := flate.NewReader(nil)
	zr.RegisterDecompressor(zip.Deflate, func(r io.Reader) io.ReadCloser {
		_ = inflater.(flate.Resetter).Reset(r, nil) // fails only with a dictionary
		return inflater
	})
	dest := newFolder(ctx, root)
	dest.allowance.packed.Store(size)
	var declared allowance // the reader holds each entry to its declared size, so a refusal need write nothing
	declared.packed.Store(size)
	for _, entry := range zr.File {
		if want(entry.Name) && declared.spend(int64(entry.UncompressedSize64)) != nil {
			return errTooLarge
		}
	}
	for _, entry := range zr.File {
		if !want(entry.Name) {
			continue
		}
		if err := dest.add(entry.Name, func(name string) error { return dest.zipEntry(name, entry) }); err != nil {
			return err
		}
	}
	return nil
}

func (f *folder) zipEntry(name string, entry *zip.File) error {
	if strings.HasSuffix(entry.Name, "/") {
		return f.mkdir(name)
	}
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	return f.writeFile(name, content, entry.Modified)
}
