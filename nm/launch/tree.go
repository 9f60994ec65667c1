package launch

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/bobbin-yarn/bobbin/internal/fault"
)

// A tree identifies a container's processes. Its exported fields are the
// record. Pids are reused, so a process is known by pid and start time.
type tree struct {
	User    string `json:"user"`
	Session int    `json:"session"` // the shell's pid
	Started uint64 `json:"started"` // its start, in clock ticks since boot
	Boot    string `json:"boot"`
	Marker  string `json:"marker"`           // an environment entry that only this container has
	Bare    bool   `json:"bare,omitempty"`   // the shell has become the command
	Cgroup  string `json:"cgroup,omitempty"` // a folder that lists all its processes
	GPUs    string `json:"gpus,omitempty"`

	executor Executor
}

// members maps the pids of live processes to their start times.
type members map[int]uint64

func newTree(executor Executor, spec *Spec, shell int) (tree, error) {
	stat, err := statOf(shell)
	t := tree{
		User: spec.User, Session: shell, Started: stat.Starttime, Boot: BootID(),
		Marker: TokensVariable + "=" + filepath.Join(spec.WorkDir, TokensFile),
		Bare:   spec.Bare, GPUs: spec.GPUs, executor: executor,
	}
	if len(spec.Cgroups) > 0 {
		t.Cgroup = spec.Cgroups[0]
	}
	return t, err
}

func (t *tree) writeRecord(w io.Writer) error { return json.NewEncoder(w).Encode(t) }

// BootID changes when the machine restarts.
func BootID() string { return kernelBootID() + fault.Reboots() }

var kernelBootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // where hidden, start times must do
	return string(bytes.TrimSpace(id))
})

// ended tells a process that only waits to be reaped. One whose first thread
// has left looks the same but for its other threads.
func ended(stat procfs.ProcStat) bool {
	return (stat.State == "Z" || stat.State == "X") && stat.NumThreads <= 1
}

// alive errs towards yes where /proc cannot be read for want of descriptors or memory.
func alive(pid int, started uint64) bool {
	stat, err := statOf(pid)
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOMEM) {
		return true
	}
	return err == nil && stat.Starttime == started && !ended(stat)
}

// find returns the container's live processes. Without a cgroup, they are those
// of its session, those in known, orphans that left the session but carry its
// marker, and the descendants of them all.
func (t *tree) find(known members) (members, error) { return t.findBy(promptCensus, known) }

func (t *tree) findBy(take func() census, known members) (members, error) {
	if t.Cgroup != "" {
		return t.findInCgroup()
	}
	all := take()
	if all.err != nil {
		return nil, all.err
	}
	young := all.youngProcesses(t)
	leader, ok := young[t.Session]
	sessionIsOurs := !ok || leader.Starttime == t.Started
	children := map[int][]int{}
	var queue []int
	for pid, stat := range young {
		children[stat.PPID] = append(children[stat.PPID], pid)
		_, youngParent := young[stat.PPID]
		if (sessionIsOurs && stat.Session == t.Session) || known[pid] == stat.Starttime || (!youngParent && t.executor.Marked(t.User, pid, t.Marker)) {
			queue = append(queue, pid)
		}
	}
	found := members{}
	for ; len(queue) > 0; queue = queue[1:] {
		if pid := queue[0]; found[pid] == 0 {
			found[pid] = young[pid].Starttime
			queue = append(queue, children[pid]...)
		}
	}
	return found, nil
}

func (t *tree) findInCgroup() (members, error) {
	list, err := os.ReadFile(filepath.Join(t.Cgroup, "cgroup.procs"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	found := members{}
	for field := range strings.FieldsSeq(string(list)) {
		pid, _ := strconv.Atoi(field)
		if stat, err := statOf(pid); err == nil && !ended(stat) {
			found[pid] = stat.Starttime
		}
	}
	return found, err
}

// supervisor returns the pid of the shell that stays behind, or 0.
func (t *tree) supervisor() int {
	if t.Bare {
		return 0
	}
	return t.Session
}

// killPatience is how long a process may outlast SIGKILL, as one does while it
// waits on a dead disk, before we go on without it.
const killPatience = 10 * time.Second

// end stops the whole tree. The supervising shell gets no signal while
// anything else lives: it reaps the command and reports how that ended.
func (t *tree) end(grace time.Duration, firstCensus func() census) error {
	live, err := t.findBy(firstCensus, nil)
	if len(live) > 0 && grace > 0 {
		t.signal(live, syscall.SIGTERM)
		deadline := time.Now().Add(grace)
		for err == nil && len(live) > 0 && time.Now().Before(deadline) {
			awaitEnd(live, time.Until(deadline))
			live, err = t.find(live)
		}
	}
	rounds := 0
	// Processes may fork while they are being killed, so look again each time.
	for deadline := time.Now().Add(killPatience); err == nil && len(live) > 0; live, err = t.find(live) {
		if time.Now().After(deadline) {
			return fmt.Errorf("processes %v outlived SIGKILL", slices.Sorted(maps.Keys(live)))
		}
		t.signal(live, syscall.SIGKILL)
		onlyShell := len(live) == 1 && live[t.supervisor()] != 0
		if awaitEnd(live, 100*time.Millisecond); onlyShell && len(live) > 0 {
			_ = t.executor.Signal(t.User, syscall.SIGKILL, t.Session) // it is stopped or stuck
		}
		if rounds++; rounds > 1 && t.Cgroup != "" {
			// Since Linux 5.14, cgroup v2 can end even what has changed its user or forks faster than we look.
			_ = os.WriteFile(filepath.Join(t.Cgroup, "cgroup.kill"), []byte("1"), 0)
		}
	}
	return err
}

// signal takes parents first, or a script could see its child die and go on to
// its next command.
func (t *tree) signal(live members, sig syscall.Signal) {
	oldestFirst := func(a, b int) int { return cmp.Or(cmp.Compare(live[a], live[b]), cmp.Compare(a, b)) }
	pids := slices.DeleteFunc(slices.SortedFunc(maps.Keys(live), oldestFirst), func(pid int) bool { return pid == t.supervisor() })
	for some := range slices.Chunk(pids, 10_000) { // they may have to fit a command line
		_ = t.executor.Signal(t.User, sig, some...) // whoever survives is found again
	}
}

// awaitEnd removes processes from live as they end, until none is left or the
// time is up. Old kernels tell only a parent of a process's end, so it looks.
func awaitEnd(live members, limit time.Duration) {
	deadline := time.Now().Add(limit)
	for pause := 500 * time.Microsecond; len(live) > 0 && time.Now().Before(deadline); pause = min(2*pause, 50*time.Millisecond) {
		time.Sleep(min(pause, time.Until(deadline)))
		maps.DeleteFunc(live, func(pid int, started uint64) bool { return !alive(pid, started) })
	}
}
