package frameworks

import (
	"path/filepath"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/compat-tests/jobs"
)

// The scripts reach the tasks as localized files, and the mapper works only if its variable does too.
func streamingCountsWords(t *testing.T, c *harness.Cluster) {
	local, dir := harness.TempDir(t, "streaming"), c.HDFS.TempDir(t)
	mapper := harness.WriteFile(t, filepath.Join(local, "split.sh"), "#!/bin/sh\nexec tr \"${SEPARATOR:?}\" '\\n'\n")
	reducer := harness.WriteFile(t, filepath.Join(local, "count.sh"), "#!/bin/sh\nuniq -c | while read -r count word; do echo \"$word $count\"; done\n")
	want := jobs.WriteWords(t, c.HDFS, dir+"/in", 1)
	jobs.RunMapReduce(t, c, c.Yarn("jar", c.Hadoop.Program("streaming"), "-files", mapper+","+reducer, "-Dmapreduce.job.maps=1",
		"-cmdenv", "SEPARATOR=[:blank:]", "-mapper", "split.sh", "-reducer", "count.sh", "-input", dir+"/in", "-output", dir+"/out"))
	jobs.CheckCounts(t, c.HDFS.Read(t, dir+"/out/part-00000"), want)
}
