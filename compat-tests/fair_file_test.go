package compat

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

func TestAnAllocationFileOnHDFSIsWatched(t *testing.T) {
	t.Parallel()
	fs := harness.SharedHDFS(t)
	dir := strings.TrimPrefix(fs.TempDir(t), fs.URI)
	fs.Write(t, dir+"/fair.xml", []byte(`<allocations xmlns:xi="http://www.w3.org/2001/XInclude"><queue name="etl">
		<xi:include href="weight.xml"><xi:fallback><weight>2</weight></xi:fallback></xi:include></queue></allocations>`))
	c := harness.New(t, harness.Options{Nodes: 1, HDFS: fs, Settings: harness.Settings{
		"yarn.resourcemanager.scheduler.class": "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler",
		"yarn.scheduler.fair.allocation.file":  "hdfs://" + dir + "/fair.xml",
	}})
	c.RM.Kind = harness.Bobbin // stock ignores includes
	c.RM.Start(t)
	weighs := func(want float32) error {
		if got := harness.Call(t, c, protocols.GetQueueInfo, &pb.GetQueueInfoRequest{QueueName: new("etl")}).GetQueueInfo().GetWeight(); got != want {
			return fmt.Errorf("the weight is %v, want %v", got, want)
		}
		return nil
	}
	harness.Check(t, weighs(2))
	fs.Write(t, dir+"/weight.xml", []byte("<weight>3</weight>"))
	harness.Eventually(t, "a reload", func() error { return weighs(3) })
}
