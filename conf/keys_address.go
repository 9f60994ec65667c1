package conf

// Where the daemons listen, and how others find them.
var (
	RMAddress          = rmAddress("yarn.resourcemanager.address", 8032)
	RMSchedulerAddress = rmAddress("yarn.resourcemanager.scheduler.address", 8030)
	RMTrackerAddress   = rmAddress("yarn.resourcemanager.resource-tracker.address", 8031)
	RMAdminAddress     = rmAddress("yarn.resourcemanager.admin.address", 8033)
	RMWebAddress       = rmAddress("yarn.resourcemanager.webapp.address", 8088).orHTTPS("yarn.resourcemanager.webapp.https.address", 8090)

	NMAddress    = nmAddress("yarn.nodemanager.address", 0)
	NMWebAddress = nmAddress("yarn.nodemanager.webapp.address", 8042).orHTTPS("yarn.nodemanager.webapp.https.address", 8044)

	rmHostname   = String("yarn.resourcemanager.hostname", "0.0.0.0")
	rmHostnameOf = String("yarn.resourcemanager.hostname.*", "")
	rmBindHost   = String("yarn.resourcemanager.bind-host", "")
	nmHostname   = String("yarn.nodemanager.hostname", "0.0.0.0")
	nmBindHost   = String("yarn.nodemanager.bind-host", "")

	// RMHAEnabled says that there are several ResourceManagers, of which one is active.
	RMHAEnabled = Bool("yarn.resourcemanager.ha.enabled", false)
	rmIDs       = List("yarn.resourcemanager.ha.rm-ids", "")
	rmID        = String("yarn.resourcemanager.ha.id", "")

	// OwnUserOnly closes every port to other hosts and to other Unix users.
	OwnUserOnly = Bool("bobbin.own-user-only", false)
)
