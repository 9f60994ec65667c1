package tfile

import (
	"bufio"
	"fmt"
	"io"

	"github.com/klauspost/compress/zlib"
)

const bufferSize = 128 << 10

// Compression is an algorithm, by Hadoop's name for it.
type Compression string

// The algorithms that need no native library in Hadoop.
const (
	None Compression = "none"
	Zlib Compression = "gz" // despite the name, it has no gzip framing
)

// Region is where a block lies in its file.
type Region struct {
	Offset, Size int64
	rawSize      int64
}

// BlockWriter writes a file in which some stretches are compressed, each on its
// own. Errors stick: checking Flush is enough.
type BlockWriter struct {
	out         counter
	compression Compression
	zlib        *zlib.Writer
	block       *Region // the open one, if any
}

type counter struct {
	*bufio.Writer
	offset int64
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.offset += int64(n)
	return n, err
}

// NewBlockWriter continues a file that is offset bytes long.
func NewBlockWriter(w io.Writer, offset int64, compression Compression) *BlockWriter {
	return &BlockWriter{out: counter{bufio.NewWriterSize(w, bufferSize), offset}, compression: compression}
}

// Offset is the file's length so far.
func (w *BlockWriter) Offset() int64 { return w.out.offset }

// Begin opens a block.
func (w *BlockWriter) Begin() {
	w.block = &Region{Offset: w.out.offset}
	if w.compression == Zlib {
		if w.zlib == nil {
			w.zlib = zlib.NewWriter(nil)
		}
		w.zlib.Reset(&w.out)
	}
}

// Write compresses p if a block is open.
func (w *BlockWriter) Write(p []byte) (int, error) {
	if w.block != nil {
		w.block.rawSize += int64(len(p))
		if w.compression == Zlib {
			return w.zlib.Write(p)
		}
	}
	return w.out.Write(p)
}

// Put is Write for a caller that leaves errors to Flush.
func (w *BlockWriter) Put(p []byte) { _, _ = w.Write(p) }

// End closes the open block.
func (w *BlockWriter) End() Region {
	if w.compression == Zlib {
		_ = w.zlib.Close() // its only errors are those of out, which stick
	}
	r := *w.block
	r.Size, w.block = w.out.offset-r.Offset, nil
	return r
}

// Flush reports the first error of any write.
func (w *BlockWriter) Flush() error { return w.out.Flush() }

// BlockReader reads a file's blocks one at a time, in constant memory.
type BlockReader struct {
	file       io.ReadSeeker
	raw, plain *bufio.Reader
	zlib       io.ReadCloser
}

// NewBlockReader reads from file.
func NewBlockReader(file io.ReadSeeker) *BlockReader {
	return &BlockReader{file: file, raw: bufio.NewReaderSize(nil, bufferSize), plain: bufio.NewReaderSize(nil, bufferSize)}
}

// Open returns a block's content, which is valid until the next Open.
func (r *BlockReader) Open(region Region, compression Compression) (_ *bufio.Reader, err error) {
	if _, err := r.file.Seek(region.Offset, io.SeekStart); err != nil {
		return nil, err
	}
	r.raw.Reset(io.LimitReader(r.file, region.Size))
	switch {
	case compression == None || region.Size == 0:
		return r.raw, nil
	case compression != Zlib:
		return nil, fmt.Errorf("%q compression is not supported", compression)
	case r.zlib == nil:
		r.zlib, err = zlib.NewReader(r.raw)
	default:
		err = r.zlib.(zlib.Resetter).Reset(r.raw, nil)
	}
	r.plain.Reset(r.zlib)
	return r.plain, err
}

// ReadAll returns the bytes of an uncompressed region, whose size the caller
// has bounded.
func (r *BlockReader) ReadAll(region Region) ([]byte, error) {
	if region.Offset < 0 {
		return nil, errCorrupt
	}
	in, err := r.Open(region, None)
	if err != nil {
		return nil, err
	}
	b := make([]byte, region.Size)
	_, err = io.ReadFull(in, b)
	return b, err
}
