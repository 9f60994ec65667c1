package hadoopfs

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// remoteFile reads a file through streams that may break, and resumes where it stopped.
type remoteFile struct {
	ctx   context.Context
	at    Location
	info  FileInfo // a negative size is unknown
	retry backoff
	// open starts a stream at an offset. It is told whether the last one failed, and its own
	// failure is final unless transient. A stream may end before the file does.
	open func(offset int64, failed bool) (io.ReadCloser, error)

	offset int64
	stream io.ReadCloser // nil until a Read needs it
	served bool          // stream has given some bytes
	failed bool
}

func (f *remoteFile) Info() FileInfo { return f.info }

func (f *remoteFile) Read(p []byte) (int, error) {
	if size := f.info.Size; size >= 0 {
		if f.offset >= size {
			return 0, io.EOF
		}
		p = p[:min(int64(len(p)), size-f.offset)]
	}
	for failures := 0; ; {
		n, err := f.readOnce(p)
		switch {
		case n > 0 || len(p) == 0:
			return n, nil
		case err == nil:
			continue
		case err == io.EOF: //nolint:errorlint // a wrapped one is a broken connection
			return 0, io.EOF
		case !isTransient(err) || failures >= f.retry.retries || f.retry.wait(f.ctx, failures) != nil:
			return 0, f.at.describe(f.ctx, "read", f.at.Path, err)
		}
		failures++
	}
}

// readOnce gives neither bytes nor an error at the end of a stream that another must follow.
func (f *remoteFile) readOnce(p []byte) (int, error) {
	if f.stream == nil {
		stream, err := f.open(f.offset, f.failed)
		if f.failed = err != nil; f.failed {
			return 0, fmt.Errorf("%w", err)
		}
		f.stream, f.served = stream, false
	}
	n, err := f.stream.Read(p)
	f.offset, f.served = f.offset+int64(n), f.served || n > 0
	if err == nil {
		return n, nil
	}
	_ = f.Close()
	switch ended := err == io.EOF; {
	case ended && f.info.Size < 0:
		f.info.Size = f.offset
		return n, io.EOF
	case ended && f.served:
		return n, nil
	case ended:
		err = io.ErrUnexpectedEOF
	}
	f.failed = true
	return n, transient{err}
}

func (f *remoteFile) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += f.offset
	case io.SeekEnd:
		if f.info.Size < 0 {
			return f.offset, f.at.describe(f.ctx, "seek in", f.at.Path, errors.New("its size is unknown"))
		}
		offset += f.info.Size
	}
	if offset < 0 {
		return f.offset, f.at.describe(f.ctx, "seek in", f.at.Path, fmt.Errorf("negative offset %d", offset))
	}
	if offset != f.offset {
		_ = f.Close()
	}
	f.offset = offset
	return offset, nil
}

func (f *remoteFile) Close() error {
	if f.stream != nil {
		_ = f.stream.Close() // nothing that was read depends on it
		f.stream = nil
	}
	return nil
}
