package safeopen

import (
	"errors"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// stepwise is set where the kernel is older than 5.6.
var stepwise atomic.Bool

// openAtOnce has the kernel do the whole walk, in one call where there would be
// two for each folder. After an error, the walk by steps finds the cause.
func openAtOnce(dir int, below string, flags int) (int, error) {
	if stepwise.Load() {
		return -1, unix.ENOSYS
	}
	fd, err := unix.Openat2(dir, below, &unix.OpenHow{
		Flags:   uint64(flags | unix.O_RDONLY | unix.O_CLOEXEC),
		Resolve: unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_BENEATH,
	})
	if errors.Is(err, unix.ENOSYS) {
		stepwise.Store(true)
	}
	return fd, err
}
