package jobs

import (
	_ "embed"
	"path/filepath"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

//go:embed wordcount.py
var sparkWordCount string

// Spark counts words on two executors, in deploy mode "client" or "cluster". Spark is told to retry nothing, so
// any failed task or fetch fails the job.
func Spark(t harness.T, c *harness.Cluster, mode string) {
	t.Helper()
	dir := c.HDFS.TempDir(t)
	want := WriteWords(t, c.HDFS, dir+"/in", 4)
	program := harness.WriteFile(t, filepath.Join(harness.TempDir(t, "spark"), "wordcount.py"), sparkWordCount)
	app := c.SparkSubmit(t, "--deploy-mode", mode, "--num-executors", "2",
		"--conf", "spark.task.maxFailures=1",
		"--conf", "spark.stage.maxConsecutiveAttempts=1",
		"--conf", "spark.scheduler.minRegisteredResourcesRatio=1",
		"--conf", "spark.scheduler.maxRegisteredResourcesWaitingTime=3min",
		program, dir+"/in", dir+"/out").Run(t).App(t)
	c.RequireSuccess(t, app)
	CheckCounts(t, c.HDFS.Read(t, dir+"/out/part-00000")+c.HDFS.Read(t, dir+"/out/part-00001"), want)
	if ran := len(c.ContainerLogs(app, "stderr")); ran != 3 {
		t.Fatalf("%d containers ran, want the master and two executors", ran)
	}
}
