package nm

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/nm/launch"
)

// trashMark is in the name of a folder set aside for deletion. Stock uses the
// same, so either NodeManager finishes what the other began.
const trashMark = "_DEL_"

var topFolders = map[string]fs.FileMode{publicCache: 0o755, userCache: 0o755, privateDir: 0o700}

// lock claims the local directories until unlock is called, as it must be even
// after an error. A second NodeManager on them would end this one's
// containers. A directory that cannot be made is left to the disk checks.
func (f *folders) lock() (unlock func(), err error) {
	var dirs []*os.File
	for _, root := range f.localRoots {
		_ = os.MkdirAll(root, 0o755)
		dir, openErr := os.Open(root)
		if openErr != nil {
			continue
		}
		dirs = append(dirs, dir)
		if errors.Is(syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
			err = fmt.Errorf("another NodeManager is using %s: give each its own %s", root, conf.NMLocalDirs.Name())
		}
	}
	return func() {
		for _, dir := range dirs {
			_ = syscall.Flock(int(dir.Fd()), syscall.LOCK_UN) // a child between fork and exec shares the descriptor
			_ = dir.Close()
		}
	}, err
}

// takeOver makes the local directories empty and ours. It deletes nothing
// while a container of an earlier NodeManager could still be using it.
func (f *folders) takeOver(grace time.Duration) error {
	if err := f.refuseStockContainers(); err != nil {
		return err
	}
	if err := f.endOwnContainers(grace); err != nil {
		return err
	}
	suffix := trashMark + strconv.FormatInt(time.Now().UnixNano(), 10)
	for _, root := range f.localRoots {
		for name, mode := range topFolders {
			if err := renew(filepath.Join(root, name), suffix, mode); err != nil {
				f.log.Warn("could not prepare a local directory", "error", err)
			}
		}
	}
	return nil
}

// renew sets a folder aside, which is instant however much it holds, and makes an empty one.
func renew(dir, suffix string, mode fs.FileMode) error {
	if err := os.Rename(dir, dir+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Mkdir(dir, mode); err != nil {
		return err
	}
	return os.Chmod(dir, mode)
}

func (f *folders) emptyTrash() {
	for name := range topFolders {
		for _, path := range f.glob(name + trashMark + "*") {
			f.remove("", path)
		}
	}
}

func (f *folders) glob(pattern string) []string {
	var paths []string
	for _, root := range f.localRoots {
		matches, _ := fs.Glob(os.DirFS(root), pattern) // our patterns are well formed
		for _, match := range matches {
			paths = append(paths, filepath.Join(root, match))
		}
	}
	return paths
}

func (f *folders) refuseStockContainers() error {
	var live []string
	for _, dir := range under(f.localRoots, privateDir) {
		if _, err := os.ReadDir(dir); errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("cannot look for an earlier NodeManager's containers; run as the user that owns the folder: %w", err)
		}
	}
	for _, pidFile := range f.glob(privateDir + "/*/*/container_*.pid") {
		if pid, running := launch.StockProcess(pidFile); running {
			live = append(live, fmt.Sprintf("%s (pid %d)", strings.TrimSuffix(filepath.Base(pidFile), ".pid"), pid))
		}
	}
	if len(live) == 0 {
		return nil
	}
	return fmt.Errorf("containers of a stock NodeManager still run here: %s. Drain the node first: with the stock NodeManager running, "+
		"add the host to the exclude file and run `yarn rmadmin -refreshNodes -g`; once it has stopped, take the host out again. "+
		"Or end those processes", strings.Join(live, ", "))
}

func (f *folders) endOwnContainers(grace time.Duration) error {
	var group errgroup.Group
	for _, record := range f.glob(privateDir + "/*/*/" + recordFile) {
		group.Go(func() error {
			name := filepath.Base(filepath.Dir(record))
			wasRunning, err := launch.EndRecorded(f.executor, record, grace)
			if err != nil {
				return fmt.Errorf("end %s of an earlier NodeManager: %w", name, err)
			}
			if wasRunning {
				f.log.Info("ended a container of an earlier NodeManager", "container", name)
			}
			return nil
		})
	}
	return group.Wait()
}
