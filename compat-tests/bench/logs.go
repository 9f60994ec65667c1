package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

const logBytes = 1_000_000_000

var _ = add(group{"logs", 81, func(t harness.T, s *side) []figure {
	o := options(s.Pairing)
	o.Settings = harness.Settings{"yarn.log-aggregation-enable": "true"}
	c := harness.Start(t, o)
	var app string
	uploads := make([]float64, 3)
	for i := range uploads {
		app, uploads[i] = aggregate(t, c)
	}
	t.Logf("samples: %.1f", uploads)
	reading, peak := readLogs(t, c, app)
	return []figure{
		{title: "An application's end, to its 1 GB of logs aggregated", unit: "s", value: median(uploads), samples: len(uploads)},
		{title: "`logs` of that application", unit: "s", value: reading},
		{title: "Its peak memory, resident", unit: "MiB", value: peak},
	}
}})

// aggregate runs an application that writes a large log, and times the way from its kill to the node deleting that log.
func aggregate(t harness.T, c *harness.Cluster) (app string, taken float64) {
	app = c.Submit(t, &pb.ContainerLaunchContext{Command: []string{
		fmt.Sprintf("yes INFO a task has something to say | head -c %d ><LOG_DIR>/stdout; touch <LOG_DIR>/written; exec sleep 600", logBytes),
	}})
	written := func(want int) func() error {
		return func() error {
			if found, _ := filepath.Glob(filepath.Join(c.NMs[0].LogDir(), app, "*/written")); len(found) != want {
				return fmt.Errorf("found %q", found)
			}
			return nil
		}
	}
	harness.Eventually(t, "the log to be written", written(1))
	syscall.Sync()
	return app, seconds(func() {
		c.KillApp(t, app)
		harness.Eventually(t, "the upload", written(0))
	})
}

// readLogs returns the seconds and the MiB that the side's own command takes.
func readLogs(t harness.T, c *harness.Cluster, app string) (taken, peak float64) {
	logs := ownCommand(t, c, "logs", "-applicationId", app)
	cmd := exec.Command(logs.Args[0], logs.Args[1:]...)
	cmd.Env, cmd.Dir = append(os.Environ(), logs.Env...), harness.TempDir(t, "logs")
	out, err := cmd.StdoutPipe()
	harness.Check(t, err)
	taken = seconds(func() {
		harness.Check(t, cmd.Start())
		// It waits on the pipe with the last of its output, so its peak can still be read.
		buffer, discard := make([]byte, 1<<20), struct{ io.Writer }{io.Discard}
		_, err = io.CopyBuffer(discard, io.LimitReader(out, logBytes-int64(len(buffer))), buffer)
		harness.Check(t, err)
		peak = float64(status(t, cmd.Process.Pid).VmHWM) / (1 << 20)
		rest, err := io.ReadAll(out)
		if len(rest) < len(buffer) {
			t.Fatalf("logs printed less than the log (%v)", err)
		}
	})
	harness.Check(t, cmd.Wait())
	return taken, peak
}
