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
	HDFSWriteRetries    = Int("dfs.client.block.write.retries", 3, AtLeast(0))

	HDFSPrincipal          = String("dfs.namenode.kerberos.principal", "")
	HDFSTransferProtection = List("dfs.data.transfer.protection", "", protectionLevels)

	KeyProvider                = String("hadoop.security.key.provider.path", "")
	KeyProviderIgnoresNameNode = Bool("dfs.client.ignore.namenode.default.kms.uri", false)
	KMSTimeout                 = Duration("hadoop.security.kms.client.timeout", time.Minute, time.Second, AtLeast(time.Duration(0)))
	KMSFailovers               = Int("hadoop.security.kms.client.failover.max.retries", 0, AtLeast(0)) // if unset, one for each host
	KMSFailoverBase            = Duration("hadoop.security.kms.client.failover.sleep.base.millis", 100*time.Millisecond, time.Millisecond, AtLeast(time.Duration(0)))
	KMSFailoverMax             = Duration("hadoop.security.kms.client.failover.sleep.max.millis", 2*time.Second, time.Millisecond, AtLeast(time.Duration(0)))

	HDFSWebAddress       = String("dfs.namenode.http-address.*", "")
	HDFSSecureWebAddress = String("dfs.namenode.https-address.*", "")
	WebHDFSTimeout       = Duration("dfs.webhdfs.socket.read-timeout", time.Minute, time.Millisecond, AtLeast(time.Duration(0)))

	FileSystemClass   = String("fs.*.impl", "")
	MountTableEntry   = String("fs.viewfs.mounttable.*", "")
	DefaultMountTable = String("fs.viewfs.mounttable.default.name.key", "default")

	// WebHosts are the hosts that http: and https: resources may come from. A * stands for any text.
	WebHosts = List("bobbin.resources.web-hosts", "*")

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
