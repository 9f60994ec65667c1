// Package background starts, stops and finds a daemon as Hadoop's `yarn --daemon` does,
// by the same pid and log files. So either program can stop the daemon that the other started.
package background

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/bobbin-yarn/bobbin/conf"
)

// A Daemon is the ResourceManager or the NodeManager of this host and user.
type Daemon struct {
	Name string // resourcemanager or nodemanager
	// User is the only one who may run it, or "" if anyone may.
	User string

	pidFile     string
	logStem     string // the log files' path, less .log and .out
	niceness    string
	stopTimeout time.Duration
}

// Locate finds a daemon's files from the environment that the folder's scripts leave.
func Locate(env *conf.Config, name string) (*Daemon, error) {
	setting := func(suffix, fallback string) string {
		old, _ := env.LookupEnv("YARN_" + suffix)
		current, _ := env.LookupEnv("HADOOP_" + suffix)
		return cmp.Or(old, current, fallback)
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	seconds, err := strconv.ParseFloat(setting("STOP_TIMEOUT", "5"), 64)
	if err != nil {
		return nil, fmt.Errorf("HADOOP_STOP_TIMEOUT is not a number of seconds: %w", err)
	}
	stem := "hadoop-" + setting("IDENT_STRING", env.Variable("user.name")) + "-" + name
	user, _ := env.LookupEnv("YARN_" + strings.ToUpper(name) + "_USER")
	return &Daemon{
		Name: name, User: user,
		pidFile:     filepath.Join(setting("PID_DIR", "/tmp"), stem+".pid"),
		logStem:     filepath.Join(env.Variable("yarn.log.dir"), stem+"-"+host),
		niceness:    setting("NICENESS", "0"),
		stopTimeout: time.Duration(seconds * float64(time.Second)),
	}, nil
}

// A Status is the exit status of `--daemon status`.
type Status int

// The statuses, as the Linux Standard Base numbers them.
const (
	Running Status = 0
	Dead    Status = 1 // the pid file is still there
	Stopped Status = 3
)

// Status returns the process id too, where the daemon runs.
func (d *Daemon) Status() (status Status, pid int, err error) {
	text, err := os.ReadFile(d.pidFile)
	if errors.Is(err, fs.ErrNotExist) {
		return Stopped, 0, nil
	}
	if pid, _ = strconv.Atoi(strings.TrimSpace(string(text))); err != nil || !d.is(pid) {
		return Dead, 0, err
	}
	return Running, pid, nil
}

// is reports whether a process is this daemon, in Go or in Java. A pid left from before a reboot may be another's.
func (d *Daemon) is(pid int) bool {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return false
	}
	words, _ := process.CmdLine() // empty for one that has ended
	return slices.Contains(words, d.Name) || slices.Contains(words, "-Dproc_"+d.Name)
}

func (d *Daemon) refuseSecond() error {
	status, pid, err := d.Status()
	if status == Running {
		return fmt.Errorf("%s is running as process %d. Stop it first", d.Name, pid)
	}
	return err
}

// Claim makes this process the daemon, until release is called.
func (d *Daemon) Claim() (release func(), err error) {
	if status, pid, _ := d.Status(); status == Running && pid == os.Getpid() {
		return func() {}, nil // the script that started us wrote the file, and will remove it
	}
	if err := d.refuseSecond(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(d.pidFile), 0o755); err != nil {
		return nil, err
	}
	_ = os.Remove(d.pidFile) // if a stale one stays, the next call says so
	// O_EXCL follows no link that another user may have left in /tmp.
	file, err := os.OpenFile(d.pidFile, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return nil, fmt.Errorf("cannot write the pid file; HADOOP_PID_DIR moves it: %w", err)
	}
	_, err = fmt.Fprintln(file, os.Getpid())
	return func() { _ = os.Remove(d.pidFile) }, errors.Join(err, file.Close())
}

// Stop asks the daemon to stop, and kills it if it takes too long. It reports whether it had to.
func (d *Daemon) Stop(ctx context.Context) (killed bool, err error) {
	status, pid, err := d.Status()
	if status == Running {
		if err = d.end(ctx, pid, syscall.SIGTERM, d.stopTimeout); errors.Is(err, context.DeadlineExceeded) {
			killed, err = true, d.end(ctx, pid, syscall.SIGKILL, time.Minute)
		}
	}
	if status, _, _ := d.Status(); err == nil && status == Dead {
		err = os.Remove(d.pidFile)
	}
	return killed, err
}

func (d *Daemon) end(ctx context.Context, pid int, signal syscall.Signal, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := syscall.Kill(pid, signal)
	for err == nil && d.is(pid) {
		time.Sleep(10 * time.Millisecond)
		err = ctx.Err()
	}
	if err != nil && d.is(pid) {
		return fmt.Errorf("cannot stop the %s, process %d: %w", d.Name, pid, err)
	}
	return nil
}
