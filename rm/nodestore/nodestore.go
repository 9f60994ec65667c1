// Package nodestore reads and writes the folders in which Hadoop keeps node
// labels and node attributes.
//
// Hadoop keeps a mirror of the whole table, and a log of the edits since. We
// read both, and write each change as a new mirror: one rename makes it
// visible, and no file system needs to append.
package nodestore

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
)

// The suffixes of a store's files.
const (
	mirror  = ".mirror"
	editLog = ".editlog"
	writing = mirror + ".writing"
	// Hadoop leaves these if it stops while it replaces the mirror.
	newMirror, oldMirror = mirror + ".new", mirror + ".old"

	maxFile = 256 << 20
)

// ErrDamaged is in the error for a file that is not what Hadoop writes.
var ErrDamaged = errors.New("damaged: restore it, or delete it and describe the nodes again")

// A Table is what a store holds.
type Table interface {
	// ReadMirror takes in the messages of a mirror.
	ReadMirror(r *bytes.Reader) error
	// Replay takes in one edit. It passes over one that the table refuses:
	// after a crash the mirror may already hold its outcome.
	Replay(code int32, r *bytes.Reader) error
	// Mirror returns messages that share nothing with the table.
	Mirror() []proto.Message
}

// Store is one table's files.
type Store struct {
	Files hadoopfs.FileSystem
	Dir   hadoopfs.Location
	Name  string // of the files, less their suffixes

	unfolded []proto.Message // what Load found, if that is more than the mirror
}

// Load reads into an empty table, and changes no file.
func (s *Store) Load(ctx context.Context, t Table) error {
	source := ""
	for _, suffix := range []string{newMirror, mirror, oldMirror} {
		found, err := s.read(ctx, suffix, t.ReadMirror)
		if err != nil {
			return err
		}
		if found {
			source = suffix
			break
		}
	}
	edited, err := s.read(ctx, editLog, func(r *bytes.Reader) error { return replay(t, r) })
	if s.unfolded = nil; edited || source == newMirror {
		s.unfolded = t.Mirror()
	}
	return err
}

func (s *Store) file(suffix string) hadoopfs.Location { return s.Dir.Join(s.Name + suffix) }

// read reports whether the file exists and has anything in it.
func (s *Store) read(ctx context.Context, suffix string, parse func(*bytes.Reader) error) (found bool, err error) {
	file, err := s.Files.Open(ctx, s.file(suffix).Path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer file.Close()
	if size := file.Info().Size; size > maxFile {
		return false, fmt.Errorf("%s has %d bytes, so it is %w", s.file(suffix), size, ErrDamaged)
	}
	data, err := io.ReadAll(file)
	if err != nil || len(data) == 0 {
		return false, err
	}
	if err := parse(bytes.NewReader(data)); err != nil {
		return false, fmt.Errorf("%s (%w) is %w", s.file(suffix), err, ErrDamaged)
	}
	return true, nil
}

// replay passes over a last edit that was cut short.
func replay(t Table, r *bytes.Reader) error {
	for r.Len() > 0 {
		var code int32
		err := binary.Read(r, binary.BigEndian, &code)
		if err == nil {
			err = t.Replay(code, r)
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			break
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Apply reads one message and makes its change. The end of the data is [io.ErrUnexpectedEOF].
func Apply[M proto.Message](r *bytes.Reader, message M, change func(M) error) error {
	err := protodelim.UnmarshalOptions{MaxSize: int64(max(r.Len(), 1))}.UnmarshalFrom(r, message)
	if _, cut := errors.AsType[*protodelim.SizeTooLargeError](err); cut || errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	if err != nil {
		return err
	}
	return change(message)
}

// ApplyIfPossible is Apply for a change that may be refused.
func ApplyIfPossible[M proto.Message](r *bytes.Reader, message M, change func(M) error) error {
	return Apply(r, message, func(message M) error {
		_ = change(message)
		return nil
	})
}

// Save replaces the stored table, which Load has read before.
func (s *Store) Save(ctx context.Context, t Table) error {
	if s.unfolded != nil { // in a step of its own, or a crash could replay old edits over the new table
		if err := s.write(ctx, s.unfolded); err != nil {
			return err
		}
		if err := errors.Join(s.Files.RemoveAll(ctx, s.file(newMirror).Path), s.Files.RemoveAll(ctx, s.file(editLog).Path)); err != nil {
			return err
		}
		s.unfolded = nil
	}
	return s.write(ctx, t.Mirror())
}

func (s *Store) write(ctx context.Context, messages []proto.Message) error {
	var data bytes.Buffer
	for _, message := range messages {
		if _, err := protodelim.MarshalTo(&data, message); err != nil {
			return err
		}
	}
	if err := s.Files.MkdirAll(ctx, s.Dir.Path, 0o755); err != nil {
		return err
	}
	return hadoopfs.ReplaceFile(ctx, s.Files, s.file(mirror).Path, s.file(writing).Path, data.Bytes(), 0o644)
}
