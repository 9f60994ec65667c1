// Package journal keeps a daemon's records in one append-only file.
//
// A change has two levels of safety. Once Write returns, it survives the death
// of the process, at the cost of one system call. Once Flush returns, it
// survives a power cut too. A B-tree store offers only the second, since it is
// unsound between its flushes, and would put a disk's latency into every step.
package journal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	fileName = "journal"
	// The file is rewritten when it has doubled and grown by this much more.
	slack = 4 << 20
	// maxWrite keeps a frame's length within its field.
	maxWrite = 1 << 30
)

// A Change sets a record, or deletes it if Value is nil.
type Change struct {
	Key   string
	Value []byte
}

// A Journal is safe for concurrent use.
type Journal struct {
	dir *os.File // holds the lock

	flushing sync.Mutex // taken before mu; the file is not replaced without it

	mu        sync.Mutex
	file      *os.File
	header    header
	size      int64
	flushed   int64
	rewriteAt int64
	suspect   error // a flush has failed, so the kernel may have dropped any page since the last
}

// Open locks the journal in dir, making both if need be, and returns its
// records. Version is that of the caller's records; any other is refused.
func Open(dir string, version uint32) (*Journal, map[string][]byte, error) {
	if err := makeFolder(dir); err != nil {
		return nil, nil, err
	}
	lock, err := lockFolder(dir)
	if err != nil {
		return nil, nil, err
	}
	j := &Journal{dir: lock, header: header{version: version}}
	records, err := j.load()
	if err != nil {
		return nil, nil, errors.Join(err, j.release())
	}
	return j, records, nil
}

func (j *Journal) path() string { return filepath.Join(j.dir.Name(), fileName) }

func (j *Journal) load() (records map[string][]byte, err error) {
	j.file, err = os.OpenFile(j.path(), os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return map[string][]byte{}, j.replace(nil)
	}
	if err != nil {
		return nil, err
	}
	if records, j.size, err = j.read(); err != nil {
		return nil, unreadable(j.dir.Name(), err)
	}
	var live int64
	for key, value := range records {
		records[key] = slices.Clone(value) // so that no record holds on to the whole file
		live += int64(frameStart + len(key) + len(value))
	}
	j.rewriteAt = 2*live + slack
	// Frames behind a torn one must not come back to life once it is overwritten.
	if err := j.file.Truncate(j.size); err != nil {
		return nil, err
	}
	return records, j.Flush()
}

func (j *Journal) read() (records map[string][]byte, end int64, err error) {
	data, err := os.ReadFile(j.path())
	if err != nil {
		return nil, 0, err
	}
	h, err := parseHeader(data)
	if err != nil {
		return nil, 0, err
	}
	if h.version != j.header.version {
		return nil, 0, fmt.Errorf("it has version %d, and this release reads version %d", h.version, j.header.version)
	}
	j.header = h
	return h.replay(data)
}

// Write makes all of the changes or, if it fails, none.
func (j *Journal) Write(changes ...Change) error {
	if err := j.compactIfDue(); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	frame := j.header.appendFrame(nil, j.flushed, changes...)
	if len(frame) > maxWrite {
		return fmt.Errorf("write %s: %d bytes are too many for one write", j.path(), len(frame))
	}
	if _, err := j.file.WriteAt(frame, j.size); err != nil {
		_ = j.file.Truncate(j.size) // else the next frame overwrites the torn one
		return err
	}
	j.size += int64(len(frame))
	return nil
}

// Flush returns once all earlier writes are on disk. Concurrent callers share
// one wait for it. After an error, those writes may or may not last.
func (j *Journal) Flush() error {
	j.mu.Lock()
	file, wanted := j.file, j.size
	j.mu.Unlock()

	j.flushing.Lock()
	defer j.flushing.Unlock()
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.suspect != nil || j.file != file || j.flushed >= wanted {
		return j.suspect
	}
	size := j.size
	j.mu.Unlock()
	err := unix.Fdatasync(int(file.Fd()))
	j.mu.Lock()
	if err != nil {
		j.suspect = &fs.PathError{Op: "flush", Path: j.path(), Err: err}
	} else {
		j.flushed = size
	}
	return j.suspect
}

// Clear deletes every record, for good.
func (j *Journal) Clear() error {
	j.flushing.Lock()
	defer j.flushing.Unlock()
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.replace(nil)
}

// compactIfDue fails only where the present file cannot take another write.
func (j *Journal) compactIfDue() error {
	due := func() bool { return j.suspect != nil || j.size > j.rewriteAt }
	j.mu.Lock()
	wanted := due()
	j.mu.Unlock()
	if !wanted {
		return nil
	}
	j.flushing.Lock()
	defer j.flushing.Unlock()
	j.mu.Lock()
	defer j.mu.Unlock()
	if !due() {
		return nil
	}
	records, end, err := j.read()
	switch {
	case err != nil:
	case end < j.size: // going on would lose writes that a caller may still be flushing
		err = fmt.Errorf("%s has lost what was written after byte %d; restart the daemon", j.path(), end)
	default:
		err = j.replace(records)
	}
	if err != nil && j.suspect == nil {
		j.rewriteAt = j.size + slack // the disk may have room for appends, but not for a copy
		return nil
	}
	return err
}

// replace puts a new file with just these records in the old one's place.
func (j *Journal) replace(records map[string][]byte) error {
	h := header{version: j.header.version}
	_, _ = rand.Read(h.salt[:]) // it never fails
	data := make([]byte, headerSize)
	for _, key := range slices.Sorted(maps.Keys(records)) {
		data = h.appendFrame(data, 0, Change{key, records[key]})
	}
	h.created = int64(len(data))
	copy(data, h.encode())
	if err := writeAndRename(j.path(), data); err != nil {
		return err
	}
	file, err := os.OpenFile(j.path(), os.O_RDWR, 0)
	if err == nil {
		_ = j.file.Close() // nothing in it is needed
		j.file, j.header = file, h
		err = j.dir.Sync()
	}
	j.size, j.flushed, j.rewriteAt, j.suspect = h.created, h.created, 2*h.created+slack, err
	return err
}

func writeAndRename(path string, data []byte) error {
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// Close flushes and unlocks. Nothing may be called after it.
func (j *Journal) Close() error { return errors.Join(j.Flush(), j.release()) }

func (j *Journal) release() error {
	_ = j.file.Close() // there may be none
	return unlockFolder(j.dir)
}
