package check

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
)

// homes says where keys belong, and in which files their reader never looks. Hadoop's daemons
// load hdfs-site.xml and mapred-site.xml only when some class asks, after they have read their own keys.
var homes = []struct {
	prefix, home string
	astray       []string
}{
	{conf.CapacityPrefix, "capacity-scheduler.xml", []string{"mapred-site.xml", "hdfs-site.xml"}},
	{"yarn.scheduler.", "yarn-site.xml", []string{"mapred-site.xml", "hdfs-site.xml"}},
	{"yarn.resourcemanager.", "yarn-site.xml", []string{"mapred-site.xml", "hdfs-site.xml"}},
	{"yarn.nodemanager.", "yarn-site.xml", []string{"mapred-site.xml", "hdfs-site.xml", "capacity-scheduler.xml"}},
	{"yarn.log-aggregation.retain-", "", nil}, // the JobHistory server's
	{"yarn.log-aggregation", "yarn-site.xml", []string{"mapred-site.xml", "hdfs-site.xml", "capacity-scheduler.xml"}},
	{"yarn.app.mapreduce.", "mapred-site.xml", []string{"capacity-scheduler.xml"}},
	{"mapreduce.", "mapred-site.xml", []string{"capacity-scheduler.xml"}},
}

// homeOf returns the file to which a setting should move, or "".
func homeOf(s conf.Setting) string {
	for _, h := range homes {
		if strings.HasPrefix(s.Key, h.prefix) {
			if slices.Contains(h.astray, filepath.Base(s.Source.File)) {
				return h.home
			}
			break
		}
	}
	return ""
}

// misplaced finds keys in a file that their daemon does not read, unless they only repeat the right file.
func (c *checker) misplaced() {
	type pair struct{ key, value string }
	atHome := map[pair]bool{}
	for _, s := range c.written {
		if homeOf(s) == "" {
			atHome[pair{s.Key, plain(s)}] = true
		}
	}
	for _, s := range c.written {
		if home := homeOf(s); home != "" && !atHome[pair{s.Key, plain(s)}] {
			c.add(about(s, Warning, "Hadoop does not look for it in this file", "Move it to "+home+"."))
		}
	}
}

// repeated finds a key with two values in one file, or a key of the daemons with two in any files.
// For other keys, a later file is the usual way to override an earlier one.
func (c *checker) repeated() {
	inForce := map[string]conf.Setting{}
	for _, s := range c.written {
		if homeOf(s) != "" {
			continue
		}
		earlier, seen := inForce[s.Key]
		winner, loser := s, earlier
		if earlier.Final {
			winner, loser = earlier, s
		}
		inForce[s.Key] = winner
		ours := strings.HasPrefix(s.Key, "yarn.") && !strings.HasPrefix(s.Key, "yarn.app")
		if seen && plain(s) != plain(earlier) && (ours || s.Source.File == earlier.Source.File) {
			problem := fmt.Sprintf("it is set twice, and the other value, at %s:%d, wins", filepath.Base(winner.Source.File), winner.Source.Line)
			c.add(about(loser, Warning, problem, "Remove one."))
		}
	}
}

func plain(s conf.Setting) string { return strings.TrimSpace(s.Raw) }
