package conf

import "time"

const day = 24 * time.Hour

// How the ResourceManager treats nodes.
var (
	RMHeartbeatInterval = Duration("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", time.Second, time.Millisecond)
	RMSilentBeats       = Int("yarn.scheduler.skip.node.multiplier", 2, AtLeast(1))
	RMNodeExpiry        = Duration("yarn.nm.liveness-monitor.expiry-interval-ms", 10*time.Minute, time.Millisecond, AtLeast(time.Millisecond))
	RMSettleTime        = Duration("yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms", 10*time.Second, time.Millisecond)
	RMMinNodeVersion    = String("yarn.resourcemanager.nodemanager.minimum.version", "NONE")
	RMCheckNodeNames    = Bool("yarn.resourcemanager.resource-tracker.nm.ip-hostname-check", false)
	RMIncludeFile       = String("yarn.resourcemanager.nodes.include-path", "")
	RMExcludeFile       = String("yarn.resourcemanager.nodes.exclude-path", "")
	RMDrainSeconds      = Int("yarn.resourcemanager.nodemanager-graceful-decommission-timeout-secs", 3600, Between(-1<<31, 1<<31-1))
	RMUntrackedExpiry   = Duration("yarn.resourcemanager.node-removal-untracked.timeout-ms", time.Minute, time.Millisecond)
)

// How the ResourceManager treats applications.
var (
	RMMasterExpiry      = Duration("yarn.am.liveness-monitor.expiry-interval-ms", 15*time.Minute, time.Millisecond, AtLeast(time.Millisecond))
	RMGrantExpiry       = Duration("yarn.resourcemanager.rm.container-allocation.expiry-interval-ms", 10*time.Minute, time.Millisecond, AtLeast(time.Millisecond))
	RMMaxAttempts       = Int("yarn.resourcemanager.am.max-attempts", 2, AtLeast(1))
	RMGlobalMaxAttempts = Int("yarn.resourcemanager.am.global.max-attempts", 2, AtLeast(1)) // unset, it follows RMMaxAttempts
	RMAvoidHosts        = Bool("yarn.resourcemanager.am-scheduling.node-blacklisting-enabled", false)
	RMAvoidHostsBelow   = Float("yarn.resourcemanager.am-scheduling.node-blacklisting-disable-threshold", 0.2, Between(0.0, 1.0))
	RMMaxCompletedApps  = Int("yarn.resourcemanager.max-completed-applications", 1000, AtLeast(0))
	RMDiagnosticsKiB    = Int("yarn.app.attempt.diagnostics.limit.kc", 64, Between(1, 1<<20))
	RMMaxTags           = Int("yarn.resourcemanager.application.max-tags", 10, AtLeast(0))
	RMMaxTagLength      = Int("yarn.resourcemanager.application.max-tag.length", 100, AtLeast(0))
	RMMaxTokensConf     = Int("yarn.resourcemanager.delegation-token.max-conf-size-bytes", 12800, AtLeast(0))
	RMAutoUpdate        = Bool("yarn.resourcemanager.auto-update.containers", false)
	RMLogStatusTimeout  = Duration("yarn.log-aggregation-status.time-out.ms", 10*time.Minute, time.Millisecond).OnlyIn(ResourceManager)
	RMWebProxy          = String("yarn.web-proxy.address", "")
	RMProfiles          = Bool("yarn.resourcemanager.resource-profiles.enabled", false)
	RMProfilesFile      = String("yarn.resourcemanager.resource-profiles.source-file", "resource-profiles.json")

	// RMEagerTypes lists the application types that get a grant in the reply to the call that asked for it.
	RMEagerTypes = List("bobbin.resourcemanager.same-reply-application-types", "MAPREDUCE,SPARK,TEZ,Apache Flink,BOBBIN")
)

// The ResourceManager's tokens and their keys.
var (
	RMMasterKeyRoll    = Duration("yarn.resourcemanager.am-rm-tokens.master-key-rolling-interval-secs", day, time.Second)
	RMNodeKeyRoll      = Duration("yarn.resourcemanager.nm-tokens.master-key-rolling-interval-secs", day, time.Second)
	RMContainerKeyRoll = Duration("yarn.resourcemanager.container-tokens.master-key-rolling-interval-secs", day, time.Second)

	TokenServiceUsesIP = Bool("hadoop.security.token.service.use_ip", true)

	RMDelegationKeyRoll  = Duration("yarn.resourcemanager.delegation.key.update-interval", day, time.Millisecond, AtLeast(time.Millisecond))
	RMDelegationRenewal  = Duration("yarn.resourcemanager.delegation.token.renew-interval", day, time.Millisecond, AtLeast(time.Millisecond))
	RMDelegationLifetime = Duration("yarn.resourcemanager.delegation.token.max-lifetime", 7*day, time.Millisecond, AtLeast(time.Millisecond))
)
