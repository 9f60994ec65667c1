package main

import (
	"context"
	"fmt"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

const secureSamples = 21

// Stock has no figure: its NM cannot run containers as their users without a native helper that is not on Maven.
var _ = add(group{"secure", 85, func(t harness.T, s *side) (figures []figure) {
	if s.RM == harness.Stock {
		return nil
	}
	o := options(s.Pairing)
	o.Settings = harness.Settings{"yarn.nodemanager.resource.memory-mb": fmt.Sprint(2 * secureSamples * 1024)}
	plain := privateStarts(t, harness.Start(t, o), nil)

	o.HDFS, o.RunAsUser = harness.StartSecureHDFS(t, harness.Security{}), true
	alice := harness.Start(t, o).As(t, "alice")
	secure := privateStarts(t, alice, alice.FileTokens(t).Bytes())

	for i, title := range []string{"Start of a container with a private resource", "Submit, to a master with a private resource"} {
		figures = append(figures,
			figure{title: title, unit: "ms", value: plain[i], samples: secureSamples},
			figure{title: title + ": what Kerberos, privacy and running as the user add", unit: "ms", value: secure[i] - plain[i], samples: secureSamples})
	}
	return figures
}})

// privateStarts returns the median times to a running command, for a further container of an
// application and for a new application. Each fetches a file of 100 kB that the node has not seen.
func privateStarts(t harness.T, c *harness.Cluster, credentials []byte) [2]float64 {
	dir, files := c.HDFS.TempDir(t), 0
	timeStart := func(start func(*pb.ContainerLaunchContext)) float64 {
		files++
		path := fmt.Sprint(dir, "/", files)
		c.HDFS.Write(t, path, make([]byte, 100_000))
		resources := []*pb.StringLocalResourceMap{{Key: new("file"), Value: c.HDFS.Resource(t, path, pb.LocalResourceVisibility_PRIVATE)}}
		return 1000 * secondsToCommand(t, func(command []string) {
			start(&pb.ContainerLaunchContext{Command: command, LocalResources: resources, Tokens: credentials})
		})
	}
	var further, first []float64
	master, _ := c.UnmanagedMaster(t)
	for _, granted := range gather(t, master, secureSamples) {
		further = append(further, timeStart(func(launch *pb.ContainerLaunchContext) {
			_, err := master.Nodes.Start(context.Background(), granted, launch)
			harness.Check(t, err)
		}))
		var app string
		first = append(first, timeStart(func(launch *pb.ContainerLaunchContext) {
			app = c.Submit(t, launch, func(s *pb.ApplicationSubmissionContext) { s.CancelTokensWhenComplete = new(false) })
		}))
		c.AwaitEnd(t, app)
	}
	t.Logf("samples: %.0f, %.0f", further, first)
	return [2]float64{median(further), median(first)}
}
