package conf

import "time"

// How long clients, masters and NodeManagers wait for a daemon that does not
// answer. A wait of -1 has no end.
var (
	RMConnectWait     = Duration("yarn.resourcemanager.connect.max-wait.ms", 15*time.Minute, time.Millisecond, AtLeast(-time.Millisecond))
	RMConnectInterval = Duration("yarn.resourcemanager.connect.retry-interval.ms", 30*time.Second, time.Millisecond, AtLeast(time.Duration(0)))

	// Under HA these replace the two above, where they are set.
	FailoverAttempts  = Int("yarn.client.failover-max-attempts", -1, AtLeast(-1))
	FailoverSleepBase = Duration("yarn.client.failover-sleep-base-ms", 0, time.Millisecond, AtLeast(time.Duration(0)))
	FailoverSleepMax  = Duration("yarn.client.failover-sleep-max-ms", 0, time.Millisecond, AtLeast(time.Duration(0)))

	NMConnectWait     = Duration("yarn.client.nodemanager-connect.max-wait-ms", 3*time.Minute, time.Millisecond, AtLeast(-time.Millisecond))
	NMConnectInterval = Duration("yarn.client.nodemanager-connect.retry-interval-ms", 10*time.Second, time.Millisecond, AtLeast(time.Duration(0)))
)
