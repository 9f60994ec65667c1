package hadoopfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

var errChanged = errors.New("the file changed while it was being read")

// hdfsReader resumes a broken read. The library asks where blocks are only
// once, so resuming means opening the file again.
type hdfsReader struct {
	fs   *hdfsFS
	ctx  context.Context
	name string

	first  fs.FileInfo // as first opened
	offset int64
	op     *operation // nil after a failure or Close
	file   *hdfs.FileReader
}

func (r *hdfsReader) Info() FileInfo { return infoOf(r.first) }

func (r *hdfsReader) open() error {
	op, err := r.fs.begin(r.ctx)
	if err != nil {
		return err
	}
	if r.file, err = r.openWith(op); err != nil {
		op.end()
		return err
	}
	r.op = op
	return nil
}

func (r *hdfsReader) openWith(op *operation) (*hdfs.FileReader, error) {
	fi, err := op.statPlain(r.name)
	if err != nil {
		return nil, err
	}
	if fi.IsDir() {
		return nil, errNotRegular
	}
	file, err := op.Open(r.name)
	if err != nil {
		return nil, err
	}
	if r.first == nil {
		r.first = file.Stat()
	} else if fileID(file.Stat()) != fileID(r.first) || !file.Stat().ModTime().Equal(r.first.ModTime()) {
		return nil, errChanged
	}
	return file, nil
}

func fileID(fi fs.FileInfo) uint64 { return fi.Sys().(*hdfs.FileStatus).GetFileId() }

func (r *hdfsReader) Read(p []byte) (int, error) {
	if r.offset >= r.first.Size() {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), r.first.Size()-r.offset)]
	retry := r.fs.pool.hdfs.readRetry
	for failures := 0; ; failures++ {
		if r.op == nil {
			if err := r.open(); err != nil {
				return 0, r.fs.describe(r.ctx, "read", r.name, err)
			}
		}
		n, err := r.readOnce(p)
		if n > 0 || err == nil {
			return n, nil
		}
		if exceptionName(err) != "" || failures >= retry.retries || retry.wait(r.ctx, failures) != nil {
			return 0, r.fs.describe(r.ctx, "read", r.name, err)
		}
	}
}

func (r *hdfsReader) readOnce(p []byte) (n int, err error) {
	if _, err = r.file.Seek(r.offset, io.SeekStart); err == nil {
		n, err = r.file.Read(p)
		r.offset += int64(n)
	}
	if errors.Is(err, io.EOF) { // Read never asks beyond the file's size
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		_ = r.Close()
	}
	return n, err
}

func (r *hdfsReader) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += r.offset
	case io.SeekEnd:
		offset += r.first.Size()
	}
	if offset < 0 {
		return r.offset, r.fs.describe(r.ctx, "seek in", r.name, fmt.Errorf("negative offset %d", offset))
	}
	r.offset = offset
	return offset, nil
}

func (r *hdfsReader) Close() error {
	if r.op != nil {
		r.op.end()
		r.op = nil
	}
	return nil
}

// completion paces the wait for DataNodes to report a file's last block, which
// as a rule takes a few milliseconds.
var completion = backoff{retries: 20, base: 5 * time.Millisecond, max: 5 * time.Second}

type hdfsWriter struct {
	fs   *hdfsFS
	ctx  context.Context
	name string
	op   *operation // nil once closed
	file *hdfs.FileWriter
}

func (h *hdfsFS) write(ctx context.Context, verb, name string, open func(*operation) (*hdfs.FileWriter, error)) (io.WriteCloser, error) {
	op, err := h.begin(ctx)
	if err != nil {
		return nil, h.describe(ctx, verb, name, err)
	}
	file, err := open(op)
	if err != nil {
		op.end()
		return nil, h.describe(ctx, verb, name, err)
	}
	return &hdfsWriter{fs: h, ctx: ctx, name: name, op: op, file: file}, nil
}

func (w *hdfsWriter) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil // the library would allocate a block and leave it empty
	}
	n, err := w.file.Write(p)
	return n, w.fs.describe(w.ctx, "write", w.name, err)
}

func (w *hdfsWriter) Close() error {
	if w.op == nil {
		return w.fs.describe(w.ctx, "close", w.name, fs.ErrClosed)
	}
	err := w.file.Close()
	for n := 0; hdfs.IsErrReplicating(err) && n < completion.retries && completion.wait(w.ctx, n) == nil; n++ {
		err = w.file.Close()
	}
	w.op.end()
	w.op = nil
	return w.fs.describe(w.ctx, "close", w.name, err)
}
