package launch

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// supervisor is the shell that a container runs under. It starts nothing until
// a line arrives on its input, so every container that runs has a record. Job
// control is on just for the fork: the container then leads its own process
// group, as under stock, and no signal to that group reaches this shell.
// Descriptor 3 is the record and 4 the container's output.
const supervisor = `read -r || { echo unstarted >&3; exit 143; }
set -m
/bin/bash ` + ScriptFile + ` </dev/null >&4 3>&- 4>&- &
set +m
trap '' HUP INT QUIT TERM USR1 USR2 PIPE
echo "pid $!" >&3
echo $!
exec <&- >&- 2>&- 4>&-
wait $!
code=$?
echo "exit $code" >&3
exit $code`

// A Process is a container's running script, with all that it starts.
type Process struct {
	tree     tree
	group    int // the script's pid, and so its process group
	done     chan struct{}
	exitCode int
	helpers  sync.WaitGroup
}

// HideInheritedFiles keeps from containers the descriptors that this process
// was started with, such as a lock of the script that ran it.
func HideInheritedFiles() {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
}

// start runs the script that lies in the working folder.
func start(executor Executor, spec *Spec) (*Process, error) {
	var files fileSet
	defer files.close()
	stdout := files.create(filepath.Join(spec.LogDir, PrelaunchOut), 0o644)
	stderr := files.create(filepath.Join(spec.LogDir, PrelaunchErr), 0o644)
	record := files.create(spec.Record, 0o600)
	gateOut, gate := files.pipe()
	reply, replyIn := files.pipe()
	if files.err != nil {
		return nil, files.err
	}
	shell := &exec.Cmd{
		Path: "/bin/bash", Args: []string{"bobbin-container", "--norc", "-c", supervisor},
		Dir: spec.WorkDir, Env: append([]string{}, spec.Script.Environ...), // nil would inherit ours
		Stdin: gateOut, Stdout: replyIn, Stderr: stderr, ExtraFiles: []*os.File{record, stdout},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := shell.Start(); err != nil {
		return nil, fmt.Errorf("start the container's shell: %w", err)
	}
	_ = replyIn.Close() // so that the shell's death ends the read below

	p := &Process{done: make(chan struct{})}
	var err error
	p.tree, err = newTree(executor, spec, shell.Process.Pid)
	go p.wait(shell)
	if err == nil {
		err = p.release(spec, record, gate, reply)
	}
	if err != nil {
		_ = shell.Process.Kill()
		return nil, errors.Join(err, p.Stop(0))
	}
	return p, nil
}

// shellPatience bounds the wait for the shell's first word: the application's
// environment can make bash run a start-up file that never ends.
const shellPatience = time.Minute

// release records the waiting shell and lets it start the script.
func (p *Process) release(spec *Spec, record, gate, reply *os.File) error {
	if err := p.tree.writeRecord(record); err != nil {
		return err
	}
	if spec.Recorded != nil {
		if err := spec.Recorded(); err != nil {
			_, _ = record.WriteString(unstartedLine) // the shell is about to be killed, and will not say so itself
			return err
		}
	}
	if spec.Niceness != 0 {
		// The raw system call gives 20 minus the niceness. As with nice(1), a
		// change that is not allowed does not stop the command.
		own, _ := syscall.Getpriority(syscall.PRIO_PROCESS, 0)
		_ = syscall.Setpriority(syscall.PRIO_PROCESS, p.tree.Session, 20-own+spec.Niceness)
	}
	_, err := gate.WriteString("\n")
	if err == nil {
		_ = reply.SetReadDeadline(time.Now().Add(shellPatience))
		_, err = fmt.Fscanln(reply, &p.group)
	}
	if err != nil {
		return fmt.Errorf("the container's shell did not start its script (%w); see %s", err, PrelaunchErr)
	}
	if p.group <= 1 { // to kill(2), these mean the caller's own group or every process
		return fmt.Errorf("the container's shell reported the pid %d", p.group)
	}
	return nil
}

func (p *Process) wait(shell *exec.Cmd) {
	defer close(p.done)
	_ = shell.Wait() // the status says it all
	p.exitCode = shell.ProcessState.ExitCode()
	if status, ok := shell.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		p.exitCode = 128 + int(status.Signal())
	}
}

// Session returns the pid of the shell that leads the container's session.
func (p *Process) Session() int { return p.tree.Session }

// PID returns the pid of the container's command.
func (p *Process) PID() int { return p.group }

// Done is closed when the command has ended. What it started may live on until
// Stop.
func (p *Process) Done() <-chan struct{} { return p.done }

// ExitCode waits for the command and returns its exit code, which is 128 plus
// the signal's number if one killed it. For an attached one it may be NoExitCode.
func (p *Process) ExitCode() int {
	<-p.done
	return p.exitCode
}

// Signal signals the command's process group.
func (p *Process) Signal(sig syscall.Signal) error {
	select {
	case <-p.done:
		return os.ErrProcessDone
	default:
		if p.group <= 1 { // an attached shell that never said
			return os.ErrProcessDone
		}
		return p.tree.executor.Signal(p.tree.User, -p.group, sig)
	}
}

// Stop ends every process of the container, with SIGTERM and, after grace,
// SIGKILL. It returns as soon as none is left.
func (p *Process) Stop(grace time.Duration) error {
	defer p.helpers.Wait()
	return p.tree.end(grace)
}

// A fileSet opens several files and keeps the first error.
type fileSet struct {
	files []*os.File
	err   error
}

func (s *fileSet) create(path string, mode os.FileMode) *os.File {
	// Without O_NONBLOCK, a pipe left under this name by an earlier run would hang the open.
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, mode)
	s.keep(err, f)
	return f
}

func (s *fileSet) pipe() (r, w *os.File) {
	r, w, err := os.Pipe()
	s.keep(err, r, w)
	return r, w
}

func (s *fileSet) keep(err error, files ...*os.File) {
	if err == nil {
		s.files = append(s.files, files...)
	} else if s.err == nil {
		s.err = err
	}
}

func (s *fileSet) close() {
	for _, f := range s.files {
		_ = f.Close()
	}
}
