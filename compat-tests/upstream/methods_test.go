package upstream

// class lists the methods of one of Hadoop's test classes that need nothing but a cluster.
type class struct {
	name    string   // below org.apache.hadoop
	quick   []string // run by `make test` too
	methods []string
	// Fair refuses to place the user root, whose name is the root queue's.
	asOtherUser bool
}

// In TestAMRMClient, [0] is the Capacity scheduler and [2] is Fair.
var classes = []class{
	{
		name: "yarn.client.api.impl.TestAMRMClient", asOtherUser: true,
		quick: []string{
			"testAMRMClient[0]", "testAllocationWithBlacklist[0]",
			"testAMRMClientWithContainerResourceChange[0]", "testAMRMClientWithSaslEncryption[0]",
		},
		methods: []string{
			"testAMRMClientAllocReqId[0]", "testAMRMClientMatchStorage[0]", "testGetMatchingFitWithProfiles[0]",
			"testUpdateTrackingUrl[0]", "testNoUpdateTrackingUrl[0]", "testAMRMClient[2]", "testAllocationWithBlacklist[2]",
		},
	},
	{
		name: "yarn.client.api.impl.TestNMClient", asOtherUser: true,
		quick: []string{"testNMClient"}, methods: []string{"testNMClientNoCleanupOnStop"},
	},
	{
		name: "yarn.client.api.impl.TestYarnClient", asOtherUser: true,
		quick: []string{"testAMMRTokens[CAPACITY]", "testAMMRTokens[FAIR]", "testSubmitIncorrectQueueToCapacityScheduler[CAPACITY]"},
	},
	{name: "yarn.client.TestNoHaRMFailoverProxyProvider", methods: []string{"testConnectingToRM"}},
	{
		name:  "yarn.applications.distributedshell.TestDSTimelineV10",
		quick: []string{"testDSShellWithShellScript"},
		methods: []string{
			"testDSRestartWithPreviousRunningContainers", // needs an idle machine: its second master must be up within a `sleep 8`
			"testDSShellWithDomain", "testDSShellWithMultipleArgs",
			"testDSShellWithCustomLogPropertyFile", "testDSAttemptFailuresValidityIntervalSuccess",
			"testDSAttemptFailuresValidityIntervalFailed", "testContainerLaunchFailureHandling",
			"testDistributedShellCleanup", "testDistributedShellNonExistentQueue",
			"testDistributedShellWithMultiFileLocalization", "testDistributedShellAMResourcesWithUnknownResource",
		},
	},
	{name: "mapreduce.v2.TestMRJobs", methods: []string{
		"testSleepJob", "testFailingMapper", "testJobWithChangePriority", "testJobWithWorkflowPriority",
		"testContainerRollingLog", "testDistributedCache", "testDistributedCacheWithWildcards", "testThreadDumpOnTaskTimeout",
	}},
	{name: "mapreduce.v2.TestMRAMWithNonNormalizedCapabilities", methods: []string{"testJobWithNonNormalizedCapabilities"}},
	{name: "mapreduce.v2.TestMRJobsWithHistoryService", methods: []string{"testJobHistoryData"}},
	{name: "mapreduce.v2.TestMROldApiJobs", methods: []string{"testJobSucceed"}},
	{name: "mapreduce.v2.TestNonExistentJob", methods: []string{"testGetInvalidJob"}},
	{name: "mapreduce.security.TestBinaryTokenFile", methods: []string{"testBinaryTokenFile"}},
	{name: "mapred.TestMiniMRClientCluster", methods: []string{"testJob"}},
	{name: "mapred.TestClusterMRNotification", methods: []string{"testMR"}},
	{name: "streaming.TestSymLink", methods: []string{"testSymLink"}},
	{name: "streaming.TestFileArgs", methods: []string{"testCommandLine"}},
}
