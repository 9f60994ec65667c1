package load_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/client/internal/minicluster"
	"github.com/bobbin-yarn/bobbin/client/load"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

var quick = map[string]string{
	"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": "20",
	"yarn.scheduler.capacity.maximum-am-resource-percent":     "1",
}

func small() load.Shape {
	s := load.DefaultShape()
	s.Nodes, s.Apps, s.ContainerTime, s.Interval = 8, 4, 10*time.Millisecond, 20*time.Millisecond
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runUntil measures until that many containers have finished.
func runUntil(t *testing.T, l *load.Load, count int64) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); count > 0; {
		report, err := l.Measure(t.Context(), 100*time.Millisecond)
		check(t, err)
		if report.Aborted+report.Resyncs > 0 || time.Now().After(deadline) {
			t.Fatalf("%d containers are still to finish after:\n%s", count, report)
		}
		if a := report.Allocate; a.Calls > 0 && (a.P50 <= 0 || a.P50 > a.P99 || a.P99 > a.Max) {
			t.Fatalf("the percentiles are out of order:\n%s", report)
		}
		count -= report.Finished
	}
}

func TestContainersGoRoundAndNothingIsLeftBehind(t *testing.T) {
	for name, change := range map[string]func(*load.Shape){
		"a full cluster": func(*load.Shape) {},
		"a fixed rate":   func(s *load.Shape) { s.Rate, s.NodesPerConnection = 2000, 3 },
		"a mixture":      func(s *load.Shape) { s.Users, s.Sizes, s.PreferredHosts = 2, []int64{1024, 3072}, 3 },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg, shape := minicluster.ResourceManager(t, quick), small()
			change(&shape)
			l, err := load.Start(t.Context(), cfg, shape)
			check(t, err)
			runUntil(t, l, 500) // more than the cluster holds, so room has been reused
			check(t, l.Stop())

			rm := client.New(client.RMEndpoint(cfg, conf.RMAddress), hadooprpc.ClientOptions{}, nil)
			defer rm.Close()
			gone, err := rm.Nodes(t.Context(), pb.NodeState_NS_SHUTDOWN)
			check(t, err)
			ended, err := rm.Applications(t.Context(), &pb.GetApplicationsRequest{ApplicationStates: []pb.YarnApplicationState{pb.YarnApplicationState_FINISHED}})
			check(t, err)
			if len(gone) != shape.Nodes || len(ended) != shape.Apps {
				t.Errorf("%d nodes have left and %d applications have finished", len(gone), len(ended))
			}
		})
	}
}

func TestRealNodesAreRefusedUnlessAllowed(t *testing.T) {
	cfg, shape := minicluster.For(t, quick), small()
	if _, err := load.Start(t.Context(), cfg, shape); !errors.Is(err, load.ErrRealNodes) {
		t.Fatalf("beside a real node: %v", err)
	}
	shape.BesideRealNodes = true
	l, err := load.Start(t.Context(), cfg, shape)
	check(t, err)
	runUntil(t, l, 300) // a grant on the real node would count as aborted
	check(t, l.Stop())
}

func TestBadShapesAreNamed(t *testing.T) {
	cfg := minicluster.ResourceManager(t, quick)
	for want, change := range map[string]func(*load.Shape){
		"number of nodes": func(s *load.Shape) { s.Nodes = 0 },
		"container sizes": func(s *load.Shape) { s.Sizes = []int64{1 << 30} },
		"positive":        func(s *load.Shape) { s.Interval = 0 },
		"nowhere":         func(s *load.Shape) { s.Queues = []string{"nowhere"} },
	} {
		shape := small()
		change(&shape)
		if _, err := load.Start(t.Context(), cfg, shape); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error about %q, got %v", want, err)
		}
	}
}
