package harness

// LocalFS stands in for HDFS in a cluster whose tests need none, and starts no JVM. It has no client.
func LocalFS(t T) *HDFS {
	t.Helper()
	dir := TempDir(t, "fs")
	return &HDFS{URI: "file:///", hadoop: Hadoop(t), Settings: Settings{"mapreduce.jobhistory.done-dir": dir + "/done"}}
}
