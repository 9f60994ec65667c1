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
	var printed int64
	taken = seconds(func() {
		harness.Check(t, cmd.Start())
		printed, err = io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{out}, make([]byte, 1<<20))
	})
	harness.Check(t, err)
	harness.Check(t, cmd.Wait())
	if printed < logBytes {
		t.Fatalf("logs printed %d bytes", printed)
	}
	return taken, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}
