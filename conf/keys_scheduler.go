package conf

import (
	"math"
	"time"
)

// What every scheduler reads.
var (
	SchedulerClass = String("yarn.resourcemanager.scheduler.class",
		"org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler")

	MinAllocationMB     = Int("yarn.scheduler.minimum-allocation-mb", 1024, AtLeast(0))
	MinAllocationVCores = Int("yarn.scheduler.minimum-allocation-vcores", 1, AtLeast(0))
	MaxAllocationMB     = Int("yarn.scheduler.maximum-allocation-mb", 8192, AtLeast(1))
	MaxAllocationVCores = Int("yarn.scheduler.maximum-allocation-vcores", 4, AtLeast(1))
	ResourceTypeMinimum = String("yarn.resource-types.*.minimum-allocation", "")
	ResourceTypeMaximum = String("yarn.resource-types.*.maximum-allocation", "")
	ClusterMaxPriority  = Int("yarn.cluster.max-application-priority", 0, Between(math.MinInt32, math.MaxInt32))
)

// CapacityPrefix begins the keys of the Capacity scheduler.
const CapacityPrefix = "yarn.scheduler.capacity."

// The Capacity scheduler as a whole, and the defaults of its queues.
var (
	CapacityCalculator       = String(CapacityPrefix+"resource-calculator", "org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator")
	CapacityLegacyMode       = Bool(CapacityPrefix+"legacy-queue-mode.enabled", true)
	CapacityMaxApps          = Int(CapacityPrefix+"maximum-applications", 10000)
	CapacityMaxAppsPerQueue  = Int(CapacityPrefix+"global-queue-max-application", -1)
	CapacityMasterShare      = Float(CapacityPrefix+"maximum-am-resource-percent", 0.1, AtLeast(0.0))
	CapacityUserLimitPercent = Float(CapacityPrefix+"minimum-user-limit-percent", 100, AtLeast(0.0))
	CapacityUserLimitFactor  = Float(CapacityPrefix+"user-limit-factor", 1, AtLeast(-1.0))
	CapacityMaxParallel      = Int(CapacityPrefix+"max-parallel-apps", math.MaxInt32, AtLeast(0))
	CapacityUsersMaxParallel = Int(CapacityPrefix+"user.max-parallel-apps", math.MaxInt32, AtLeast(0))
	CapacityUserMaxParallel  = Int(CapacityPrefix+"user.*.max-parallel-apps", math.MaxInt32, AtLeast(0))
	CapacityNodeDelay        = Int(CapacityPrefix+"node-locality-delay", 40, AtLeast(-1))
	CapacityRackDelay        = Int(CapacityPrefix+"rack-locality-additional-delay", -1, AtLeast(-1))
	CapacityRackResetsDelay  = Bool(CapacityPrefix+"rack-locality-full-reset", true)
)

// One queue of the Capacity scheduler, by its path.
var (
	QueueChildren            = List(CapacityPrefix+"*.queues", "")
	QueueCapacity            = String(CapacityPrefix+"*.capacity", "0")
	QueueMaxCapacity         = String(CapacityPrefix+"*.maximum-capacity", "100")
	QueueAllowsZeroSum       = Bool(CapacityPrefix+"*.allow-zero-capacity-sum", false)
	QueueState               = Enum(CapacityPrefix+"*.state", "RUNNING", "STOPPED")
	QueuePriority            = Int(CapacityPrefix+"*.priority", 0, Between(math.MinInt32, math.MaxInt32))
	QueueOrder               = String(CapacityPrefix+"*.ordering-policy", "")
	QueueFavoursLargeApps    = Bool(CapacityPrefix+"*.ordering-policy.fair.enable-size-based-weight", false)
	QueueUserLimitPercent    = Float(CapacityPrefix+"*.minimum-user-limit-percent", 100, AtLeast(0.0))
	QueueUserLimitFactor     = Float(CapacityPrefix+"*.user-limit-factor", 1, AtLeast(-1.0))
	QueueUserWeight          = Float(CapacityPrefix+"*.user-settings.*.weight", 1, AtLeast(0.0))
	QueueMasterShare         = Float(CapacityPrefix+"*.maximum-am-resource-percent", 0.1, AtLeast(0.0))
	QueueMaxApps             = Int(CapacityPrefix+"*.maximum-applications", -1)
	QueueMaxParallel         = Int(CapacityPrefix+"*.max-parallel-apps", math.MaxInt32, AtLeast(0))
	QueueMaxAllocation       = String(CapacityPrefix+"*.maximum-allocation", "")
	QueueMaxAllocationMB     = Int(CapacityPrefix+"*.maximum-allocation-mb", -1, AtLeast(-1))
	QueueMaxAllocationVCores = Int(CapacityPrefix+"*.maximum-allocation-vcores", -1, AtLeast(-1))
	QueueDefaultPriority     = Int(CapacityPrefix+"*.default-application-priority", 0, Between(math.MinInt32, math.MaxInt32))
	QueueMaxLifetime         = Int(CapacityPrefix+"*.maximum-application-lifetime", -1)
	QueueDefaultLifetime     = Int(CapacityPrefix+"*.default-application-lifetime", -1)
	QueueSubmitACL           = Verbatim(CapacityPrefix+"*.acl_submit_applications", " ")
	QueueAdminACL            = Verbatim(CapacityPrefix+"*.acl_administer_queue", " ")
	QueuePriorityACL         = String(CapacityPrefix+"*.acl_application_max_priority", "*")
)

