package labels

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// Hadoop keeps a mirror of the whole table, and a log of the edits since. We
// read both, and write each change as a new mirror: one rename makes it
// visible, and no file system needs to append.
const (
	mirror  = "nodelabel.mirror"
	editLog = "nodelabel.editlog"
	writing = mirror + ".writing"
	// Hadoop leaves these if it stops while it replaces the mirror.
	newMirror, oldMirror = mirror + ".new", mirror + ".old"

	maxFile = 256 << 20
)

// The codes of the edits.
const (
	addLabels = iota
	labelNodes
	removeLabels
)

// ErrDamaged is in the error for a file that is not what Hadoop writes.
var ErrDamaged = errors.New("damaged: restore it, or delete it and label the nodes again")

// Store is a folder of labels.
type Store struct {
	Files hadoopfs.FileSystem
	Dir   hadoopfs.Location
	// Central is false if nodes label themselves. What the files say of nodes is then passed over.
	Central bool

	unfolded *Table // what Load found, if that is more than the mirror
}

// Load reads the table, and changes no file.
func (s *Store) Load(ctx context.Context) (*Table, error) {
	t, source := NewTable(), ""
	for _, name := range []string{newMirror, mirror, oldMirror} {
		found, err := s.read(ctx, name, func(r *bytes.Reader) error { return s.readMirror(t, r) })
		if err != nil {
			return nil, err
		}
		if found {
			source = name
			break
		}
	}
	edited, err := s.read(ctx, editLog, func(r *bytes.Reader) error { return s.replay(t, r) })
	if s.unfolded = nil; edited || source == newMirror {
		s.unfolded = t.Clone()
	}
	return t, err
}

func (s *Store) path(name string) string { return s.Dir.Join(name).Path }

// read reports whether the file exists and has anything in it.
func (s *Store) read(ctx context.Context, name string, parse func(*bytes.Reader) error) (found bool, err error) {
	file, err := s.Files.Open(ctx, s.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer file.Close()
	if size := file.Info().Size; size > maxFile {
		return false, fmt.Errorf("%s has %d bytes, so it is %w", s.Dir.Join(name), size, ErrDamaged)
	}
	data, err := io.ReadAll(file)
	if err != nil || len(data) == 0 {
		return false, err
	}
	if err := parse(bytes.NewReader(data)); err != nil {
		return false, fmt.Errorf("%s (%w) is %w", s.Dir.Join(name), err, ErrDamaged)
	}
	return true, nil
}

// apply reads one message and makes its change. The end of the data is [io.ErrUnexpectedEOF].
func apply[M proto.Message](r *bytes.Reader, message M, change func(M) error) error {
	err := protodelim.UnmarshalOptions{MaxSize: int64(max(r.Len(), 1))}.UnmarshalFrom(r, message)
	if _, cut := errors.AsType[*protodelim.SizeTooLargeError](err); cut || errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	if err != nil {
		return err
	}
	return change(message)
}

func (s *Store) readMirror(t *Table, r *bytes.Reader) error {
	if err := apply(r, new(pb.AddToClusterNodeLabelsRequest), t.Add); err != nil || r.Len() == 0 || !s.Central {
		return err
	}
	return apply(r, new(pb.ReplaceLabelsOnNodeRequest), t.Replace)
}

// replay passes over a last edit that was cut short, and over edits that the
// table refuses: after a crash the mirror may already hold their outcome.
func (s *Store) replay(t *Table, r *bytes.Reader) error {
	for r.Len() > 0 {
		var code int32
		err := binary.Read(r, binary.BigEndian, &code)
		switch {
		case err != nil:
		case code == addLabels:
			err = apply(r, new(pb.AddToClusterNodeLabelsRequest), ifPossible(t.Add))
		case code == labelNodes && s.Central:
			err = apply(r, new(pb.ReplaceLabelsOnNodeRequest), ifPossible(t.Replace))
		case code == labelNodes:
			err = apply(r, new(pb.ReplaceLabelsOnNodeRequest), ifPossible(NewTable().Replace))
		case code == removeLabels:
			err = apply(r, new(pb.RemoveFromClusterNodeLabelsRequest), ifPossible(t.Remove))
		default:
			err = fmt.Errorf("no edit has the code %d", code)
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

func ifPossible[M any](change func(M) error) func(M) error {
	return func(message M) error {
		_ = change(message)
		return nil
	}
}

// Save replaces the stored table, which Load has read before.
func (s *Store) Save(ctx context.Context, t *Table) error {
	if s.unfolded != nil { // in a step of its own, or a crash could replay old edits over the new table
		if err := s.write(ctx, s.unfolded); err != nil {
			return err
		}
		if err := errors.Join(s.Files.RemoveAll(ctx, s.path(newMirror)), s.Files.RemoveAll(ctx, s.path(editLog))); err != nil {
			return err
		}
		s.unfolded = nil
	}
	return s.write(ctx, t)
}

func (s *Store) write(ctx context.Context, t *Table) error {
	var data bytes.Buffer
	for _, part := range []proto.Message{
		&pb.AddToClusterNodeLabelsRequest{NodeLabels: t.Labels()}, &pb.ReplaceLabelsOnNodeRequest{NodeToLabels: Entries(t.Nodes())},
	} {
		if _, err := protodelim.MarshalTo(&data, part); err != nil {
			return err
		}
	}
	if err := cmp.Or(s.Files.MkdirAll(ctx, s.Dir.Path, 0o755), s.Files.RemoveAll(ctx, s.path(writing))); err != nil {
		return err
	}
	file, err := s.Files.Create(ctx, s.path(writing), 0o644)
	if err != nil {
		return err
	}
	_, err = data.WriteTo(file)
	if err = cmp.Or(err, file.Close()); err != nil {
		return err
	}
	return s.Files.Rename(ctx, s.path(writing), s.path(mirror))
}
