package upstream

import (
	"archive/zip"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bobbin-yarn/bobbin/compat-tests/stock"
)

var (
	testTools = []string{
		"junit:junit:4.13.2", "org.assertj:assertj-core:3.12.2", "org.mockito:mockito-core:2.28.2",
		"net.bytebuddy:byte-buddy:1.14.19", "net.bytebuddy:byte-buddy-agent:1.14.19",
	}
	// The first of these holds the capacity-scheduler.xml that the tests expect.
	testJars = []string{
		"yarn-server-tests", "yarn-server-resourcemanager", "mapreduce-client-jobclient", "mapreduce-client-app",
		"yarn-common", "hdfs", "common",
	}
	// Hadoop publishes these modules' tests only as source.
	testSources = []string{"yarn-client", "yarn-applications-distributedshell", "streaming"}
	// The tests want these of the sources' files on their classpath.
	testResources = []string{"resource-profiles.json", "yarn-site.xml", "log4j.properties", "a.txt", "b.txt"}
)

// suite is Hadoop's tests, ready to run.
type suite struct {
	sources   string
	classpath []string // the stand-in comes first
}

var fetchSuite = sync.OnceValues(func() (suite, error) {
	ctx := context.Background()
	hadoop, err := stock.FetchHadoop(ctx)
	if err != nil {
		return suite{}, err
	}
	tools, err := stock.Maven(ctx, "upstream-tools", testTools...)
	if err != nil {
		return suite{}, err
	}
	jars, err := stock.MavenAlone(ctx, "upstream-tests",
		slices.Concat(stock.HadoopArtifacts("tests", testJars...), stock.HadoopArtifacts("test-sources", testSources...))...)
	if err != nil {
		return suite{}, err
	}
	jar := func(module, classifier string) string {
		return filepath.Join(jars, fmt.Sprintf("hadoop-%s-%s-%s.jar", module, stock.HadoopVersion, classifier))
	}
	classpath := []string{tools + "/*", hadoop.Lib() + "/*", hadoop.Program("yarn-applications-distributedshell"), hadoop.Program("streaming")}
	for _, module := range testJars {
		classpath = append(classpath, jar(module, "tests"))
	}
	built, err := stock.Cached("upstream-classes", [][]string{classpath, testSources, classNames()}, func(dir string) error {
		for _, module := range testSources {
			if err := unzip(jar(module, "test-sources"), filepath.Join(dir, "src", module)); err != nil {
				return err
			}
		}
		return compileListedClasses(hadoop, dir, classpath)
	})
	if err != nil {
		return suite{}, err
	}
	standIn, err := hadoop.Compile(ctx, "standin", classpath...)
	return suite{filepath.Join(built, "src"), slices.Concat([]string{standIn, filepath.Join(built, "classes")}, classpath)}, err
})

func classNames() (names []string) {
	for _, c := range classes {
		names = append(names, "org.apache.hadoop."+c.name)
	}
	return names
}

func unzip(archive, dir string) error {
	files, err := zip.OpenReader(archive)
	if err != nil {
		return err
	}
	defer files.Close()
	return os.CopyFS(dir, files)
}

// compileListedClasses compiles the listed classes that come as source, and what they use.
func compileListedClasses(hadoop *stock.Hadoop, dir string, classpath []string) error {
	roots, _ := filepath.Glob(filepath.Join(dir, "src/*"))
	args := []string{
		"-nowarn", "-proc:none", "-encoding", "UTF-8", "-d", filepath.Join(dir, "classes"),
		"-cp", strings.Join(classpath, ":"), "-sourcepath", strings.Join(roots, ":"),
	}
	for _, name := range classNames() {
		found, _ := filepath.Glob(filepath.Join(dir, "src/*", strings.ReplaceAll(name, ".", "/")+".java"))
		args = append(args, found...)
	}
	if out, err := exec.Command(filepath.Join(hadoop.JavaHome, "bin/javac"), args...).CombinedOutput(); err != nil {
		return fmt.Errorf("javac: %w\n%s", err, out)
	}
	return nil
}

// resource returns the text of a file at the top of the tests' sources.
func (s suite) resource(name string) (string, error) {
	found, _ := filepath.Glob(filepath.Join(s.sources, "*", name))
	if len(found) == 0 {
		return "", &fs.PathError{Op: "find", Path: name, Err: fs.ErrNotExist}
	}
	text, err := os.ReadFile(found[0])
	return string(text), err
}
