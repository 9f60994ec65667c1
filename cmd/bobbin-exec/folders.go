package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// openCallersFolder is the only way to a path that the caller has named. It
// follows no link, since those in /proc lead to mounts that the caller could
// have made. All that follows goes by the descriptor.
func openCallersFolder(path string) (int, error) {
	const flags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	fd, err := unix.Open("/", flags, 0)
	for name := range strings.SplitSeq(path, "/") {
		if above := fd; err == nil && name != "" {
			fd, err = unix.Openat(above, name, flags, 0)
			_ = unix.Close(above)
		}
	}
	var stat unix.Stat_t
	if err != nil || unix.Fstat(fd, &stat) != nil || int(stat.Uid) != os.Getuid() {
		// One answer for all causes tells the caller nothing of paths that it cannot see.
		return -1, fmt.Errorf("%s must be a folder that belongs to the NodeManager's user", path)
	}
	return fd, nil
}

// makeTopFolder gives the user a folder inside one of the NodeManager's. What
// is made below it inherits the NodeManager's group, which may read it.
func makeTopFolder(path string, uid, gid int) error {
	above, name := filepath.Split(path)
	if !filepath.IsLocal(name) || name == "." {
		return errUsage
	}
	parent, err := openCallersFolder(above)
	if err != nil {
		return err
	}
	defer unix.Close(parent)
	// Mode 0 marks it as ours: the caller could rename another folder of root's to this name.
	if err := unix.Mkdirat(parent, name, 0); err != nil && !errors.Is(err, unix.EEXIST) {
		return err
	}
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	if isNew := stat.Uid == 0 && stat.Mode&0o777 == 0; !isNew && int(stat.Uid) != uid {
		return fmt.Errorf("it belongs to uid %d, not %d; delete it", stat.Uid, uid)
	}
	if err := unix.Fchown(fd, uid, gid); err != nil {
		return err
	}
	return unix.Fchmod(fd, unix.S_ISGID|0o750)
}
