package frameworks

import (
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/compat-tests/jobs"
)

func TestServiceOutlivesFailuresAndItsMaster(t *testing.T) {
	t.Parallel()
	jobs.HeadsAndWorkers(t, harness.Start(t, harness.Options{Nodes: 1}), "", "").Weather(t)
}
