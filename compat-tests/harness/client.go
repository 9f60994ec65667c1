package harness

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/bobbin-yarn/bobbin/compat-tests/stock"
)

// Client builds the commands of a user whose HADOOP_CONF_DIR is ConfDir.
type Client struct {
	Hadoop  *stock.Hadoop
	ConfDir string
	Env     []string // such as the user's ticket cache
}

func (c Client) command(args []string, classpath ...string) Cmd {
	return Cmd{Args: args, Env: append(c.Hadoop.Env(c.ConfDir, classpath...), c.Env...)}
}

// Java runs a main class of Hadoop's, such as stock.FsShell.
func (c Client) Java(classAndArgs ...string) Cmd { return c.command(c.Hadoop.Java(classAndArgs...)) }

// Program runs a main class from a jar, such as one from Compile.
func (c Client) Program(jar string, classAndArgs ...string) Cmd {
	return c.command(c.Hadoop.Java(classAndArgs...), jar)
}

// Yarn is stock's `yarn`: jar, application, applicationattempt, container, node, queue, cluster, logs, rmadmin, top.
func (c Client) Yarn(command string, args ...string) Cmd {
	return c.command(c.Hadoop.Yarn(command, args...))
}

// FS is stock's `hadoop fs`.
func (c Client) FS(args ...string) Cmd { return c.Java(append([]string{stock.FsShell}, args...)...) }

// Example is `yarn jar hadoop-mapreduce-examples.jar`.
func (c Client) Example(args ...string) Cmd {
	return c.Yarn("jar", append([]string{c.Hadoop.Program("mapreduce-examples")}, args...)...)
}

// DistributedShell is stock's DistributedShell client, with its own jar for the master.
func (c Client) DistributedShell(args ...string) Cmd {
	jar := c.Hadoop.Program("yarn-applications-distributedshell")
	return c.Program(jar, append([]string{stock.DistributedShell, "-jar", jar, "-master_memory", "512"}, args...)...)
}

// Bobbin is our binary.
func (c Client) Bobbin(t T, args ...string) Cmd {
	t.Helper()
	return c.command(append([]string{Binary(t)}, args...))
}

// SparkSubmit is `spark-submit --master yarn`, with Spark's jars already on every node.
func (c Client) SparkSubmit(t T, args ...string) Cmd {
	t.Helper()
	spark, err := stock.FetchSpark(context.Background())
	Check(t, err)
	submit := []string{filepath.Join(spark.Home, "bin/spark-submit"), "--master", "yarn"}
	for _, setting := range []string{
		"spark.yarn.jars=local:" + spark.Home + "/jars/*",
		"spark.pyspark.python=" + spark.Python,
		"spark.yarn.appMasterEnv.SPARK_LOCAL_IP=127.0.0.1",
		"spark.executorEnv.SPARK_LOCAL_IP=127.0.0.1",
		"spark.ui.enabled=false",
	} {
		submit = append(submit, "--conf", setting)
	}
	return Cmd{Args: slices.Concat(submit, args), Env: []string{
		"JAVA_HOME=" + c.Hadoop.JavaHome, "HADOOP_CONF_DIR=" + c.ConfDir, "SPARK_HOME=" + spark.Home, "SPARK_LOCAL_IP=127.0.0.1",
	}}.WithEnv(c.Env...)
}
