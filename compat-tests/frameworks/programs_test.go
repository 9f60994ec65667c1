package frameworks

import (
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

// TestPrograms runs the programs that need nothing but a cluster with default settings.
func TestPrograms(t *testing.T) {
	run := func(name string, scenario func(*testing.T, *harness.Cluster)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, harness.Shared(t))
		})
	}
	run("Streaming", streamingCountsWords)
	run("DistCp", distCpCopiesATree)
	if all {
		run("Flink", flinkOutlivesATaskManager)
		run("Storm", stormCountsWords)
	}
}
