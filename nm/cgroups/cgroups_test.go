package cgroups

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/bobbin-yarn/bobbin/conf/conftest"
)

func folderOf(t testing.TB, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestVersionsAreDetected(t *testing.T) {
	bare, full := folderOf(t, map[string]string{"cgroup.controllers": "hugetlb\n"}), folderOf(t, map[string]string{"cgroup.controllers": "cpuset cpu memory\n"})
	v1 := func(dir string, controllers ...string) *procfs.MountInfo {
		m := &procfs.MountInfo{FSType: "cgroup", MountPoint: dir, SuperOptions: map[string]string{}}
		for _, controller := range controllers {
			m.SuperOptions[controller] = ""
		}
		return m
	}
	hybrid := []*procfs.MountInfo{{FSType: "cgroup2", MountPoint: bare}, v1("/c/cpuset", "cpuset"), v1("/c/cpu,cpuacct", "cpu", "cpuacct"), v1("/own/cpu", "cpu"), v1("/c/devices", "devices")}
	unified := []*procfs.MountInfo{{FSType: "cgroup2", MountPoint: full}}
	for _, c := range []struct {
		mounts             []*procfs.MountInfo
		controller, prefer string
		want               mount
	}{
		{hybrid, cpu, "", mount{"/c/cpu,cpuacct", false}}, {hybrid, cpu, "/own/", mount{"/own/cpu", false}}, {hybrid, cpu, "/ow", mount{"/c/cpu,cpuacct", false}},
		{hybrid, devices, "", mount{"/c/devices", false}}, {hybrid, memory, "", mount{}},
		{unified, memory, "/cgroup", mount{full, true}}, {unified, devices, "", mount{full, true}},
	} {
		if got, err := findMount(c.mounts, c.controller, c.prefer); got != c.want || (err != nil) != (c.want == mount{}) {
			t.Errorf("%s near %q: got %v, %v", c.controller, c.prefer, got, err)
		}
	}
}

func TestGrantsBecomeSettings(t *testing.T) {
	const strict = "yarn.nodemanager.linux-container-executor.cgroups.strict-resource-usage"
	for _, c := range []struct {
		strict, v2 bool
		vcores     int64
		want       string
	}{
		{false, false, 2, "cpu.shares=2048 memory.limit_in_bytes=1048576000 memory.soft_limit_in_bytes=943718400 memory.swappiness=0"},
		{false, true, 200, "cpu.weight=10000 memory.max=1048576000 memory.low=943718400 memory.swap.max=0"},
		{true, false, 2, "cpu.cfs_period_us=100000 cpu.cfs_quota_us=50000 cpu.shares=2048"},
		{true, false, 16, "cpu.cfs_quota_us=-1 cpu.shares=16384"},
		{true, true, 0, "cpu.max=25000 100000 cpu.weight=1"},
	} {
		p, limits := policyFrom(conftest.New(t, map[string]string{strict: fmt.Sprint(c.strict)}), 16, 4), Limits{1000, c.vcores}
		got := ""
		for _, s := range append(p.cpuSettings(c.v2, limits), p.memorySettings(c.v2, limits)...) {
			got += s.file + "=" + s.value + " "
		}
		if !strings.HasPrefix(got, c.want+" ") {
			t.Errorf("%+v gives %s", c, got)
		}
	}
}

func TestOnlyAKillAtTheLimitCounts(t *testing.T) {
	for name, c := range map[string]struct {
		files       map[string]string
		v2, sigkill bool
		want        Usage
	}{
		"v2":               {map[string]string{"memory.events": "oom 1\noom_kill 1\n", "memory.peak": "90\n", "memory.stat": "active_file 5\ninactive_file 15\n"}, true, false, Usage{70, true}},
		"v2, machine full": {map[string]string{"memory.events": "oom 0\noom_kill 1\n"}, true, true, Usage{}},
		"v1, only caching": {map[string]string{"memory.failcnt": "9\n", "memory.oom_control": "under_oom 0\noom_kill 0\n"}, false, true, Usage{}},
		"Linux 3.10":       {map[string]string{"memory.failcnt": "9\n", "memory.oom_control": "under_oom 0\n", "memory.max_usage_in_bytes": "8\n"}, false, true, Usage{8, true}},
		"3.10, own exit":   {map[string]string{"memory.failcnt": "9\n", "memory.oom_control": "under_oom 0\n"}, false, false, Usage{}},
	} {
		if got := usageIn(folderOf(t, c.files), c.v2, c.sigkill); got != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func FuzzParseCounts(f *testing.F) {
	f.Add("oom 1\n42\n")
	f.Fuzz(func(t *testing.T, text string) {
		if counts := parseCounts(text + "\nlast 7\n"); counts["last"] != 7 {
			t.Errorf("read %v", counts)
		}
	})
}
