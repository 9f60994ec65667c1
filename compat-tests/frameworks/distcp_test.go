package frameworks

import (
	"math/rand/v2"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/compat-tests/jobs"
)

func distCpCopiesATree(t *testing.T, c *harness.Cluster) {
	dir, large := c.HDFS.TempDir(t), make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(large) // it never fails
	files := map[string]string{"a/b/größe 1.txt": "text\n", "a/large": string(large), "same": "already there"}
	for name, data := range files {
		c.HDFS.Write(t, dir+"/from/"+name, []byte(data))
	}
	files["empty"] = ""
	harness.Check(t, c.HDFS.Client(t).CreateEmptyFile(dir+"/from/empty"))
	c.HDFS.Write(t, dir+"/to/same", []byte(files["same"]))
	c.HDFS.Write(t, dir+"/to/a/large", []byte("outdated"))

	counters := jobs.RunMapReduce(t, c, c.Program(c.Hadoop.Program("distcp"), "org.apache.hadoop.tools.DistCp", "-update", "-m", "2", dir+"/from", dir+"/to"))
	if counters["Files Copied"] != 3 || counters["Files Skipped"] != 1 {
		t.Errorf("the counters are %v, want 3 files copied and 1 skipped", counters)
	}
	for name, want := range files {
		if got := c.HDFS.Read(t, dir+"/to/"+name); got != want {
			t.Errorf("%s differs: it has %d bytes, and its source %d", name, len(got), len(want))
		}
	}
}
