package harness

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

const (
	reaperVariable = "BOBBIN_TEST_REAP" // makes a copy of this program the reaper of a folder
	ownerVariable  = "BOBBIN_TEST_DIR"  // names the folder whose end is also the process's
)

// startReaper makes the run's folder and a second process that clears it once this one has gone. No handler
// inside this process would survive a test's timeout or SIGKILL.
func startReaper(t T) string {
	dir, err := os.MkdirTemp("", "bobbin-test-")
	Check(t, err)
	Check(t, os.Chmod(dir, 0o755))
	dir, err = filepath.EvalSymlinks(dir)
	Check(t, err)
	self, err := os.Executable()
	Check(t, err)
	reaper := exec.Command(self)
	reaper.Env = append(os.Environ(), reaperVariable+"="+dir)
	reaper.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of Ctrl-C's reach
	lifeline, err := reaper.StdinPipe()
	Check(t, err)
	Check(t, reaper.Start())
	t.Cleanup(func() {
		Check(t, lifeline.Close())
		Check(t, reaper.Wait())
		if keepFiles() {
			t.Logf("files are kept in %s", dir)
		}
	})
	return dir
}

func reapIfAsked() {
	if dir := os.Getenv(reaperVariable); dir != "" {
		_, _ = io.Copy(io.Discard, os.Stdin) // any end of the pipe means the same
		reap(dir)
		os.Exit(0)
	}
}

func keepFiles() bool { return os.Getenv("BOBBIN_TEST_KEEP") != "" }

// reap kills what was started in dir and removes it.
func reap(dir string) {
	killAll(dir)
	if keepFiles() {
		return
	}
	// Localized folders are read-only.
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	if err := os.RemoveAll(dir); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
}

// killAll kills the commands started in dir, their descendants, and containers that log below it. It goes by
// the environment, since containers leave their parent's session and outlive it.
func killAll(dir string) {
	ours := func(p procfs.Proc) bool {
		return hasVariable(p, ownerVariable+"="+dir+"/") || hasVariable(p, "LOG_DIRS="+dir+"/")
	}
	for start := time.Now(); time.Since(start) < patience; time.Sleep(20 * time.Millisecond) {
		found := findProcesses(ours)
		if len(found) == 0 {
			return
		}
		for _, pid := range found {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have just ended
		}
	}
}

func findProcesses(match func(procfs.Proc) bool) []int {
	all, _ := procfs.AllProcs()
	var pids []int
	for _, p := range all {
		if match(p) {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

func hasVariable(p procfs.Proc, prefix string) bool {
	env, _ := p.Environ() // unreadable for other users' processes and those that have ended
	return slices.ContainsFunc(env, func(v string) bool { return strings.HasPrefix(v, prefix) })
}
