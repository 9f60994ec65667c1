package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

const serviceSamples = 5

// Each instance appends its process id to a file of its own.
const benchService = `name: bench
components:
  idle: {command: "echo $$ >> %s/$BOBBIN_INDEX; exec sleep 600", count: %d}
`

// The same master runs on either side's daemons.
var _ = add(group{"services", 66, func(t harness.T, s *side) []figure {
	c := startRoomyNode(t, s, nil)
	launch := func(t harness.T, count int) (dir string, took float64) {
		dir = harness.TempDir(t, "service")
		file := harness.WriteFile(t, filepath.Join(dir, "service.yaml"), fmt.Sprintf(benchService, dir, count))
		return dir, seconds(func() {
			app := c.Bobbin(t, "run", "--detach", "--service", file).Run(t).App(t)
			t.Cleanup(func() { c.KillApp(t, app); c.AwaitEnd(t, app) })
			for i := range count {
				awaitLife(t, dir, i, 1)
			}
		})
	}
	var small, restarts []float64
	for range serviceSamples {
		harness.Scoped(func(t harness.T) { // the first also uploads the master, which the median leaves out
			_, took := launch(t, 3)
			small = append(small, took)
		})
	}
	dir, large := launch(t, 100)
	for i := range serviceSamples {
		time.Sleep(2500*time.Millisecond + rand.N(time.Second)) // until the master is at rest, and to any point between two heartbeats
		pid := awaitLife(t, dir, i, 1)
		restarts = append(restarts, 1000*seconds(func() {
			harness.Check(t, syscall.Kill(pid, syscall.SIGKILL))
			awaitLife(t, dir, i, 2)
		}))
	}
	if len(small) != serviceSamples {
		t.Fatalf("a service did not start")
	}
	return []figure{
		{title: "`bobbin run --service`, until 3 instances run", unit: "ms", value: 1000 * median(small), samples: len(small)},
		{title: "The same with 100 instances", unit: "ms", value: 1000 * large},
		{title: "From an instance's kill until it runs again", unit: "ms", value: median(restarts), samples: len(restarts)},
	}
}})

// awaitLife waits until an instance has been started that many times, and returns its latest process.
func awaitLife(t harness.T, dir string, instance, life int) (pid int) {
	harness.Eventually(t, "an instance to start", func() error {
		text, err := os.ReadFile(filepath.Join(dir, strconv.Itoa(instance)))
		pids := strings.Fields(string(text))
		if err != nil || len(pids) < life {
			return errors.New("it has not")
		}
		pid, err = strconv.Atoi(pids[life-1])
		return err
	})
	return pid
}
