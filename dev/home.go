package dev

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// A running cluster holds a lock on each of these, which ends with its process.
const (
	claimFile = "claimed.lock"
	readyFile = "ready.lock"
)

// DefaultDir returns where a cluster lives unless it is told otherwise, or ""
// if the user has no home.
func DefaultDir() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(cache, "bobbin", "dev")
}

// RunningConfDir returns the configuration folder of the cluster that runs in
// DefaultDir, or "" if none does.
func RunningConfDir() string {
	dir := DefaultDir()
	f, err := os.Open(filepath.Join(dir, readyFile))
	if err != nil {
		return ""
	}
	defer f.Close()
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_SH|syscall.LOCK_NB); dir == "" || !errors.Is(err, syscall.EWOULDBLOCK) {
		return ""
	}
	return confDir(dir)
}

func confDir(dir string) string { return filepath.Join(dir, "conf") }

// A home is a cluster's folder.
type home struct {
	dir   string
	locks []*os.File
}

// claim takes a folder for one cluster. It refuses one that holds anything
// else, since the cluster overwrites and deletes files there.
func claim(dir string) (*home, error) {
	if dir == "" {
		return nil, errors.New("neither HOME nor XDG_CACHE_HOME is set: name a folder with --dir")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := checkOurs(dir); err != nil {
		return nil, fmt.Errorf("%w: name a new folder with --dir", err)
	}
	h := &home{dir: dir}
	err = h.lock(claimFile, syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fmt.Errorf("a cluster already runs in %s: stop it, or name another folder with --dir", dir)
	}
	return h, errors.Join(err, os.Chmod(dir, 0o700))
}

func checkOurs(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to another user", dir)
	}
	entries, err := os.ReadDir(dir)
	if _, unclaimed := os.Lstat(filepath.Join(dir, claimFile)); len(entries) > 0 && unclaimed != nil {
		return fmt.Errorf("%s holds other files", dir)
	}
	return err
}

// announce lets RunningConfDir find the cluster.
func (h *home) announce() error { return h.lock(readyFile, 0) }

func (h *home) lock(name string, flags int) error {
	f, err := os.OpenFile(filepath.Join(h.dir, name), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|flags); err != nil {
		return errors.Join(fmt.Errorf("lock %s: %w", f.Name(), err), f.Close())
	}
	h.locks = append(h.locks, f)
	return nil
}

func (h *home) release() {
	for _, f := range h.locks {
		_ = f.Close() // nothing was written
	}
}
