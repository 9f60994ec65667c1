package conf

import "time"

// The file systems that hold resources and aggregated logs.
var (
	DefaultFS = String("fs.defaultFS", "file:///")

	HDFSNameNodes       = List("dfs.ha.namenodes.*", "")
	HDFSNameNodeAddress = String("dfs.namenode.rpc-address.*", "")
	HDFSFailovers       = Int("dfs.client.failover.max.attempts", 15, AtLeast(0))
	HDFSFailoverBase    = Duration("dfs.client.failover.sleep.base.millis", 500*time.Millisecond, time.Millisecond, AtLeast(time.Duration(0)))
	HDFSFailoverMax     = Duration("dfs.client.failover.sleep.max.millis", 15*time.Second, time.Millisecond, AtLeast(time.Duration(0)))
	HDFSReadRetries     = Int("dfs.client.max.block.acquire.failures", 3, AtLeast(0))
	HDFSReadRetryWindow = Duration("dfs.client.retry.window.base", 3*time.Second, time.Millisecond, AtLeast(time.Duration(0)))
	HDFSSocketTimeout   = Duration("dfs.client.socket-timeout", time.Minute, time.Millisecond, AtLeast(time.Duration(0)))
	HDFSUseHostname     = Bool("dfs.client.use.datanode.hostname", false)
	HDFSReplication     = Int("dfs.replication", 3, AtLeast(1))
	HDFSBlockSize       = Size("dfs.blocksize", 128<<20, AtLeast[int64](1))

	IPCConnectTimeout       = Duration("ipc.client.connect.timeout", 20*time.Second, time.Millisecond, AtLeast(time.Duration(0)))
	IPCConnectRetries       = Int("ipc.client.connect.max.retries", 10, AtLeast(0))
	IPCConnectRetryInterval = Duration("ipc.client.connect.retry.interval", time.Second, time.Millisecond, AtLeast(time.Duration(0)))
	IPCCallTimeout          = Duration("ipc.client.rpc-timeout.ms", 2*time.Minute, time.Millisecond)
	IPCMaxIdleTime          = Duration("ipc.client.connection.maxidletime", 10*time.Second, time.Millisecond)
)

// The NodeManager's resource cache.
var (
	CacheTargetMB        = Int("yarn.nodemanager.localizer.cache.target-size-mb", 10240, AtLeast(0))
	CacheCleanupInterval = Duration("yarn.nodemanager.localizer.cache.cleanup.interval-ms", 10*time.Minute, time.Millisecond, AtLeast(time.Millisecond))
	PublicFetches        = Int("yarn.nodemanager.localizer.fetch.thread-count", 4, AtLeast(1))
)
