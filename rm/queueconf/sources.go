package queueconf

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
)

// remoteTimeout bounds one use of a file system other than the local one.
const remoteTimeout = time.Minute

// Sources are the files that a tree was read from, or that it would have been, had they existed.
type Sources struct {
	files []hadoopfs.Location
	// Version is what [Sources.Look] would have returned just before they were read.
	Version string
}

func isLocal(file hadoopfs.Location) bool { return file.Scheme == "file" }

func nameOf(file hadoopfs.Location) string {
	if isLocal(file) {
		return file.Path
	}
	return file.String()
}

// locate takes a name without a scheme for a local file, by default in the configuration folder.
func locate(cfg *conf.Config, name string) hadoopfs.Location {
	file := hadoopfs.ParseLocation(name)
	if file.Scheme == "" {
		file = hadoopfs.Location{Scheme: "file", Path: name}
	}
	if isLocal(file) && !filepath.IsAbs(file.Path) {
		file.Path = filepath.Join(cfg.Dir(), file.Path)
	}
	return file
}

// Remote reports whether any of the files is not on the local disk.
func (s *Sources) Remote() bool {
	return slices.ContainsFunc(s.files, func(file hadoopfs.Location) bool { return !isLocal(file) })
}

// Look returns a text that changes whenever one of the files does. Its error is about the outermost.
func (s *Sources) Look(ctx context.Context, pool *hadoopfs.Pool) (version string, err error) {
	ctx, cancel := context.WithTimeout(ctx, remoteTimeout)
	defer cancel()
	for i, file := range s.files {
		own, err := versionOf(ctx, pool, file)
		if err != nil && i == 0 {
			return "", err
		}
		version += own
	}
	return version, nil
}

// reloadWhenChanged has the Capacity scheduler's file watched.
func (t *Tree) reloadWhenChanged(cfg *conf.Config) {
	if cfg.QueuesAreStored() {
		t.noticef("%s: QueueConfigurationAutoRefreshPolicy is ignored, since the queues are not in a file", conf.SchedulerMonitors.Name())
		return
	}
	t.ReloadEvery = conf.QueueRefreshInterval.Get(cfg)
	t.Sources.add(context.Background(), nil, locate(cfg, t.File))
}

// add notes a file that is about to be read.
func (s *Sources) add(ctx context.Context, pool *hadoopfs.Pool, file hadoopfs.Location) {
	if !slices.Contains(s.files, file) {
		version, _ := versionOf(ctx, pool, file) // the read has the same error
		s.files, s.Version = append(s.files, file), s.Version+version
	}
}

func versionOf(ctx context.Context, pool *hadoopfs.Pool, file hadoopfs.Location) (string, error) {
	const absent = "none;"
	if isLocal(file) {
		info, err := os.Stat(file.Path)
		if err != nil {
			return absent, err
		}
		// A link may be swapped for one to a file of the same size and age.
		return fmt.Sprint(info.Size(), info.ModTime().UnixNano(), info.Sys().(*syscall.Stat_t).Ino, ";"), nil
	}
	files, err := pool.FileSystem(file, hadoopfs.Identity{})
	if err != nil {
		return absent, err
	}
	info, err := files.Stat(ctx, file.Path)
	if err != nil {
		return absent, err
	}
	return fmt.Sprint(info.Size, info.ModTime.UnixNano(), ";"), nil
}

// readUpTo returns at most so many bytes of a file.
func readUpTo(ctx context.Context, pool *hadoopfs.Pool, file hadoopfs.Location, most int) ([]byte, error) {
	files, err := pool.FileSystem(file, hadoopfs.Identity{})
	if err != nil {
		return nil, err
	}
	content, err := files.Open(ctx, file.Path)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, int64(most)))
}
