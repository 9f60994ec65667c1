package frameworks

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/colinmarc/hdfs/v2"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/compat-tests/stock"
)

const flinkSettings = `
jobmanager.memory.process.size: 1024m
taskmanager.memory.process.size: 1024m
parallelism.default: 2
jobmanager.bind-host: localhost
taskmanager.bind-host: localhost
rest.bind-address: localhost
execution.checkpointing.interval: 500ms
execution.checkpointing.dir: %[1]s
containerized.master.env.JAVA_HOME: %[2]s
containerized.taskmanager.env.JAVA_HOME: %[2]s
env.java.opts.all: -XX:TieredStopAtLevel=1 --add-opens=java.base/java.lang=ALL-UNNAMED --add-opens=java.base/java.util=ALL-UNNAMED
yarn.heartbeat.interval: 1
`

const flinkLogging = `
rootLogger.level = INFO
rootLogger.appenderRef.main.ref = main
appender.main.name = main
appender.main.type = Console
appender.main.layout.type = PatternLayout
appender.main.layout.pattern = %d %p %c{1}: %m%n
`

// The kill comes once some output is committed. So a job that lost its state, or began again, would write lines twice.
func flinkOutlivesATaskManager(t *testing.T, c *harness.Cluster) {
	const numbers, keys = 20_000, 10
	lib, err := stock.FetchFlink(t.Context())
	harness.Check(t, err)
	plain := harness.PlainHadoop(t) // the quick JVM would move Hadoop's jars ahead of Flink's
	jar, err := plain.Compile(t.Context(), "flinkjob", lib+"/*")
	harness.Check(t, err)
	conf, dir := harness.TempDir(t, "flink"), c.HDFS.TempDir(t)
	harness.WriteFile(t, filepath.Join(conf, "config.yaml"), fmt.Sprintf(flinkSettings, c.HDFS.URI+dir+"/checkpoints", plain.JavaHome))
	logging := harness.WriteFile(t, filepath.Join(conf, "log4j.properties"), flinkLogging)
	client := harness.Client{Hadoop: plain, ConfDir: c.ConfDir}
	app := client.Java("-XX:TieredStopAtLevel=1", "-Dlog4j.configurationFile="+logging, "org.apache.flink.client.cli.CliFrontend", "run", "-t", "yarn-application",
		"-c", "RunningCounts", jar, fmt.Sprint(numbers), fmt.Sprint(keys), c.HDFS.URI+dir+"/out").
		WithEnv("FLINK_CONF_DIR="+conf, "FLINK_LIB_DIR="+lib, "CLASSPATH="+lib+"/*:"+c.ConfDir+":"+c.Hadoop.Lib()+"/*").Run(t).App(t)

	fs := c.HDFS.Client(t)
	harness.Eventually(t, "committed output", func() error {
		if r := c.Report(t, app); r.GetFinishTime() != 0 {
			t.Fatalf("the job has ended: %s", r.GetDiagnostics())
		}
		if len(flinkOutput(t, fs, dir+"/out")) == 0 {
			return errors.New("there is none")
		}
		return nil
	})
	harness.Check(t, syscall.Kill(c.ProcessWith(t, app, "org.apache.flink.yarn.YarnTaskExecutorRunner"), syscall.SIGKILL))
	c.RequireSuccess(t, app)

	var want []string
	for i := range numbers {
		want = append(want, fmt.Sprintln(i%keys, i/keys+1))
	}
	slices.Sort(want)
	if got := flinkOutput(t, fs, dir+"/out"); !slices.Equal(got, want) {
		t.Errorf("got %d lines, %d of them distinct; want each of %d once", len(got), len(slices.Compact(got)), len(want))
	}
	if ran := len(c.ContainerLogs(app, "taskmanager.out")); ran != 3 {
		t.Errorf("%d task managers ran, want two and a replacement", ran)
	}
}

// flinkOutput returns the committed lines, sorted.
func flinkOutput(t *testing.T, fs *hdfs.Client, dir string) (lines []string) {
	files, err := fs.ReadDir(dir)
	if !errors.Is(err, os.ErrNotExist) {
		harness.Check(t, err)
	}
	for _, f := range files {
		if strings.HasPrefix(f.Name(), "part-") {
			text, err := fs.ReadFile(dir + "/" + f.Name())
			harness.Check(t, err)
			lines = slices.AppendSeq(lines, strings.Lines(string(text)))
		}
	}
	slices.Sort(lines)
	return lines
}
