package memory

import (
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/conf/conftest"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

const (
	enforced  = "yarn.nodemanager.resource.memory.enforced"
	pmemCheck = "yarn.nodemanager.pmem-check-enabled"
	vmemCheck = "yarn.nodemanager.vmem-check-enabled"
)

func containerID(t *testing.T, n int) ids.Container {
	id, err := ids.ParseContainer(fmt.Sprintf("container_1_0001_01_%06d", n))
	if err != nil {
		t.Fatal(err)
	}
	return id
}

func proc(pid, session, physicalMB, virtualMB int) *process {
	return &process{PID: pid, Session: session, RSS: physicalMB << 20 / os.Getpagesize(), VSize: uint(virtualMB) << 20}
}

// ledgerOf watches sessions 1 to n, each with a grant of 1 GiB.
func ledgerOf(t *testing.T, n int, settings map[string]string) *ledger {
	l := newLedger(conftest.New(t, settings), 8)
	for session := 1; session <= n; session++ {
		l.watch(containerID(t, session), Session{Leader: session}, 1<<30, nil)
	}
	return &l
}

func TestStocksLimits(t *testing.T) {
	strict := map[string]string{enforced: "false"}
	small := proc(10, 1, 100, 100)
	for name, c := range map[string]struct {
		settings map[string]string
		now      []*process
		exit     int32
		reason   string
	}{
		"defaults kill nothing": {nil, []*process{proc(10, 1, 9000, 90000)}, 0, ""},
		"at the limits":         {strict, []*process{proc(10, 1, 1024, 2150)}, 0, ""},
		"a fresh fork":          {strict, []*process{proc(10, 1, 1000, 2000), proc(11, 1, 1000, 2000)}, 0, ""},
		"fresh but over twice":  {strict, []*process{small, proc(11, 1, 2000, 2000)}, -104, "2.1 GB of 1 GB physical"},
		"physical": {strict, []*process{proc(10, 1, 1126, 2048)}, -104, "Container [pid=1,containerID=container_1_0001_01_000001] is running " +
			"106954752B beyond the 'PHYSICAL' memory limit. Current usage: 1.1 GB of 1 GB physical memory used; 2 GB of 2.1 GB virtual memory used. Killing container.\n"},
		"virtual comes first": {strict, []*process{proc(10, 1, 2000, 3000)}, -103, "'VIRTUAL'"},
		"checks off":          {map[string]string{enforced: "false", pmemCheck: "false", vmemCheck: "false"}, []*process{proc(10, 1, 9000, 9000)}, 0, ""},
	} {
		t.Run(name, func(t *testing.T) {
			l := ledgerOf(t, 1, c.settings)
			l.measure(time.Unix(1, 0), newProcessTable([]*process{small}))
			got := append(l.measure(time.Unix(4, 0), newProcessTable(c.now)), verdict{})[0]
			if got.exit != c.exit || !strings.Contains(got.reason, c.reason) {
				t.Errorf("verdict = %d %q", got.exit, got.reason)
			}
			if again := l.measure(time.Unix(7, 0), newProcessTable(c.now)); c.exit != 0 && len(again) > 0 {
				t.Error("killed twice")
			}
		})
	}
}

func TestTreeHoldsOrphansAndOtherSessionsButNotOurShell(t *testing.T) {
	table := newProcessTable([]*process{
		{PID: 5, Session: 5, PPID: 2}, {PID: 6, Session: 5, PPID: 5}, {PID: 7, Session: 5, PPID: 1},
		{PID: 8, Session: 8, PPID: 6}, {PID: 9, Session: 9, PPID: 2},
	})
	var pids []int
	for _, p := range table.treeOf(Session{Leader: 5}) {
		pids = append(pids, p.PID)
	}
	if !slices.Equal(pids, []int{6, 7, 8}) {
		t.Errorf("tree = %v", pids)
	}
}

func TestFloorKillsTheFurthestOverOneAtATime(t *testing.T) {
	l := ledgerOf(t, 3, nil)
	table := newProcessTable([]*process{proc(10, 1, 1500, 0), proc(20, 2, 3000, 0), proc(30, 3, 1024, 0)})
	now := time.Unix(1, 0)
	expect := func(availableMB int64, looks int, want ...int) {
		t.Helper()
		var killed []int
		for range looks {
			now = now.Add(floorInterval)
			if short, due := l.shortage(now, []pool{{"The host", 10 << 30, availableMB << 20}}); due {
				for _, v := range l.relieve(now, short, table) {
					killed = append(killed, l.containers[v.id].session.Leader)
					if v.exit != -104 || !strings.Contains(v.reason, "The host has 100 MB of memory available, under the floor of 512 MB") {
						t.Errorf("verdict = %d %q", v.exit, v.reason)
					}
				}
			}
		}
		if !slices.Equal(killed, want) {
			t.Fatalf("killed %v, want %v", killed, want)
		}
	}
	expect(600, 20) // the host has room
	expect(100, 2)  // a dip
	expect(600, 1)
	expect(100, 20, 2)
	delete(l.containers, containerID(t, 2))
	expect(100, 20, 1)
	delete(l.containers, containerID(t, 1))
	expect(100, 200) // the last is within its grant
}

func TestSizesAreWrittenAsHadoopWritesThem(t *testing.T) {
	for n, want := range map[int64]string{0: "0B", 1023: "1023B", 1 << 20: "1 MB", 1<<29 + 4096: "512.0 MB", 1<<30 - 1: "1.0 GB", 3 << 29: "1.5 GB"} {
		if got := size(n); got != want {
			t.Errorf("size(%d) = %s, want %s", n, got, want)
		}
	}
}

func TestPoolsOfBothCgroupVersions(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"v1": {
			"proc/7/cgroup": "0::/\n4:memory:/top/a/b\n", "proc/7/mountinfo": "1 0 0:1 /top ROOT/cg rw - cgroup cgroup rw,memory\n",
			"cg/a/b/memory.limit_in_bytes": "9223372036854771712\n", "cg/a/memory.limit_in_bytes": "5000\n",
			"cg/a/memory.usage_in_bytes": "4900\n", "cg/a/memory.stat": "active_file 1\ntotal_active_file 200\ntotal_inactive_file 400\n",
		},
		"v2": {
			"proc/7/cgroup": "0::/a/b\n", "proc/7/mountinfo": "1 0 0:1 / ROOT/cg rw - cgroup2 cgroup2 rw\n",
			"cg/a/b/memory.max": "max\n", "cg/a/memory.max": "5000\n",
			"cg/a/memory.current": "4900\n", "cg/a/memory.stat": "anon 4300\nactive_file 200\ninactive_file 400\n",
		},
	} {
		root := t.TempDir()
		files["proc/meminfo"] = "MemTotal: 100 kB\nMemFree: 10 kB\nInactive(file): 20 kB\n"
		for path, text := range files {
			path = filepath.Join(root, path)
			_ = os.MkdirAll(filepath.Dir(path), 0o755)
			if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "ROOT", root)), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if err := os.Symlink("7", filepath.Join(root, "proc", "self")); err != nil {
			t.Fatal(err)
		}
		want := []pool{{"The host", 100 << 10, 30 << 10}, {"The NodeManager's cgroup", 5000, 700}}
		if got := findPools(filepath.Join(root, "proc")).read(); !slices.Equal(got, want) {
			t.Errorf("%s: %v, want %v", name, got, want)
		}
	}
}

