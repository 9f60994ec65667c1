package harness

import "github.com/bobbin-yarn/bobbin/compat-tests/stock"

// LocalFS stands in for HDFS in a cluster whose tests need none, and starts no JVM. It has no client.
func LocalFS(t T) *HDFS {
	t.Helper()
	dir := TempDir(t, "fs")
	return &HDFS{URI: "file:///", hadoop: Hadoop(t), Settings: Settings{"mapreduce.jobhistory.done-dir": dir + "/done"}}
}

// NoHadoop is LocalFS for a cluster of Bobbin's daemons that runs no Java at all. It fetches nothing.
func NoHadoop() *HDFS { return &HDFS{URI: "file:///", hadoop: &stock.Hadoop{}} }
