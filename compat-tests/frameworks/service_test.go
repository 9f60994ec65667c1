package frameworks

import (
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/compat-tests/jobs"
)

func TestServiceOutlivesFailuresAndItsMaster(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{Nodes: 1, Settings: harness.Settings{
		"yarn.resourcemanager.recovery.enabled":                            "true",
		"yarn.resourcemanager.store.class":                                 "org.apache.hadoop.yarn.server.resourcemanager.recovery.LeveldbRMStateStore",
		"yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms": "0",
	}})
	jobs.HeadsAndWorkers(t, c, "", "").Weather(t)
}
