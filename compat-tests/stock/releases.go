package stock

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// Release is a Hadoop other than the reference.
type Release struct {
	Version string

	java8    bool
	extra    []string // jars that its POMs leave out or get wrong
	programs string   // the release whose examples it runs, if not its own
}

// The releases that Bobbin is tried with.
var (
	Hadoop2_10 = Release{Version: "2.10.2", java8: true}
	Hadoop3_1  = Release{Version: "3.1.4", java8: true}
	Hadoop3_3  = Release{Version: "3.3.6", java8: true}
	Hadoop3_5  = Release{Version: "3.5.0", programs: HadoopVersion, extra: []string{"com.fasterxml.jackson.core:jackson-core:2.18.6"}}
)

// Fetch returns the release's YARN and MapReduce, set up to start quickly. It has no HDFS daemons,
// and of the programs only the examples.
func (r Release) Fetch(ctx context.Context) (h *Hadoop, err error) {
	h = &Hadoop{java8: r.java8, programsVersion: r.Version}
	if r.programs != "" {
		h.programsVersion = r.programs
	}
	if h.JavaHome, err = r.javaHome(ctx); err != nil {
		return nil, err
	}
	modules := slices.DeleteFunc(slices.Clone(libraryModules), func(m string) bool { return m == "hdfs" || m == "mapreduce-client-hs" })
	jars := slices.Concat(r.extra, artifacts(r.Version, "", modules))
	h.Home, err = Cached("hadoop-"+r.Version, jars, func(dir string) error {
		// The name of this jar, in this folder, is how Bobbin tells which Hadoop is installed.
		name, yarn := "hadoop-yarn-common-"+r.Version+".jar", filepath.Join(dir, "share/hadoop/yarn")
		if err := os.MkdirAll(yarn, 0o755); err != nil {
			return err
		}
		if err := os.Symlink("../common/lib/"+name, filepath.Join(yarn, name)); err != nil {
			return err
		}
		return copyJars(ctx, (&Hadoop{Home: dir}).Lib(), jars)
	})
	if err != nil {
		return nil, err
	}
	if h.programs, err = MavenAlone(ctx, "hadoop-programs", artifacts(h.programsVersion, "", []string{"mapreduce-examples"})...); err != nil {
		return nil, err
	}
	h.JavaHome, err = Cached("quick-java", []string{quickLauncher, h.Home, h.JavaHome}, func(dir string) error {
		if err := h.layOutJavaHome(dir); err != nil {
			return err
		}
		return h.writeLauncher(dir, "")
	})
	return h, err
}

func (r Release) javaHome(ctx context.Context) (string, error) {
	if !r.java8 {
		return findJavaHome()
	}
	if home := os.Getenv("JAVA8_HOME"); home != "" {
		return home, nil
	}
	dir, err := Cached("java8", "openjdk=8", func(dir string) error {
		return run(ctx, "micromamba", "create", "-q", "-y", "-p", filepath.Join(dir, "jdk"), "-c", "conda-forge", "openjdk=8")
	})
	if err != nil {
		return "", fmt.Errorf("release %s needs Java 8; set JAVA8_HOME or install micromamba: %w", r.Version, err)
	}
	return filepath.Join(dir, "jdk"), nil
}
