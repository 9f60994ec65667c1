package conf

import "time"

// The renewal of applications' tokens, under Kerberos.
var (
	RMActsForUsers       = Bool("yarn.resourcemanager.proxy-user-privileges.enabled", false)
	RMReplaceTokensAhead = Duration("yarn.resourcemanager.system-credentials.valid-time-remaining", 3*time.Hour, time.Millisecond, AtLeast(time.Millisecond))
	RMAlwaysCancelTokens = Bool("yarn.resourcemanager.delegation-token.always-cancel", false)
	RMRenewalParallel    = Int("yarn.resourcemanager.delegation-token-renewer.thread-count", 50, AtLeast(1))
	RMRenewalTimeout     = Duration("yarn.resourcemanager.delegation-token-renewer.thread-timeout", time.Minute, time.Millisecond, AtLeast(time.Millisecond))
	RMRenewalRetry       = Duration("yarn.resourcemanager.delegation-token-renewer.thread-retry-interval", time.Minute, time.Millisecond, AtLeast(time.Millisecond))
	RMRenewalAttempts    = Int("yarn.resourcemanager.delegation-token-renewer.thread-retry-max-attempts", 10)
)
