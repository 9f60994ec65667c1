package conf

import (
	"fmt"
	"path/filepath"
	"slices"
)

// A Release is a Hadoop version's first three numbers.
type Release [3]int

// Since reports whether the release is that one or a later one.
func (r Release) Since(numbers ...int) bool { return slices.Compare(r[:], numbers) >= 0 }

// InstalledHadoop returns the release in HADOOP_YARN_HOME. It looks where Apache's tarball and Bigtop's packages put YARN's jars.
func (c *Config) InstalledHadoop() (r Release, found bool) {
	home, _ := c.LookupEnv("HADOOP_YARN_HOME")
	if home == "" {
		return Release{}, false
	}
	for _, dir := range []string{"share/hadoop/yarn", "."} {
		jars, _ := filepath.Glob(filepath.Join(home, dir, "hadoop-yarn-common-*.jar"))
		for _, jar := range jars {
			if _, err := fmt.Sscanf(filepath.Base(jar), "hadoop-yarn-common-%d.%d.%d", &r[0], &r[1], &r[2]); err == nil {
				return r, true
			}
		}
	}
	return Release{}, false
}

// ContainerVariables names the NodeManager's variables that pass to containers.
// Hadoop 2 passes on its whole environment, secrets included, and its default
// class paths count on two variables that a whitelist need not name.
func (c *Config) ContainerVariables() []string {
	names := SplitList(NMEnvWhitelist.Get(c))
	if r, found := c.InstalledHadoop(); found && !r.Since(3) {
		for _, name := range []string{"HADOOP_CONF_DIR", "HADOOP_MAPRED_HOME"} {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
