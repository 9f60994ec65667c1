package conf

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// Who may administer the cluster, and act for whom.
var (
	ACLEnable       = Bool("yarn.acl.enable", false)
	AdminACL        = Verbatim("yarn.admin.acl", "*")
	ProxyUserUsers  = String("hadoop.proxyuser.*.users", "")
	ProxyUserGroups = String("hadoop.proxyuser.*.groups", "")
	ProxyUserHosts  = List("hadoop.proxyuser.*.hosts", "")

	// In the ResourceManager these take the place of the three above.
	RMProxyUserUsers  = String("yarn.resourcemanager.proxyuser.*.users", "")
	RMProxyUserGroups = String("yarn.resourcemanager.proxyuser.*.groups", "")
	RMProxyUserHosts  = List("yarn.resourcemanager.proxyuser.*.hosts", "")
)

// How a user's groups are found.
var (
	StaticGroups        = String("hadoop.user.group.static.mapping.overrides", "dr.who=;")
	GroupsCache         = Duration("hadoop.security.groups.cache.secs", 5*time.Minute, time.Second)
	GroupsNegativeCache = Duration("hadoop.security.groups.negative-cache.secs", 30*time.Second, time.Second)
	GroupsTimeout       = Duration("hadoop.security.groups.shell.command.timeout", 0, time.Millisecond, AtLeast(time.Duration(0)))
)

// What every RPC connection has in common.
var (
	RPCProtection     = List("hadoop.rpc.protection", "authentication", protectionLevels)
	RPCMaxRequest     = Int("ipc.maximum.data.length", 128<<20, Between(1, math.MaxInt32))
	RPCMaxConnections = Int("ipc.server.max.connections", 0, AtLeast(0))
	RPCMaxResponse    = Int("ipc.maximum.response.length", 128<<20, Between(0, math.MaxInt32))
)

func protectionLevels(levels []string) error {
	for _, level := range levels {
		switch strings.ToLower(level) {
		case "authentication", "integrity", "privacy":
		default:
			return fmt.Errorf("%q is not one of authentication, integrity, privacy", level)
		}
	}
	return nil
}
