package logview

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/bobbin-yarn/bobbin/internal/logformat"
)

// A File is one of a container's logs.
type File struct {
	Name string
	Size int64
}

// A Source is a place where a container's logs may be.
type Source interface {
	// List returns no files and no error if the logs are not there.
	List(ctx context.Context) ([]File, error)
	// Copy writes a file from an offset until it ends or w refuses.
	Copy(ctx context.Context, w io.Writer, f File, offset int64) error
}

// Aggregated is the source of logs that have been uploaded. It visits the
// pieces of one container's logs, and those of one name make one file.
type Aggregated func(ctx context.Context, visit func(logformat.Log) error) error

// List is as in [Source].
func (a Aggregated) List(ctx context.Context) (files []File, _ error) {
	places := map[string]int{}
	err := a(ctx, func(piece logformat.Log) error {
		if _, seen := places[piece.Name]; !seen {
			places[piece.Name], files = len(files), append(files, File{Name: piece.Name})
		}
		files[places[piece.Name]].Size += piece.Size
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return files, err
}

// Copy is as in [Source].
func (a Aggregated) Copy(ctx context.Context, w io.Writer, f File, offset int64) error {
	return a(ctx, func(piece logformat.Log) error {
		if piece.Name != f.Name {
			return nil
		}
		skip := min(offset, piece.Size)
		if offset -= skip; skip == piece.Size {
			return nil
		}
		if _, err := io.CopyN(io.Discard, piece.Content, skip); err != nil {
			return err
		}
		_, err := io.Copy(w, piece.Content)
		return err
	})
}

// errEnough is how a writer stops a source.
var errEnough = errors.New("no more is wanted")

// limitedWriter takes so many bytes.
type limitedWriter struct {
	w    io.Writer
	left int64
}

func (l *limitedWriter) Write(p []byte) (int, error) {
	n, err := l.w.Write(p[:min(int64(len(p)), l.left)])
	if l.left -= int64(n); err == nil && l.left == 0 {
		err = errEnough
	}
	return n, err
}

// A log is a file with the source that has it.
type log struct {
	File
	source     Source
	aggregated bool
	twin       bool // the node has a file of the same name, which goes on where this one ends
}

// copy writes the bytes from start to end.
func (l log) copy(ctx context.Context, w io.Writer, start, end int64) error {
	if start >= end {
		return nil
	}
	err := l.source.Copy(ctx, &limitedWriter{w, end - start}, l.File, start)
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}