func TestRealProcessIsMeasuredAndCondemned(t *testing.T) {
	for name, settings := range map[string]map[string]string{
		"by stock's check": {enforced: "false", vmemCheck: "false", "yarn.nodemanager.container-monitor.interval-ms": "10"},
		"by the floor":     {"bobbin.nodemanager.memory-floor-mb": "999999999"},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), "sh", "-c", "dd if=/dev/zero bs=20M count=1 | sleep 600")
			cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
			cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = cmd.Wait() })
			m := New(conftest.New(t, settings), 1, slog.New(slog.DiscardHandler))
			defer m.Close()
			killed := make(chan string, 1)
			m.Watch(containerID(t, 1), Session{Leader: cmd.Process.Pid}, 10, func(exit int32, why string) { killed <- fmt.Sprint(exit, " ", why) })
			select {
			case why := <-killed:
				if !strings.HasPrefix(why, "-104 ") || !strings.Contains(why, "dd if=/dev/zero") {
					t.Errorf("killed with %s", why)
				}
			case <-time.After(time.Minute):
				t.Fatal("not killed")
			}
			m.Forget(containerID(t, 1))
			if containers, node := m.Utilization(); containers.GetPmem() != 0 || node.GetPmem() <= 0 {
				t.Errorf("utilization = %v, %v", containers, node)
			}
		})
	}
}
