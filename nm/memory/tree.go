package memory

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// The dump is kept short because a NodeManager keeps only the end of long
// diagnostics, and the reason comes first.
const (
	maxDump        = 6000
	maxCommandLine = 2000
)

type process = procfs.ProcStat

// A processID tells a process from an earlier one with its pid.
type processID struct {
	pid     int
	started uint64
}

func idOf(p *process) processID { return processID{p.PID, p.Starttime} }

func readProcesses() ([]*process, error) {
	all, err := procfs.AllProcs()
	var processes []*process
	for _, proc := range all {
		if stat, err := proc.Stat(); err == nil { // else it has just ended
			processes = append(processes, &stat)
		}
	}
	return processes, err
}

// A processTable is one reading of /proc, shared by all containers.
type processTable struct {
	bySession, byParent map[int][]*process
}

func newProcessTable(processes []*process) processTable {
	t := processTable{map[int][]*process{}, map[int][]*process{}}
	for _, p := range processes {
		t.bySession[p.Session] = append(t.bySession[p.Session], p)
		t.byParent[p.PPID] = append(t.byParent[p.PPID], p)
	}
	return t
}

// A tree is a container's processes.
type tree []*process

// A Session is the Linux session of a container.
type Session struct {
	Leader int
	Bare   bool // the leader is the container's command, and not a shell that supervises it
}

// treeOf returns a session's processes and their descendants, less a
// supervising shell: that is ours, and not the container's to pay for.
func (t processTable) treeOf(session Session) tree {
	var found tree
	seen := map[int]bool{}
	for queue := slices.Clone(t.bySession[session.Leader]); len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		if seen[p.PID] {
			continue
		}
		seen[p.PID] = true
		queue = append(queue, t.byParent[p.PID]...)
		if p.PID != session.Leader || session.Bare {
			found = append(found, p)
		}
	}
	return found
}

// A usage is in bytes.
type usage struct{ physical, virtual int64 }

func (u *usage) add(p *process) {
	u.physical += int64(p.ResidentMemory())
	u.virtual += int64(p.VirtualMemory())
}

func (u usage) proto(vcores float64) *pb.ResourceUtilization {
	megabytes := func(n int64) *int32 { return new(int32(min(n>>20, math.MaxInt32))) }
	return &pb.ResourceUtilization{Pmem: megabytes(u.physical), Vmem: megabytes(u.virtual), Cpu: new(float32(vcores))}
}

func (t tree) usage() usage {
	var u usage
	for _, p := range t {
		u.add(p)
	}
	return u
}

// dump lists the processes in stock's format, the largest first.
func (t tree) dump(id ids.Container) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Dump of the process-tree for %s :\n\t|- PID PPID PGRPID SESSID CMD_NAME USER_MODE_TIME(MILLIS) "+
		"SYSTEM_TIME(MILLIS) VMEM_USAGE(BYTES) RSSMEM_USAGE(PAGES) FULL_CMD_LINE\n", id)
	largestFirst := slices.SortedFunc(slices.Values(t), func(a, b *process) int { return cmp.Compare(b.RSS, a.RSS) })
	for i, p := range largestFirst {
		if text.Len() > maxDump {
			fmt.Fprintf(&text, "\t|- and %d more\n", len(t)-i)
			break
		}
		fmt.Fprintf(&text, "\t|- %d %d %d %d (%s) %d %d %d %d %s\n",
			p.PID, p.PPID, p.PGRP, p.Session, p.Comm, p.UTime, p.STime, p.VSize, p.RSS, commandLine(p.PID))
	}
	return strings.ToValidUTF8(text.String(), "?")
}

func commandLine(pid int) string {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return "N/A"
	}
	words, _ := proc.CmdLine()
	line := strings.Join(words, " ")
	return line[:min(len(line), maxCommandLine)]
}
