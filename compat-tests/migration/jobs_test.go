package migration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/compat-tests/jobs"
)

// background runs work beside the test. The function that it returns waits for it, and fails the test if it failed.
func background(t *testing.T, work func(harness.T)) (wait func()) {
	succeeded := make(chan bool, 1)
	go func() { succeeded <- harness.Scoped(work) }()
	return func() {
		t.Helper()
		if !<-succeeded {
			t.Fatal("a job failed")
		}
	}
}

// keepBusy runs one short job after another until stop is called.
func keepBusy(t *testing.T, c *harness.Cluster) (stop func()) {
	stopping, count := make(chan struct{}), 0
	wait := background(t, func(t harness.T) {
		for ; ; count++ {
			select {
			case <-stopping:
				return
			default:
			}
			if out := c.Bobbin(t, "run", "-n", "2", "--", "sh", "-c", "sleep 0.3; echo done").Run(t).Stdout; strings.Count(out, "done") != 2 {
				t.Fatalf("a short job printed %q", out)
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(stopping)
		wait()
		t.Logf("%d short jobs succeeded", count)
	})
	t.Cleanup(stop)
	return stop
}

// A heldJob has had containers on both nodes, and cannot end until it is released.
type heldJob struct {
	app, gate string
	wait      func()
}

// hold starts such a job. With stock's daemons it is a word count whose reducers have yet to fetch anything.
func hold(t *testing.T, c *harness.Cluster) *heldJob {
	j := &heldJob{gate: filepath.Join(harness.TempDir(t, "gate"), "open")}
	block := fmt.Sprintf("pwd >%s.new.$$; mv %[1]s.new.$$ %[1]s.reached.$$; until [ -e %[1]s ]; do sleep 0.2; done", j.gate)
	const halfANode = "8192" // two of these and a master need both nodes
	j.wait = background(t, func(t harness.T) {
		if original == harness.Bobbin {
			c.RequireSuccess(t, c.Bobbin(t, "run", "-n", "2", "-m", halfANode, "--", "sh", "-c", "echo held; "+block).Run(t).App(t))
			return
		}
		dir := c.HDFS.TempDir(t)
		want := jobs.WriteWords(t, c.HDFS, dir+"/in", 2)
		jobs.MapReduce(t, c, "wordcount", "-Dmapreduce.map.memory.mb="+halfANode, "-Dmapreduce.job.reduces=2",
			"-Dmapreduce.job.reduce.slowstart.completedmaps=1",
			"-Dmapreduce.reduce.env.HELD=$("+block+")", // the launch script evaluates it
			dir+"/in", dir+"/out")
		jobs.CheckCounts(t, c.HDFS.Read(t, dir+"/out/part-r-00000")+c.HDFS.Read(t, dir+"/out/part-r-00001"), want)
	})
	harness.Eventually(t, "two containers at the gate", func() error {
		reached, _ := filepath.Glob(j.gate + ".reached.*")
		if len(reached) < 2 {
			return fmt.Errorf("%d have come", len(reached))
		}
		workDir, err := os.ReadFile(reached[0])
		j.app = harness.AppPattern.FindString(string(workDir))
		return err
	})
	return j
}

// release lets the job end, and checks its result.
func (j *heldJob) release(t *testing.T) {
	t.Helper()
	harness.WriteFile(t, j.gate, "")
	j.wait()
}
