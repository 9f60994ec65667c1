package launch

import (
	"os"
	"sync"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

var procFS = sync.OnceValues(procfs.NewDefaultFS)

func statOf(pid int) (procfs.ProcStat, error) {
	fs, err := procFS()
	if err != nil {
		return procfs.ProcStat{}, err
	}
	proc, err := fs.Proc(pid)
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return proc.Stat()
}

// A census lists the machine's processes by session. Asking for a session costs
// far less than reading /proc, which is left until a session is of interest.
type census struct {
	sessions map[int]*session
	err      error
}

type session struct {
	leader  func() (procfs.ProcStat, error) // acts once
	members []int
}

func takeCensus() census {
	all, err := procfs.AllProcs()
	c := census{map[int]*session{}, err}
	own, _ := unix.Getsid(0)
	for _, proc := range all {
		id, err := unix.Getsid(proc.PID)
		if err != nil || id == 0 || id == own {
			continue
		}
		if c.sessions[id] == nil {
			c.sessions[id] = &session{leader: sync.OnceValues(func() (procfs.ProcStat, error) { return statOf(id) })}
		}
		c.sessions[id].members = append(c.sessions[id].members, proc.PID)
	}
	return c
}

// censusGap is the least time between two censuses for containers that have
// ended. One for each would cost more than the rest of a short container.
const censusGap = 100 * time.Millisecond

var shared struct {
	sync.Mutex
	next func() census // acts once
	last time.Time
}

// sharedCensus may wait for company. Like takeCensus, it looks only after the call.
func sharedCensus() census {
	shared.Lock()
	if due := shared.last.Add(censusGap); shared.next == nil {
		shared.next = sync.OnceValue(func() census {
			time.Sleep(time.Until(due))
			shared.Lock()
			shared.next, shared.last = nil, time.Now()
			shared.Unlock()
			return takeCensus()
		})
	}
	next := shared.next
	shared.Unlock()
	return next()
}

// youngProcesses returns the live processes that could be a container's. It
// passes over whole sessions that are older than it or belong to another one.
func (c census) youngProcesses(t *tree) map[int]procfs.ProcStat {
	self := os.Getpid()
	young := map[int]procfs.ProcStat{}
	for id, s := range c.sessions {
		if id != t.Session {
			if leader, err := s.leader(); err == nil && (leader.Starttime < t.Started || (leader.PPID == self && self != 1)) {
				continue
			}
		}
		for _, pid := range s.members {
			if stat, err := statOf(pid); err == nil && stat.Starttime >= t.Started && !ended(stat) {
				young[pid] = stat
			}
		}
	}
	return young
}
