package asuser

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/bobbin-yarn/bobbin/localizer"
)

// WorkerCommand is the argument for which the program must call Work.
const WorkerCommand = "user-worker"

// workerLife is how long a worker takes orders, and so how long a change to
// the policy or the user's groups can go unnoticed in work on files.
const workerLife = time.Minute

// A worker is the NodeManager's handle on a process of one Unix user.
type worker struct {
	start     func() error // acts once
	uid       int
	control   *net.UnixConn
	lastWords chan string
}

func (e *Executor) workerOf(name string) (*worker, error) {
	e.mu.Lock()
	w := e.workers[name]
	if w == nil {
		w = &worker{lastWords: make(chan string, 1)}
		w.start = sync.OnceValue(func() error { return e.hire(name, w) })
		e.workers[name] = w
	}
	e.mu.Unlock()
	if err := w.start(); err != nil {
		e.dismiss(name, w)
		return nil, err
	}
	return w, nil
}

func (e *Executor) hire(name string, w *worker) error {
	control, theirs, err := socketPair(syscall.SOCK_SEQPACKET)
	if err != nil {
		return err
	}
	defer theirs.Close()
	cmd := &exec.Cmd{Args: []string{"run", name, "--", "/proc/self/fd/3", "bobbin", WorkerCommand}, Stdin: theirs, ExtraFiles: []*os.File{e.program}}
	words, err := e.helper.start(cmd, func(rest string) { w.lastWords <- rest })
	if cmd.Process != nil {
		go e.watch(name, w, cmd.Process)
	}
	if err == nil && len(words) != 2 {
		err = fmt.Errorf("%s is of another version than bobbin", e.helper)
	}
	if err == nil {
		w.uid, err = strconv.Atoi(words[0])
	}
	if err != nil {
		return errors.Join(err, control.Close())
	}
	w.control = control
	time.AfterFunc(workerLife, func() { e.dismiss(name, w) })
	if words[1] == "true" && w.uid != os.Geteuid() {
		e.warnOfGroup(name)
	}
	return nil
}

func (e *Executor) warnOfGroup(name string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.warned[name] {
		e.warned[name] = true
		e.log.Warn("a job's user is in the NodeManager's group, and so can read other users' files; see docs/running-as-user.md", "user", name)
	}
}

// watch reaps a worker. It ends one that its user has stopped, which would hold up every order.
func (e *Executor) watch(name string, w *worker, process *os.Process) {
	defer func() { _ = process.Release() }()
	for {
		var status syscall.WaitStatus
		switch _, err := syscall.Wait4(process.Pid, &status, syscall.WUNTRACED, nil); {
		case errors.Is(err, syscall.EINTR):
		case err == nil && status.Stopped():
			_ = e.helper.signal(name, syscall.SIGKILL, process.Pid) // else the orders time out
		default:
			e.dismiss(name, w)
			return
		}
	}
}

// dismiss lets a worker finish its orders and end.
func (e *Executor) dismiss(name string, w *worker) {
	e.mu.Lock()
	if e.workers[name] == w {
		delete(e.workers, name)
	}
	e.mu.Unlock()
	if w.start() == nil {
		_ = w.control.Close() // perhaps not for the first time
	}
}

func (e *Executor) dismissAll() {
	e.mu.Lock()
	workers := e.workers
	e.workers = map[string]*worker{}
	e.mu.Unlock()
	for name, w := range workers {
		e.dismiss(name, w)
	}
}

// call has an order carried out, and answers the worker's questions from
// files. Every order can be repeated, as it is if the worker dies: a job may
// kill all of its user's processes.
func (e *Executor) call(ctx context.Context, name string, o order, files localizer.Files) (outcome, error) {
	for tries := 1; ; tries++ {
		w, err := e.workerOf(name)
		if err != nil {
			return outcome{}, err
		}
		out, err := w.call(ctx, o, files)
		switch {
		case err == nil && out.Error == "":
			return out, nil
		case ctx.Err() != nil:
			return outcome{}, fmt.Errorf("work as %s: %w", name, ctx.Err())
		case err == nil:
			return outcome{}, errors.New(out.Error)
		}
		e.dismiss(name, w)
		if tries == 3 {
			return outcome{}, fmt.Errorf("the process that works as %s keeps ending (%w) %s", name, err, w.awaitLastWords())
		}
	}
}

func (w *worker) awaitLastWords() string {
	select {
	case words := <-w.lastWords:
		return words
	case <-time.After(time.Second):
		return ""
	}
}

// cancelPatience is how long a worker has to clear up after a cancelled order.
const cancelPatience = 30 * time.Second

// call fails only if the worker does not see the order through.
func (w *worker) call(ctx context.Context, o order, files localizer.Files) (outcome, error) {
	conn, theirs, err := socketPair(syscall.SOCK_STREAM)
	if err != nil {
		return outcome{}, err
	}
	defer conn.Close()
	_ = w.control.SetWriteDeadline(time.Now().Add(patience))
	_, _, err = w.control.WriteMsgUnix([]byte{0}, syscall.UnixRights(int(theirs.Fd())), nil)
	_ = theirs.Close()
	if err != nil {
		return outcome{}, err
	}
	defer context.AfterFunc(ctx, func() {
		_ = conn.CloseWrite()
		_ = conn.SetDeadline(time.Now().Add(cancelPatience))
	})()
	if err := send(conn, o); err != nil {
		return outcome{}, err
	}
	return serveQuestions(ctx, conn, files)
}
