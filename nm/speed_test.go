package nm_test

import (
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

func cpuTime(who int) time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(who, &usage) // it fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkShortContainers gives the CPU time of one container: that of the node with its master and
// ResourceManager, and that of the container's own processes.
func BenchmarkShortContainers(b *testing.B) {
	const batch = 100
	m := startCluster(b, settings{"yarn.nodemanager.local-dirs": b.TempDir()}).master(1)
	own, children, started := cpuTime(syscall.RUSAGE_SELF), cpuTime(syscall.RUSAGE_CHILDREN), 0
	for b.Loop() {
		var starts errgroup.Group
		starts.SetLimit(16)
		for range batch {
			starts.Go(func() error {
				_, token := m.grant()
				return outcome(m.startWith(token, &pb.ContainerLaunchContext{Command: []string{"true"}}))
			})
		}
		if err := starts.Wait(); err != nil {
			b.Fatal(err)
		}
		started += batch
		m.rm.await(b, "all have ended", func() bool { return len(m.rm.completions) == started })
	}
	b.ReportMetric(float64((cpuTime(syscall.RUSAGE_SELF)-own).Microseconds())/float64(started), "node-µs/container")
	b.ReportMetric(float64((cpuTime(syscall.RUSAGE_CHILDREN)-children).Microseconds())/float64(started), "shell-µs/container")
}
