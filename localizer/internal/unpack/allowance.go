package unpack

import (
	"fmt"
	"io"
	"sync/atomic"
)

// An archive may unpack to mostGrowth times its size, or to freeBytes if that is more.
// Real ones grow under 20 times, and deflate can grow 1,000 times.
const (
	mostGrowth = 200
	freeBytes  = 1 << 30
	entryBytes = 4 << 10 // what a file, folder or link takes of a disk
)

var errTooLarge = fmt.Errorf("the archive unpacks to over %d GiB and over %d times its size", freeBytes>>30, mostGrowth)

// An allowance is what an archive may still write. A stream earns it as it is read.
type allowance struct {
	packed   atomic.Int64
	unpacked int64
}

func (a *allowance) spend(bytes int64) error {
	if bytes < 0 || bytes > max(freeBytes, mostGrowth*a.packed.Load())-a.unpacked {
		return errTooLarge
	}
	a.unpacked += bytes
	return nil
}

type earning struct {
	io.Reader
	*allowance
}

func (e earning) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	e.packed.Add(int64(n))
	return n, err
}