// How the Capacity scheduler chooses an application's queue and priority.
var (
	CapacityMappings         = List(CapacityPrefix+"queue-mappings", "")
	CapacityNameMappings     = List("yarn.scheduler.queue-placement-rules.app-name", "")
	CapacityMappingsOverride = Bool(CapacityPrefix+"queue-mappings-override.enable", false)
	CapacityRuleFormat       = Enum(CapacityPrefix+"mapping-rule-format", "legacy", "json")
	CapacityRulesJSON        = String(CapacityPrefix+"mapping-rule-json", "")
	CapacityRulesFile        = String(CapacityPrefix+"mapping-rule-json-file", "")
	CapacityWorkflows        = List(CapacityPrefix+"workflow-priority-mappings", "")
	CapacityWorkflowsOn      = Bool(CapacityPrefix+"workflow-priority-mappings-override.enable", false)
	CapacityRuleKinds        = List("yarn.scheduler.queue-placement-rules", "user-group")
	WorkflowTagPrefix        = String("yarn.workflow-id.tag-prefix", "workflowid:")
)

// Services that have their applications placed as those of the user in a tag.
var (
	PlaceByTag      = Bool("yarn.resourcemanager.application-tag-based-placement.enable", false)
	PlaceByTagUsers = List("yarn.resourcemanager.application-tag-based-placement.username.whitelist", "")
)

// Queues that the Capacity scheduler creates on demand, in the older way and the flexible one.
var (
	QueueManagesChildren    = Bool(CapacityPrefix+"*.auto-create-child-queue.enabled", false)
	QueueMaxManaged         = Int(CapacityPrefix+"*.auto-create-child-queue.max-queues", 1000, AtLeast(0))
	QueueRefusesUnfunded    = Bool(CapacityPrefix+"*.auto-create-child-queue.fail-on-exceeding-parent-capacity", false)
	QueueCreatesChildren    = Bool(CapacityPrefix+"*.auto-queue-creation-v2.enabled", false)
	QueueMaxCreated         = Int(CapacityPrefix+"*.auto-queue-creation-v2.max-queues", 1000, AtLeast(0))
	QueueCreationDepth      = Int(CapacityPrefix+"*.auto-queue-creation-v2.maximum-queue-depth", 2, Between(0, 32))
	QueueExpires            = Bool(CapacityPrefix+"*.auto-queue-creation-v2.queue-auto-removal.enable", true)
	CapacityCreationDepth   = Int(CapacityPrefix+"auto-queue-creation-v2.maximum-queue-depth", 2, Between(0, 32))
	CapacityQueueExpiration = Duration(CapacityPrefix+"auto-queue-creation-v2.queue-expiration-time", 5*time.Minute, time.Second)
)

const fairPrefix = "yarn.scheduler.fair."

// The Fair scheduler. Its queues are in the allocation file.
var (
	FairAllocationFile    = String(fairPrefix+"allocation.file", "fair-scheduler.xml")
	FairAllowsUndeclared  = Bool(fairPrefix+"allow-undeclared-pools", true)
	FairUserQueues        = Bool(fairPrefix+"user-as-default-queue", true)
	FairFavoursLargeApps  = Bool(fairPrefix+"sizebasedweight", false)
	FairNodeThreshold     = Float(fairPrefix+"locality.threshold.node", -1)
	FairRackThreshold     = Float(fairPrefix+"locality.threshold.rack", -1)
	FairDelaysByTime      = Bool(fairPrefix+"continuous-scheduling-enabled", false)
	FairNodeDelay         = Duration(fairPrefix+"locality-delay-node-ms", -time.Millisecond, time.Millisecond)
	FairRackDelay         = Duration(fairPrefix+"locality-delay-rack-ms", -time.Millisecond, time.Millisecond)
	FairIncrementMB       = Int("yarn.scheduler.increment-allocation-mb", 1024, AtLeast(1))
	FairIncrementVCores   = Int("yarn.scheduler.increment-allocation-vcores", 1, AtLeast(1))
	ResourceTypeIncrement = String("yarn.resource-types.*.increment-allocation", "")
)

