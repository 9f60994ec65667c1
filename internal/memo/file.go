package memo

import (
	"os"
	"sync"
)

// A File keeps what a file holds, and reads it again when it changes. It is safe for concurrent use.
type File[T any] struct {
	Path  string
	Parse func([]byte) (T, error)

	mu    sync.Mutex
	read  os.FileInfo
	value T
	err   error
}

// Get returns the last good content along with any error, so that a file may be replaced while it is in use.
func (f *File[T]) Get() (T, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	info, err := os.Stat(f.Path)
	if err != nil {
		return f.value, err
	}
	if f.read != nil && os.SameFile(info, f.read) && info.ModTime().Equal(f.read.ModTime()) && info.Size() == f.read.Size() {
		return f.value, f.err
	}
	data, err := os.ReadFile(f.Path)
	if err != nil {
		return f.value, err
	}
	value, err := f.Parse(data)
	if f.read, f.err = info, err; err == nil {
		f.value = value
	}
	return f.value, err
}
