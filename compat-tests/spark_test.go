package compat

import (
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/compat-tests/jobs"
)

func TestSparkClientMode(t *testing.T) {
	t.Parallel()
	jobs.Spark(t, harness.Shared(t), "client")
}

func TestSparkClusterMode(t *testing.T) {
	t.Parallel()
	jobs.Spark(t, harness.Shared(t), "cluster")
}
