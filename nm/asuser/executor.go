// Package asuser runs containers, and touches their files, as the job's Unix
// user, while the NodeManager stays unprivileged.
//
// The setuid program bobbin-exec starts each container's shell and sends
// signals. All work on files goes to a worker: this program again, which
// bobbin-exec starts as the user and which serves that user's containers for a
// minute. The user can tamper with a worker, so nothing it says is trusted
// beyond that user's own affairs.
package asuser

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/nm/launch"
)

// How long an answer may take. A deletion can have millions of files to go through.
const (
	patience       = time.Minute
	deletePatience = time.Hour
)

// An Executor is the launch.Executor that acts as the job's user.
type Executor struct {
	helper    helper
	program   *os.File       // this one, open so that an upgrade on disk does not change the workers
	everyone  string         // the Unix user of all jobs, if there is just one
	validName *regexp.Regexp // nil under Kerberos
	deniesGPU bool
	log       *slog.Logger

	mu      sync.Mutex
	workers map[string]*worker // by Unix user
	warned  map[string]bool
}

// New checks that bobbin-exec and its policy are in order.
func New(cfg *conf.Config, kerberos bool, log *slog.Logger) (*Executor, error) {
	e := &Executor{log: log, workers: map[string]*worker{}, warned: map[string]bool{}}
	if !kerberos {
		e.validName = regexp.MustCompile(`^(?:` + conf.NMUserPattern.Get(cfg) + `)$`)
		if conf.NMLimitUsers.Get(cfg) {
			e.everyone = conf.NMLocalUser.Get(cfg)
		} else {
			log.Warn("without Kerberos and with " + conf.NMLimitUsers.Name() + " off, anyone can run containers as any allowed user")
		}
	}
	var err error
	if e.helper, err = findHelper(cfg); err != nil {
		return nil, err
	}
	var group string
	if group, e.deniesGPU, err = e.helper.check(); err != nil {
		return nil, err
	}
	if want := conf.NMExecutorGroup.Get(cfg); want != "" && want != group {
		log.Warn(fmt.Sprintf("ignoring %s: bobbin-exec's policy names the group %s", conf.NMExecutorGroup.Name(), group))
	}
	if e.program, err = os.Open("/proc/self/exe"); err != nil {
		return nil, err
	}
	if info, err := e.program.Stat(); err != nil || info.Mode()&0o001 == 0 {
		e.Close()
		return nil, errors.New("jobs' users must be able to run the bobbin program: give it mode 755")
	}
	return e, nil
}

// DeniesGPUs reports whether the policy lets containers be denied GPUs.
func (e *Executor) DeniesGPUs() bool { return e.deniesGPU }

// Close lets the workers go once they have finished what they are doing.
func (e *Executor) Close() {
	e.dismissAll()
	_ = e.program.Close()
}

// unixUser returns whom a job's user runs as.
func (e *Executor) unixUser(user string) (string, error) {
	switch {
	case e.validName != nil && !e.validName.MatchString(user):
		return "", fmt.Errorf("Invalid user name '%s', it must match %s", user, conf.NMUserPattern.Name())
	case e.everyone != "":
		return e.everyone, nil
	}
	return user, nil
}

// ask has the user's worker carry out an order that needs no more than that.
func (e *Executor) ask(user string, limit time.Duration, o order) (outcome, error) {
	name, err := e.unixUser(user)
	if err != nil {
		return outcome{}, err
	}
	return e.askUnixUser(name, limit, o)
}

func (e *Executor) askUnixUser(name string, limit time.Duration, o order) (outcome, error) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return e.call(ctx, name, o, nil)
}

// Owner implements launch.Executor.
func (e *Executor) Owner(user string) (int, error) {
	name, err := e.unixUser(user)
	if err != nil {
		return 0, err
	}
	w, err := e.workerOf(name)
	if err != nil {
		return 0, err
	}
	return w.uid, nil
}

