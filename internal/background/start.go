package background

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"
)

const (
	// startPatience bounds the wait for a daemon that is itself waiting, as for ZooKeeper.
	startPatience = 10 * time.Second
	// readyDescriptor is where a detached daemon says that it has started.
	readyDescriptor = 3

	// As in Hadoop's scripts and log4j.properties.
	keptOutputs, keptLogs, logMB = 5, 20, 256
)

// ErrStillStarting means that the daemon runs, but does not serve yet.
var ErrStillStarting = errors.New("still starting")

// LogFile is where a detached daemon logs.
func (d *Daemon) LogFile() string { return d.logStem + ".log" }

// Start runs a command that calls Detached, in a session of its own, and waits until it serves.
func (d *Daemon) Start(ctx context.Context, command []string) error {
	if err := d.refuseSecond(); err != nil {
		return err
	}
	output, err := d.newOutput()
	if err != nil {
		return fmt.Errorf("cannot write the daemon's log; HADOOP_LOG_DIR moves it: %w", err)
	}
	defer output.Close()
	ready, childsEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ready.Close()
	if d.niceness != "0" {
		command = append([]string{"nice", "-n", d.niceness}, command...)
	}
	child := exec.CommandContext(context.WithoutCancel(ctx), command[0], command[1:]...)
	child.Stdout, child.Stderr, child.ExtraFiles = output, output, []*os.File{childsEnd}
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(child.Start(), childsEnd.Close(), ready.SetReadDeadline(time.Now().Add(startPatience))); err != nil {
		return err
	}
	switch _, err := ready.Read(make([]byte, 1)); {
	case err == nil:
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return ErrStillStarting
	}
	ended := child.Wait()
	said, _ := os.ReadFile(output.Name())
	return fmt.Errorf("the %s did not start (%w):\n%s", d.Name, ended, strings.TrimSpace(string(said)))
}

// newOutput opens the file for what the daemon prints outside its log, and keeps those of earlier starts.
func (d *Daemon) newOutput() (*os.File, error) {
	path := d.logStem + ".out"
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	for n := keptOutputs; n > 0; n-- {
		_ = os.Rename(strings.TrimSuffix(fmt.Sprintf("%s.%d", path, n-1), ".0"), fmt.Sprintf("%s.%d", path, n)) // most are missing
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NOFOLLOW, 0o644)
}

// Detached is for the process that Start started, before it starts any of its own.
// It returns the function that lets Start return.
func Detached() (ready func()) {
	syscall.CloseOnExec(readyDescriptor)
	pipe := os.NewFile(readyDescriptor, "ready")
	return func() {
		_, _ = pipe.Write([]byte{1}) // Start may have given up
		_ = pipe.Close()
	}
}

// OpenLog returns the log file, which rolls by size.
func (d *Daemon) OpenLog() (io.Writer, error) {
	// The library keeps the mode of a file that it finds, and makes a new one private.
	file, err := os.OpenFile(d.LogFile(), os.O_WRONLY|os.O_CREATE|syscall.O_NOFOLLOW, 0o644)
	if err != nil {
		return nil, err
	}
	return &lumberjack.Logger{Filename: d.LogFile(), MaxSize: logMB, MaxBackups: keptLogs}, file.Close()
}
