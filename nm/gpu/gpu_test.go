package gpu

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/conf/conftest"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

const report = `<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v11.dtd">
<nvidia_smi_log><attached_gpus>2</attached_gpus>
<gpu id="00000000:04:00.0"><uuid>GPU-a</uuid><minor_number>101</minor_number></gpu>
<gpu id="00000000:82:00.0"><uuid>GPU-b</uuid><minor_number>100</minor_number></gpu>
</nvidia_smi_log>`

func open(t *testing.T, tool, devices, failFast string) (*Pool, error) {
	path := filepath.Join(t.TempDir(), toolName)
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+tool), 0o755); err != nil {
		t.Fatal(err)
	}
	return Open(t.Context(), conftest.New(t, map[string]string{
		conf.NMResourcePlugins.Name(): Resource, conf.GPUDiscoveryPath.Name(): path, conf.GPUDevices.Name(): devices, conf.NMPluginsFailFast.Name(): failFast,
	}), slog.New(slog.DiscardHandler))
}

const working, broken = "echo '" + report + "'", "echo Driver not loaded; exit 9"

func container(number int64) ids.Container {
	return ids.App{Cluster: 1, Number: 1}.Attempt(1).Container(0, number)
}

func TestWhatAContainerIsTold(t *testing.T) {
	for _, c := range []struct {
		tool, devices, denied, free string
		other                       int
	}{
		{working, "auto", "GPU-a", "GPU-a", 100},
		{working, "1:100", "GPU-b", "GPU-b", 101},
		{broken, " 3:100, 4:102", "0", "3", 102},
	} {
		pool, err := open(t, c.tool, c.devices, "")
		if err != nil {
			t.Fatal(err)
		}
		share, err := pool.Acquire(t.Context(), container(1), 1)
		if err != nil || share.Visible(true) != c.denied || share.Visible(false) != c.free || !slices.Contains(share.Others, c.other) {
			t.Errorf("%s: got %+v, %v", c.devices, share.Devices, err)
		}
	}
}

func TestBadInventoriesAreNamed(t *testing.T) {
	for _, c := range []struct{ tool, devices, want string }{
		{broken, "auto", "Driver not loaded"}, {"echo '<html/>'", "auto", "nvidia_smi_log"}, {"echo '<nvidia_smi_log/>'", "auto", "no usable GPU"},
		{working, "0", "index:minor"}, {working, "0:1,1:1", "twice"},
	} {
		if _, err := open(t, c.tool, c.devices, ""); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
		if pool, err := open(t, c.tool, c.devices, "false"); err != nil || pool.Size() != 0 {
			t.Errorf("without fail-fast, %s gives %v", c.want, err)
		}
	}
}

func TestAContainerWaitsForItsPredecessor(t *testing.T) {
	pool, _ := open(t, working, "auto", "")
	pool.Restore(container(1), "101")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if share, err := pool.Acquire(ended, container(1), 1); err != nil || share.String() != "101" {
		t.Errorf("a relaunch gets %s, %v", share, err)
	}
	for _, count := range []int{2, 3} {
		if share, err := pool.Acquire(ended, container(2), count); err == nil {
			t.Errorf("%d GPUs were to be had: %s", count, share)
		}
	}
	go pool.Release(container(1))
	if share, err := pool.Acquire(t.Context(), container(2), 2); err != nil || share.String() != "101,100" {
		t.Errorf("got %s, %v", share, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(report, "0:100,1:101")
	f.Fuzz(func(t *testing.T, text, list string) {
		found, _ := parseReport([]byte(text))
		listed, _ := parseList(conf.SplitList(list), found)
		for _, devices := range [][]Device{found, listed} {
			seen := map[int]bool{}
			for _, d := range devices {
				if seen[d.Minor] || d.Minor < 0 {
					t.Errorf("read %+v", devices)
				}
				seen[d.Minor] = true
			}
		}
	})
}
