package localizer

import (
	"context"
	"fmt"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
)

// publicDisk is the local disk as anyone may read it. The NodeManager can enter
// folders that others cannot, so a link is judged by where it leads.
type publicDisk struct{ Files }

func (d publicDisk) List(ctx context.Context, name string) ([]hadoopfs.FileInfo, error) {
	return pinned(ctx, d.Files, name, d.Files.List)
}

func (d publicDisk) Open(ctx context.Context, name string) (hadoopfs.File, error) {
	return pinned(ctx, d.Files, name, d.Files.Open)
}

// pinned checks a file's real place and then uses that very file, whatever
// becomes of its name meanwhile.
func pinned[T any](ctx context.Context, files Files, name string, use func(context.Context, string) (T, error)) (none T, _ error) {
	pin, err := os.OpenFile(name, unix.O_PATH, 0)
	if err != nil {
		return none, err
	}
	defer pin.Close()
	handle := fmt.Sprint("/proc/self/fd/", pin.Fd())
	place, err := os.Readlink(handle)
	if err != nil || !path.IsAbs(place) {
		return none, fmt.Errorf("%w: %s is not a file on a disk", errNotPublic, name)
	}
	if err := checkReachable(ctx, files, place); err != nil {
		return none, err
	}
	return use(ctx, handle)
}
