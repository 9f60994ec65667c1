package jobs

import (
	"path/filepath"
	"time"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

// DisturbEachApp runs a job, and calls disturb once for each of its applications, when the first task has begun.
func DisturbEachApp(t harness.T, c *harness.Cluster, job func(harness.T), disturb func(app string)) {
	t.Helper()
	withTasks := func() map[string]bool {
		apps := map[string]bool{}
		logs, _ := filepath.Glob(filepath.Join(c.Dir, "nm*/logs/*/container_*_000002/stderr"))
		for _, log := range logs {
			apps[harness.AppPattern.FindString(log)] = true
		}
		return apps
	}
	seen, succeeded := withTasks(), make(chan bool, 1)
	disturbed := 0
	go func() { succeeded <- harness.Scoped(job) }()
	for {
		select {
		case ok := <-succeeded:
			if !ok || disturbed == 0 {
				t.Fatalf("the job succeeded: %v; %d applications were disturbed", ok, disturbed)
			}
			return
		case <-time.After(50 * time.Millisecond):
		}
		for app := range withTasks() {
			if !seen[app] {
				seen[app] = true
				disturbed++
				disturb(app)
			}
		}
	}
}