const (
	preemptionPrefix         = "yarn.resourcemanager.monitor.capacity.preemption."
	priorityPreemptionPrefix = CapacityPrefix + "ordering-policy.priority-utilization.underutilized-preemption."
)

// Preemption by the Capacity scheduler.
var (
	SchedulerMonitorsOn = Bool("yarn.resourcemanager.scheduler.monitor.enable", false)
	SchedulerMonitors   = List("yarn.resourcemanager.scheduler.monitor.policies",
		"org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.ProportionalCapacityPreemptionPolicy")

	PreemptionObserveOnly  = Bool(preemptionPrefix+"observe_only", false)
	PreemptionInterval     = Duration(preemptionPrefix+"monitoring_interval", 3*time.Second, time.Millisecond, AtLeast(time.Millisecond))
	PreemptionGrace        = Duration(preemptionPrefix+"max_wait_before_kill", 15*time.Second, time.Millisecond)
	PreemptionPerRound     = Float(preemptionPrefix+"total_preemption_per_round", 0.1, AtLeast(0.0))
	PreemptionDeadZone     = Float(preemptionPrefix+"max_ignored_over_capacity", 0.1, AtLeast(0.0))
	PreemptionPace         = Float(preemptionPrefix+"natural_termination_factor", 0.2, AtLeast(0.0))
	PreemptionWithin       = Bool(preemptionPrefix+"intra-queue-preemption.enabled", false)
	PreemptionWithinFrom   = Float(preemptionPrefix+"intra-queue-preemption.minimum-threshold", 0.5, AtLeast(0.0))
	PreemptionWithinUpTo   = Float(preemptionPrefix+"intra-queue-preemption.max-allowable-limit", 0.2, AtLeast(0.0))
	PreemptionWithinOrder  = Enum(preemptionPrefix+"intra-queue-preemption.preemption-order-policy", "userlimit_first", "priority_first")
	QueuePreemptionOff     = Bool(CapacityPrefix+"*.disable_preemption", false)
	QueuePreemptsNotWithin = Bool(CapacityPrefix+"*.intra-queue-preemption.disable_preemption", false)

	PreemptionCautious       = Bool(preemptionPrefix+"conservative-drf", false)
	PreemptionCautiousWithin = Bool(preemptionPrefix+"intra-queue-preemption.conservative-drf", true)
	PreemptionClearsNodes    = Bool(preemptionPrefix+"select_based_on_reserved_containers", true)
	PreemptionCountsReserved = Bool(preemptionPrefix+"additional_res_balance_based_on_reserved_containers", false)
	PreemptionBalances       = Bool(preemptionPrefix+"preemption-to-balance-queue-after-satisfied.enabled", false)
	PreemptionBalanceGrace   = Duration(preemptionPrefix+"preemption-to-balance-queue-after-satisfied.max-wait-before-kill", 5*time.Minute, time.Millisecond)

	PreemptsByPriority         = Bool(priorityPreemptionPrefix+"enabled", false)
	PreemptsByPriorityAfter    = Duration(priorityPreemptionPrefix+"reserved-container-delay-ms", time.Minute, time.Millisecond)
	PreemptsByPriorityAnywhere = Bool(priorityPreemptionPrefix+"allow-move-reservation", false)

	QueueRefreshInterval = Duration(CapacityPrefix+"queue.auto.refresh.monitoring-interval", 5*time.Second, time.Millisecond, AtLeast(time.Millisecond))
)

// Preemption by the Fair scheduler.
var (
	FairPreempts           = Bool(fairPrefix+"preemption", false)
	FairReservesFrom       = Float("yarn.scheduler.reservation-threshold.increment-multiple", 2, AtLeast(0.0))
	FairPreemptsFrom       = Float(fairPrefix+"preemption.cluster-utilization-threshold", 0.8)
	FairPreemptionGrace    = Duration(fairPrefix+"waitTimeBeforeKill", 15*time.Second, time.Millisecond)
	FairPreemptionRespite  = Duration(fairPrefix+"waitTimeBeforeNextStarvationCheck", 10*time.Second, time.Millisecond)
	FairPreemptionInterval = Duration(fairPrefix+"update-interval-ms", 500*time.Millisecond, time.Millisecond)
	FairPreemptsMasters    = Bool(fairPrefix+"am.preemption", true)
	FairQueueLosesMasters  = Bool(fairPrefix+"am.preemption.*", true)
)
