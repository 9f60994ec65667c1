package frameworks

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/compat-tests/jobs"
	"github.com/bobbin-yarn/bobbin/compat-tests/stock"
)

// With these, Spark has no way to an executor's output but the service, and retries nothing.
var dynamicAllocation = harness.Settings{
	"spark.dynamicAllocation.enabled":                 "true",
	"spark.dynamicAllocation.shuffleTracking.enabled": "false",
	"spark.dynamicAllocation.initialExecutors":        "1",
	"spark.dynamicAllocation.maxExecutors":            "1",
	"spark.dynamicAllocation.executorIdleTimeout":     "1s",
	"spark.dynamicAllocation.schedulerBacklogTimeout": "1s",
	"spark.shuffle.service.enabled":                   "true",
	"spark.shuffle.service.fetch.rdd.enabled":         "true",
	"spark.shuffle.readHostLocalDisk":                 "false",
	"spark.task.maxFailures":                          "1",
	"spark.stage.maxConsecutiveAttempts":              "1",
	"spark.locality.wait":                             "0",
	"spark.yarn.scheduler.heartbeat.interval-ms":      "200",
}

func TestSparkOutlivesItsExecutorsAndTheirNodeManager(t *testing.T) {
	t.Parallel()
	variants := map[string]harness.Settings{"Authenticated": {"spark.authenticate": "true"}}
	if all {
		variants["Open"] = nil
		variants["AES"] = harness.Settings{"spark.authenticate": "true", "spark.network.crypto.enabled": "true", "spark.network.crypto.saslFallback": "false"}
		variants["Pushing"] = harness.Settings{
			"spark.shuffle.push.enabled": "true", "spark.shuffle.push.mergersMinStaticThreshold": "1", "spark.shuffle.push.minShuffleSizeToWait": "0",
			"spark.serializer": "org.apache.spark.serializer.KryoSerializer",
			// Spark pushes only to nodes on which it already has executors.
			"spark.scheduler.minRegisteredResourcesRatio": "1", "spark.scheduler.maxRegisteredResourcesWaitingTime": "3min",
			"spark.dynamicAllocation.executorIdleTimeout": "20s",
		}
	}
	for name, settings := range variants {
		t.Run(name, func(t *testing.T) { sparkRecomputesNothing(t, "", settings) })
	}
	if all && harness.Current() == harness.AllBobbin {
		t.Run("AsItsUser", func(t *testing.T) { sparkRecomputesNothing(t, "alice", variants["Authenticated"]) })
	}
}

// startFor starts a cluster of one node. If a user is named, commands and their containers run as that user.
func startFor(t *testing.T, user string, o harness.Options) *harness.Cluster {
	o.Nodes, o.RunAsUser = 1, user != ""
	c := harness.Start(t, o)
	if o.RunAsUser {
		c.Env = append(c.Env, "HADOOP_USER_NAME="+user)
	}
	return c
}

func sparkRecomputesNothing(t *testing.T, user string, settings harness.Settings) {
	service := harness.NewSparkService(t, "spark2_shuffle", settings)
	c := startFor(t, user, harness.Options{Settings: harness.SparkServices(t, harness.Current(), service).With(harness.Settings{
		"yarn.nodemanager.recovery.enabled":                 "true",
		"yarn.client.nodemanager-connect.retry-interval-ms": "200",
	})})
	node, dir, signals := c.NMs[0], c.HDFS.TempDir(t), harness.TempDir(t, "signals")
	want := jobs.WriteWords(t, c.HDFS, dir+"/in", 3)
	jars, err := stock.FetchSparkNetwork(t.Context(), stock.SparkVersion)
	harness.Check(t, err)
	program, err := harness.PlainHadoop(t).Compile(t.Context(), "sparkjob", jars+"/*")
	harness.Check(t, err)
	args := []string{"--class", "TwoStages", "--conf", "spark.shuffle.service.name=" + service.Name, "--conf", "spark.yarn.stagingDir=" + dir}
	for key, value := range dynamicAllocation.With(service.Settings) {
		args = append(args, "--conf", key+"="+value)
	}
	driver := c.SparkSubmit(t, append(args, program, dir+"/in", dir+"/out", signals)...).Start(t)
	when := func(pause string, act func()) {
		driver.AwaitOutput(t, "paused: "+pause)
		act()
		harness.WriteFile(t, filepath.Join(signals, pause), "")
	}

	var written int64
	pushing := settings["spark.shuffle.push.enabled"] == "true"
	when("written", func() {
		if written = sparkBytes(t, node, "shuffle_*.data"); written == 0 || sparkBytes(t, node, "rdd_*") == 0 {
			t.Fatal("the executor left no shuffle output, or no cached block")
		}
		if node.Kind == harness.Bobbin {
			node.RequireBean(t, service.Name, "numCaughtExceptions", 0)
			if declined := strings.Contains(node.Output(), "declining pushed blocks"); declined != pushing {
				t.Errorf("the node declined a push: %v", declined)
			}
		}
		node.Kill()
		node.Start(t)
	})
	when("read", func() {
		if !pushing { // That makes Spark read its own host's disk after all.
			node.RequireBean(t, service.Name, "blockTransferRateBytes_count", written)
		}
	})
	when("removed", func() {
		harness.Eventually(t, "the service to remove the blocks", func() error {
			if left := sparkBytes(t, node, "shuffle_*.data") + sparkBytes(t, node, "rdd_*"); left > 0 {
				return fmt.Errorf("%d bytes are left", left)
			}
			return nil
		})
	})
	result := driver.Wait(t)
	if result.Code != 0 || strings.Contains(result.Stderr, "FetchFailed") {
		t.Fatalf("exit code %d:\n%s", result.Code, result.Output())
	}
	c.RequireSuccess(t, result.App(t))
	jobs.CheckCounts(t, readParts(t, c, dir+"/out/part-%05d", 3), want)
}

// sparkBytes adds up the executors' files whose names match.
func sparkBytes(t *testing.T, node *harness.Node, pattern string) (size int64) {
	paths, err := filepath.Glob(filepath.Join(node.LocalDir(), "usercache/*/appcache/*/blockmgr-*/*", pattern))
	harness.Check(t, err)
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			size += info.Size()
		}
	}
	return size
}

// readParts joins so many numbered files.
func readParts(t *testing.T, c *harness.Cluster, format string, count int) (text string) {
	for i := range count {
		text += c.HDFS.Read(t, fmt.Sprintf(format, i))
	}
	return text
}
