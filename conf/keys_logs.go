package conf

import "time"

// Where aggregated logs are kept, and in what form.
var (
	LogAggregation  = Bool("yarn.log-aggregation-enable", false)
	LogFormats      = List("yarn.log-aggregation.file-formats", "TFile")
	LogFormatClass  = String("yarn.log-aggregation.file-controller.*.class", "")
	LogFormatRoot   = String("yarn.log-aggregation.*.remote-app-log-dir", "")
	LogFormatSuffix = String("yarn.log-aggregation.*.remote-app-log-dir-suffix", "")
	LogRoot         = String("yarn.nodemanager.remote-app-log-dir", "/tmp/logs")
	LogSuffix       = String("yarn.nodemanager.remote-app-log-dir-suffix", "logs")
	LogRootGroup    = String("yarn.nodemanager.remote-app-log-dir.groupname", "")
	LogReadOlder    = Bool("yarn.nodemanager.remote-app-log-dir-include-older", true)
	LogCompression  = Enum("yarn.nodemanager.log-aggregation.compression-type", "none", "gz", "lzo")
	LogFilesPerApp  = Int("yarn.nodemanager.log-aggregation.num-log-files-per-app", 30)
	LogRollOverGB   = Int("indexedFile.log.roll-over.max-file-size-gb", 10, AtLeast(0))

	// LogLayout overrides the folder layout that the installed Hadoop's version implies.
	LogLayout = Enum("bobbin.log-aggregation.layout", "auto", "bucketed", "named", "plain")
)

// When the NodeManager uploads and deletes logs.
var (
	LogRollInterval     = Duration("yarn.nodemanager.log-aggregation.roll-monitoring-interval-seconds", -time.Second, time.Second)
	LogRollIntervalMin  = Duration("yarn.nodemanager.log-aggregation.roll-monitoring-interval-seconds.min", time.Hour, time.Second)
	LogRollUnlimited    = Bool("yarn.nodemanager.log-aggregation.debug-enabled", false)
	LogPolicy           = String("yarn.nodemanager.log-aggregation.policy.class", "org.apache.hadoop.yarn.server.nodemanager.containermanager.logaggregation.AllContainerLogAggregationPolicy")
	LogPolicyParameters = String("yarn.nodemanager.log-aggregation.policy.parameters", "")
	LogUploads          = Int("yarn.nodemanager.logaggregation.threadpool-size-max", 100, AtLeast(1))
	LogLocalCleanup     = Bool("yarn.log-aggregation.enable-local-cleanup", true)
	LogRetain           = Duration("yarn.nodemanager.log.retain-seconds", 3*time.Hour, time.Second)
	LogDeleteBySize     = Bool("yarn.nodemanager.log.trigger.delete.by-size.enabled", false)
	LogDeleteThreshold  = Size("yarn.nodemanager.log.delete.threshold", 100<<30)
)
