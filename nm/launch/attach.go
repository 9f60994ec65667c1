package launch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// NoExitCode stands for the code of a command whose shell died without recording it.
const NoExitCode = -1

// ErrNeverStarted says that a launch was cut short before its script began.
var ErrNeverStarted = errors.New("the script was never started")

const unstartedLine = "unstarted\n"

// A record is what a Spec.Record file says: a line of JSON from the
// NodeManager, then the shell's "unstarted", or its "pid N" and "exit N".
type record struct {
	tree      tree
	complete  bool // else the shell was never let go
	unstarted bool
	pid       int
	exitCode  int
}

func readRecord(path string) (record, error) {
	data, err := readStart(path)
	if r := parseRecord(data); !r.complete {
		return r, err
	}
	shells, _ := readStart(path + shellRecordSuffix) // there is none where the shell is the NodeManager's user's
	return parseRecord(append(data, shells...)), err
}

// readStart reads as much as a record can need.
func readStart(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 64<<10))
}

func parseRecord(data []byte) record {
	r := record{exitCode: NoExitCode}
	for line := range bytes.Lines(data) {
		switch text := string(line); {
		case line[len(line)-1] != '\n':
		case line[0] == '{' && !r.complete:
			r.complete = json.Unmarshal(line, &r.tree) == nil && r.tree.Session > 1
		case text == unstartedLine:
			r.unstarted = true
		default:
			_, _ = fmt.Sscanf(text, "pid %d", &r.pid)
			_, _ = fmt.Sscanf(text, "exit %d", &r.exitCode)
		}
	}
	if r.tree.Bare {
		r.pid = r.tree.Session
	}
	return r
}

// RecordedGPUs returns the Spec.GPUs in a Spec.Record file.
func RecordedGPUs(path string) string {
	r, _ := readRecord(path)
	return r.tree.GPUs
}

// RecordedExit returns the exit code in a Spec.Record file, or NoExitCode.
func RecordedExit(path string) int {
	r, _ := readRecord(path)
	return r.exitCode
}

// Attach returns the process that an earlier NodeManager launched since the
// machine started, whether or not it still runs. Only ErrNeverStarted makes it
// safe to launch again.
func Attach(executor Executor, path string) (*Process, error) {
	r, err := settledRecord(path)
	switch {
	case err != nil:
		return nil, err
	case !r.complete || r.unstarted:
		return nil, ErrNeverStarted
	case r.tree.Boot != BootID():
		return nil, errors.New("it was launched before the machine restarted")
	}
	p := &Process{tree: r.tree, group: r.pid, done: make(chan struct{})}
	p.tree.executor = executor
	go func() {
		defer close(p.done)
		awaitStranger(r.tree.Session, r.tree.Started)
		p.exitCode = RecordedExit(path)
	}()
	return p, nil
}

// settledRecord waits for a shell that was just being let go to say whether it was.
func settledRecord(path string) (record, error) {
	for deadline := time.Now().Add(shellPatience); ; time.Sleep(time.Millisecond) {
		r, err := readRecord(path)
		if err != nil || !r.complete || r.unstarted || r.pid != 0 || time.Now().After(deadline) {
			return r, err
		}
		if !alive(r.tree.Session, r.tree.Started) {
			return readRecord(path)
		}
	}
}

// pollInterval is how often a kernel without pidfd is asked about an attached process.
const pollInterval = 100 * time.Millisecond

// awaitStranger waits for the end of a process that is not our child.
func awaitStranger(pid int, started uint64) {
	if fd, err := unix.PidfdOpen(pid, 0); err == nil {
		_ = unix.SetNonblock(fd, true) // or the read fails, and the loop below takes over
		file := os.NewFile(uintptr(fd), "pidfd")
		if conn, err := file.SyscallConn(); err == nil {
			woken := false
			_ = conn.Read(func(uintptr) bool {
				defer func() { woken = true }()
				return woken || !alive(pid, started)
			})
		}
		_ = file.Close()
	}
	for alive(pid, started) {
		time.Sleep(pollInterval)
	}
}
