package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

const (
	shortContainers = 100
	startsAtOnce    = 16
)

var _ = add(group{"containers", 65, func(t harness.T, s *side) []figure {
	c := startRoomyNode(t, s, nil)
	master, app := c.UnmanagedMaster(t)
	rates, shares := make([]float64, 3), make([]float64, 3)
	for i := range rates {
		rates[i] = containerRate(t, master)
		awaitTidy(t, c)
		shares[i] = 100 * rates[i] / scriptRate(t, c, app)
	}
	t.Logf("samples: %.0f, %.0f%%", rates, shares)
	return []figure{
		{title: "Short containers a second through one NM", value: median(rates), samples: len(rates), moreIsBetter: true},
		{title: "That, against its launch script run with no daemon", unit: "%", value: median(shares), samples: len(rates), moreIsBetter: true},
	}
}})

// startRoomyNode starts a cluster whose one node takes hundreds of containers at once.
func startRoomyNode(t harness.T, s *side, more harness.Settings) *harness.Cluster {
	o := options(s.Pairing)
	o.Settings = more.With(harness.Settings{
		"yarn.nodemanager.resource.memory-mb":                                      fmt.Sprint(2 * shortContainers * 1024),
		"yarn.scheduler.capacity.per-node-heartbeat.maximum-offswitch-assignments": fmt.Sprint(shortContainers),
	})
	return harness.Start(t, o)
}

func poll(t harness.T, master *client.Master) *pb.AllocateResponse {
	time.Sleep(10 * time.Millisecond)
	news, err := master.Allocate(context.Background(), 0)
	harness.Check(t, err)
	return news
}

func gather(t harness.T, master *client.Master, count int) (granted []*pb.Container) {
	master.Ask(client.Ask{Count: int32(count), Size: &pb.Resource{Memory: new(int64(1024)), VirtualCores: new(int32(1))}})
	for len(granted) < count {
		granted = append(granted, poll(t, master).GetAllocatedContainers()...)
	}
	return granted
}

// containerRate gathers its grants first, and then times the way from the first start to the last end that the RM reports.
func containerRate(t harness.T, master *client.Master) float64 {
	ctx, granted := context.Background(), gather(t, master, shortContainers)
	return shortContainers / seconds(func() {
		inParallel(t, func(i int) error {
			_, err := master.Nodes.Start(ctx, granted[i], &pb.ContainerLaunchContext{Command: []string{"true"}})
			return err
		})
		for ended := 0; ended < shortContainers; {
			for _, status := range poll(t, master).GetCompletedContainerStatuses() {
				if ended++; status.GetExitStatus() != 0 {
					t.Fatalf("a container failed: %s", status.GetDiagnostics())
				}
			}
		}
	})
}

// awaitTidy keeps the node's clearing up from slowing what is timed next.
func awaitTidy(t harness.T, c *harness.Cluster) {
	harness.Eventually(t, "the containers' folders to go", func() error {
		if left, _ := filepath.Glob(c.NMs[0].LocalDir() + "/usercache/*/appcache/*/container_*"); left != nil {
			return fmt.Errorf("%d are left", len(left))
		}
		return nil
	})
}

// scriptRate runs a script that the node wrote, as often and as many at once.
func scriptRate(t harness.T, c *harness.Cluster, app string) float64 {
	dir := harness.TempDir(t, "script")
	for _, script := range c.ContainerLogs(app, "launch_container.sh") {
		harness.WriteFile(t, dir+"/launch_container.sh", script)
		break
	}
	return shortContainers / seconds(func() {
		inParallel(t, func(int) error {
			return (&exec.Cmd{Path: "/bin/bash", Args: []string{"bash", "launch_container.sh"}, Dir: dir}).Run()
		})
	})
}

func inParallel(t harness.T, start func(i int) error) {
	var group errgroup.Group
	group.SetLimit(startsAtOnce)
	for i := range shortContainers {
		group.Go(func() error { return start(i) })
	}
	harness.Check(t, group.Wait())
}
