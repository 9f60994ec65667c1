package cluster

import (
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// Config holds the settings that the core obeys.
type Config struct {
	Types *resource.Types
	// ACLs says whether applications' and queues' ACLs are checked.
	ACLs bool
	// Secure says whether Kerberos is on.
	Secure bool
	// WebURL and ProxyURL begin the addresses of the ResourceManager's and the masters' pages.
	WebURL, ProxyURL string

	HeartbeatInterval time.Duration
	SilentBeats       int // how many intervals of silence end a node's grants
	NodeExpiry        time.Duration
	UntrackedExpiry   time.Duration // how long a departed node that no host file names stays listed
	// SettleTime is how long after the start nodes are taken to be still arriving, unless all are known to be back.
	SettleTime time.Duration

	MasterExpiry       time.Duration
	GrantExpiry        time.Duration
	DefaultMaxAttempts int
	GlobalMaxAttempts  int
	// AvoidHostsBelow is the share of hosts below which a master avoids those on which it has failed.
	AvoidHostsBelow  float64
	MaxCompletedApps int
	// UnstoredApps is how many of the oldest completed applications are kept in memory alone.
	UnstoredApps     int
	DiagnosticsLimit int // in bytes
	// EagerTypes are the application types whose masters read every reply to
	// allocate, and so can be given a grant by the call that asked for it.
	EagerTypes []string
	// AutoUpdate sends containers' increases to their nodes, so that masters need not.
	AutoUpdate bool
	// StoreLeafNames has records name Capacity queues as Hadoop did before 3.3.
	StoreLeafNames bool

	Publishing Publishing

	LogAggregation   bool
	LogStatusTimeout time.Duration

	MasterKeyRoll, NodeKeyRoll, ContainerKeyRoll time.Duration

	DelegationKeyRoll, DelegationRenewal, DelegationLifetime time.Duration
}
