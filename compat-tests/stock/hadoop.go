package stock

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// HadoopVersion is the release that Bobbin is held to.
const HadoopVersion = "3.4.2"

// Main classes. Hadoop's shell scripts are not published to Maven, and do little but choose one of these.
const (
	ResourceManager  = "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager"
	NodeManager      = "org.apache.hadoop.yarn.server.nodemanager.NodeManager"
	NameNode         = "org.apache.hadoop.hdfs.server.namenode.NameNode"
	DataNode         = "org.apache.hadoop.hdfs.server.datanode.DataNode"
	HistoryServer    = "org.apache.hadoop.mapreduce.v2.hs.JobHistoryServer"
	HAAdmin          = "org.apache.hadoop.hdfs.tools.DFSHAAdmin"
	FsShell          = "org.apache.hadoop.fs.FsShell"
	RunJar           = "org.apache.hadoop.util.RunJar"
	JobClient        = "org.apache.hadoop.mapred.JobClient"
	DistributedShell = "org.apache.hadoop.yarn.applications.distributedshell.Client"
)

var libraryModules = []string{
	"common", "hdfs", "hdfs-client", "yarn-client",
	"yarn-server-resourcemanager", "yarn-server-nodemanager", "yarn-server-web-proxy", "yarn-server-timelineservice",
	"mapreduce-client-app", "mapreduce-client-jobclient", "mapreduce-client-shuffle", "mapreduce-client-hs",
}

// The programs stay off every classpath, so that a job passes only if the node really delivered its jar.
var programModules = []string{"mapreduce-examples", "yarn-applications-distributedshell", "streaming", "distcp"}

// Hadoop is an installation in the cache, laid out so that the default container classpaths find it.
type Hadoop struct {
	Home     string
	JavaHome string

	programs, programsVersion string
	java8                     bool
}

// FetchHadoop returns the installation, downloading it on first use. It needs a JDK and Maven.
func FetchHadoop(ctx context.Context) (*Hadoop, error) {
	java, err := findJavaHome()
	if err != nil {
		return nil, err
	}
	home, err := Cached("hadoop-"+HadoopVersion, libraryModules, func(dir string) error {
		// HDFS's daemons insist on these folders, which only the release tarball has.
		for _, app := range []string{"hdfs", "datanode", "static"} {
			if err := os.MkdirAll(filepath.Join(dir, "share/hadoop/hdfs/webapps", app), 0o755); err != nil {
				return err
			}
		}
		return copyJars(ctx, (&Hadoop{Home: dir}).Lib(), HadoopArtifacts("", libraryModules...))
	})
	if err != nil {
		return nil, err
	}
	programs, err := MavenAlone(ctx, "hadoop-programs", HadoopArtifacts("", programModules...)...)
	return &Hadoop{Home: home, JavaHome: java, programs: programs, programsVersion: HadoopVersion}, err
}

// HadoopArtifacts gives the Maven coordinates of modules such as "yarn-client". The classifier may be empty.
func HadoopArtifacts(classifier string, modules ...string) []string {
	return artifacts(HadoopVersion, classifier, modules)
}

func artifacts(version, classifier string, modules []string) []string {
	var all []string
	for _, m := range modules {
		all = append(all, strings.TrimSuffix(fmt.Sprintf("org.apache.hadoop:hadoop-%s:%s:%s", m, version, classifier), ":"))
	}
	return all
}

// Lib is the folder of all library jars.
func (h *Hadoop) Lib() string { return filepath.Join(h.Home, "share/hadoop/common/lib") }

// Program is the jar of "mapreduce-examples", "yarn-applications-distributedshell", "streaming" or "distcp".
func (h *Hadoop) Program(module string) string {
	return filepath.Join(h.programs, fmt.Sprintf("hadoop-%s-%s.jar", module, h.programsVersion))
}

// Env is what Hadoop's scripts would export. Extra classpath entries go after Hadoop's own.
func (h *Hadoop) Env(confDir string, classpath ...string) []string {
	classpath = append([]string{confDir, h.Lib() + "/*", filepath.Join(h.Home, "share/hadoop/hdfs")}, classpath...)
	env := []string{"JAVA_HOME=" + h.JavaHome, "HADOOP_CONF_DIR=" + confDir, "CLASSPATH=" + strings.Join(classpath, ":")}
	for _, name := range []string{"HADOOP", "HADOOP_COMMON", "HADOOP_HDFS", "HADOOP_YARN", "HADOOP_MAPRED"} {
		env = append(env, name+"_HOME="+h.Home)
	}
	return env
}

// Java is the command line that runs a main class under Env. JVM flags may come before the class.
// Temporary files go to the working folder, since a killed JVM leaves them behind. LevelDB's library needs that as an absolute path.
func (h *Hadoop) Java(classAndArgs ...string) []string {
	java := []string{filepath.Join(h.JavaHome, "bin/java"), "-Djava.io.tmpdir=.", "-Dlibrary.leveldbjni.path=/proc/self/cwd"}
	if !h.java8 {
		java = append(java, "--add-opens=java.base/java.lang=ALL-UNNAMED")
	}
	return append(java, classAndArgs...)
}

// Yarn is the command line of `yarn command args...`. As in stock's script, an unknown command is taken for a class.
func (h *Hadoop) Yarn(command string, args ...string) []string {
	const cli = "org.apache.hadoop.yarn.client.cli."
	switch command {
	case "app", "application", "applicationattempt", "container":
		return h.Java(append([]string{cli + "ApplicationCLI", command}, args...)...)
	case "jar":
		command = RunJar
	case "rmadmin":
		command = cli + "RMAdminCLI"
	case "cluster", "logs", "node", "queue", "top":
		command = cli + strings.ToUpper(command[:1]) + command[1:] + "CLI"
	}
	return h.Java(append([]string{command}, args...)...)
}