// Launch implements launch.Executor.
func (e *Executor) Launch(spec *launch.Spec) (*launch.Process, error) {
	var tops []string
	for _, dir := range spec.LocalDirs {
		tops = append(tops, filepath.Join(dir, "../../.."))
	}
	for _, dir := range spec.LogDirs {
		tops = append(tops, filepath.Dir(dir))
	}
	args, _, err := e.runArgs(spec.User, tops)
	if err != nil {
		return nil, err
	}
	for _, dir := range spec.Cgroups {
		args = append(args, "-cgroup", dir)
	}
	for _, minor := range spec.DeniedGPUs {
		args = append(args, "-deny-gpu", strconv.Itoa(minor))
	}
	args = append(args, "-nice", strconv.Itoa(spec.Niceness), "--")
	sent := *spec
	sent.Script.Environ = nil // as under stock's LinuxContainerExecutor, only the script sets variables
	return launch.Start(e, spec, launch.Steps{
		OtherUser: true,
		Begin: func(shell *exec.Cmd) error {
			shell.Args = slices.Concat(args, []string{shell.Path}, shell.Args)
			if _, err := e.helper.start(shell, nil); err != nil {
				return err
			}
			_, err := e.ask(spec.User, patience, order{Prepare: &sent})
			return err
		},
		Debug: func() { _, _ = e.ask(spec.User, patience, order{Debug: &sent}) }, // a courtesy
	})
}

// runArgs begins a command of bobbin-exec's that makes those of the user's top
// folders that are missing, and reports whether any is.
func (e *Executor) runArgs(user string, tops []string) (args []string, missing bool, _ error) {
	uid, err := e.Owner(user)
	if err != nil {
		return nil, false, err
	}
	name, _ := e.unixUser(user) // Owner has passed it
	args = []string{"run", name}
	for _, top := range tops {
		if info, err := os.Lstat(top); err == nil && ownerOf(info) == uid && info.Mode()&fs.ModeSetgid != 0 {
			continue
		}
		if err := hadoopfs.MkdirAllExact(filepath.Dir(top), 0o755); err != nil {
			return nil, false, err
		}
		parent, err := filepath.EvalSymlinks(filepath.Dir(top)) // bobbin-exec follows no link
		if err != nil {
			return nil, false, err
		}
		args, missing = append(args, "-folder", filepath.Join(parent, filepath.Base(top))), true
	}
	return args, missing, nil
}

func ownerOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

// Link implements launch.Executor.
func (e *Executor) Link(user, workDir string, links map[string]string) error {
	_, err := e.ask(user, patience, order{Link: &linkOrder{workDir, links}})
	return err
}

// Signal implements launch.Executor.
func (e *Executor) Signal(user string, sig syscall.Signal, pids ...int) error {
	name, err := e.unixUser(user)
	if err != nil {
		return err
	}
	return e.helper.signal(name, sig, pids...)
}

// Marked implements launch.Executor.
func (e *Executor) Marked(user string, pid int, entry string) bool {
	uid, err := e.Owner(user)
	if info, statErr := os.Stat(fmt.Sprint("/proc/", pid)); err != nil || statErr != nil || ownerOf(info) != uid {
		return false
	}
	out, _ := e.ask(user, patience, order{Marked: &markOrder{pid, entry}})
	return out.Yes
}

// DeleteIdle implements launch.Executor.
func (e *Executor) DeleteIdle(user, path string, size int64) bool {
	out, _ := e.ask(user, patience, order{DeleteIdle: &idleOrder{path, size}})
	return out.Yes
}

// Delete implements launch.Executor.
func (e *Executor) Delete(user, path string) error {
	if user == "" {
		return e.reclaim(path)
	}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	_, err := e.ask(user, deletePatience, order{Delete: path})
	return err
}

// reclaim walks only the NodeManager's own folders, where nobody can plant a
// link, and has any other emptied by its owner.
func (e *Executor) reclaim(path string) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.IsDir():
	case ownerOf(info) == os.Geteuid():
		if info.Mode()&0o700 != 0o700 {
			_ = os.Chmod(path, 0o700) // the removal reports what stays in the way
		}
		children, _ := os.ReadDir(path)
		for _, child := range children {
			err = errors.Join(err, e.reclaim(filepath.Join(path, child.Name())))
		}
	default:
		var name string
		if name, err = nameOf(ownerOf(info)); err == nil {
			_, err = e.askUnixUser(name, deletePatience, order{Delete: path}) // which fails at the last step
		}
	}
	if last := os.Remove(path); last != nil && !errors.Is(last, fs.ErrNotExist) {
		return errors.Join(err, last)
	}
	return nil
}
