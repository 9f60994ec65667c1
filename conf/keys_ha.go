package conf

import "time"

// StoreClassPrefix begins the names of stock's state stores.
const StoreClassPrefix = "org.apache.hadoop.yarn.server.resourcemanager.recovery."

// Where the ResourceManager keeps its state.
var (
	RMRecovery      = Bool("yarn.resourcemanager.recovery.enabled", false)
	RMStoreClass    = String("yarn.resourcemanager.store.class", StoreClassPrefix+"FileSystemRMStateStore")
	RMStoreURI      = String("yarn.resourcemanager.fs.state-store.uri", "${hadoop.tmp.dir}/yarn/system/rmstore")
	RMStoreFolder   = String("yarn.resourcemanager.leveldb-state-store.path", "${hadoop.tmp.dir}/yarn/system/rmstore")
	RMMaxStoredApps = declare("yarn.resourcemanager.state-store.max-completed-applications", "${"+RMMaxCompletedApps.Name()+"}", ParseInt,
		[]func(int) error{AtLeast(0)})

	RMStoreZnode      = String("yarn.resourcemanager.zk-state-store.parent-path", "/rmstore")
	RMStoreRootACL    = String("yarn.resourcemanager.zk-state-store.root-node.acl", "")
	RMStoreMaxRecord  = Int("yarn.resourcemanager.zk-max-znode-size.bytes", 1<<20, Between(1, 1<<30))
	RMStoreAppSplit   = Int("yarn.resourcemanager.zk-appid-node.split-index", 0)
	RMStoreTokenSplit = Int("yarn.resourcemanager.zk-delegation-token-node.split-index", 0)
)

// How ResourceManagers choose the active one.
var (
	RMClusterID       = String("yarn.resourcemanager.cluster-id", "")
	RMAutoFailover    = Bool("yarn.resourcemanager.ha.automatic-failover.enabled", true)
	RMEmbeddedElector = Bool("yarn.resourcemanager.ha.automatic-failover.embedded", true)
	RMCuratorElector  = Bool("yarn.resourcemanager.ha.curator-leader-elector.enabled", false)
	RMElectionZnode   = String("yarn.resourcemanager.ha.automatic-failover.zk-base-path", "/yarn-leader-election")
)

// How the ResourceManager reaches ZooKeeper.
var (
	ZKAddress = String("hadoop.zk.address", "")
	// ZKStoreAddress is how Hadoop 2.2 spelled ZKAddress.
	ZKStoreAddress = String("yarn.resourcemanager.zk.state-store.address", "")
	ZKTimeout      = Duration("hadoop.zk.timeout-ms", 10*time.Second, time.Millisecond, Between(time.Millisecond, day))
	ZKACL          = String("hadoop.zk.acl", "world:anyone:rwcda")
	ZKAuth         = String("hadoop.zk.auth", "")

	ZKPrincipal       = String("hadoop.zk.kerberos.principal", "")
	ZKKeytab          = String("hadoop.zk.kerberos.keytab", "")
	ZKServerPrincipal = String("hadoop.zk.server.principal", "")

	ZKTLS                = Bool("hadoop.zk.ssl.enabled", false) // unset, it follows RMZKTLS
	RMZKTLS              = Bool("yarn.resourcemanager.zk-client-ssl.enabled", false)
	ZKKeystore           = String("hadoop.zk.ssl.keystore.location", "")
	ZKKeystorePassword   = String("hadoop.zk.ssl.keystore.password", "")
	ZKTruststore         = String("hadoop.zk.ssl.truststore.location", "")
	ZKTruststorePassword = String("hadoop.zk.ssl.truststore.password", "")
)
