package shuffle

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/bobbin-yarn/bobbin/internal/safeopen"
)

// A File is open until its cache and every fetch that shares it have released it.
type File struct {
	file    safeopen.File
	fd      int
	holders atomic.Int32
}

func newFile(file safeopen.File, err error) (*File, error) {
	if err != nil {
		return nil, err
	}
	f := &File{file: file, fd: int(file.Fd())}
	f.hold()
	return f, nil
}

func (*File) cost() int { return 1 }
func (f *File) hold()   { f.holders.Add(1) }

// Release ends the caller's use of the file.
func (f *File) Release() {
	if f.holders.Add(-1) == 0 {
		_ = f.file.Close() // it was only read
	}
}

// Size is the file's size when it was opened.
func (f *File) Size() int64 { return f.file.Size }

// Version differs, as a rule, between files that have had the same name.
func (f *File) Version() int64 { return f.file.ModifiedMs<<20 ^ f.file.Size }

// ReadAt is [io.ReaderAt].
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	defer leaveDisk(enterDisk())
	return f.file.ReadAt(p, offset)
}

// Large files are read one at a time, so that many fetches of a huge index cannot exhaust memory.
const largeRead = 1 << 20

var largeReads sync.Mutex

// ReadAll reads a file of at most limit bytes.
func (f *File) ReadAll(limit int64) ([]byte, error) {
	if f.Size() > limit {
		return nil, fmt.Errorf("%s is over the limit of %d bytes", f.file.Name(), limit)
	}
	if f.Size() > largeRead {
		largeReads.Lock()
		defer largeReads.Unlock()
	}
	content := make([]byte, f.Size())
	_, err := f.ReadAt(content, 0)
	return content, err
}

// diskCalls bounds the calls that may be waiting for a disk. Each takes a
// thread, and Go ends a process that has 10,000.
var diskCalls = make(chan struct{}, 256)

type diskTurn struct{}

func enterDisk() diskTurn {
	diskCalls <- struct{}{}
	return diskTurn{}
}

func leaveDisk(diskTurn) { <-diskCalls }
