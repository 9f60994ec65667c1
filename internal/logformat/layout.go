package logformat

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

// layout is an arrangement of the folders below ROOT/USER.
type layout string

const (
	bucketed layout = "bucketed" // bucket-logs-tfile/0042/APP
	named    layout = "named"    // logs-tfile/APP
	plain    layout = "plain"    // logs/APP; for IFile, the same as named
)

// layoutFor returns the layout that the installed Hadoop's readers expect.
func layoutFor(cfg *conf.Config) layout {
	if chosen := conf.LogLayout.Get(cfg); chosen != "auto" {
		return layout(chosen)
	}
	version, ok := installedVersion(cfg)
	since := func(release ...int) bool { return slices.Compare(version[:], release) >= 0 }
	switch {
	case !ok || since(3, 3):
		return bucketed
	case since(3, 2, 1), since(3, 1, 3) && !since(3, 2):
		return named
	}
	return plain
}

// installedVersion looks where Apache's tarball and Bigtop's packages put YARN's jars.
func installedVersion(cfg *conf.Config) (v [3]int, ok bool) {
	home, _ := cfg.LookupEnv("HADOOP_YARN_HOME")
	if home == "" {
		return v, false
	}
	for _, dir := range []string{"share/hadoop/yarn", "."} {
		jars, _ := filepath.Glob(filepath.Join(home, dir, "hadoop-yarn-common-*.jar"))
		for _, jar := range jars {
			if _, err := fmt.Sscanf(filepath.Base(jar), "hadoop-yarn-common-%d.%d.%d", &v[0], &v[1], &v[2]); err == nil {
				return v, true
			}
		}
	}
	return v, false
}

// format is an entry of yarn.log-aggregation.file-formats.
type format struct {
	indexed     bool // IFile, not TFile
	root        hadoopfs.Location
	suffix      string
	plainSuffix string
}

func (f format) appDir(l layout, user string, app ids.App) hadoopfs.Location {
	switch l {
	case bucketed:
		return f.root.Join(user, "bucket-"+f.suffix, fmt.Sprintf("%04d", app.Number%10000), app.String())
	case named:
		return f.root.Join(user, f.suffix, app.String())
	default:
		return f.root.Join(user, f.plainSuffix, app.String())
	}
}

// nodeName is how the names of a node's files begin.
func nodeName(node string) string { return strings.ReplaceAll(node, ":", "_") }
