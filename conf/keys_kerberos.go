package conf

import (
	"cmp"
	"strings"
)

// Kerberos.
var (
	Authentication = Enum("hadoop.security.authentication", "simple", "kerberos")
	Krb5Conf       = String("bobbin.kerberos.krb5-conf", "")
	TicketCache    = String("hadoop.security.kerberos.ticket.cache.path", "")
	// AuthToLocal is DEFAULT under Kerberos, and otherwise takes a principal's first component.
	AuthToLocal          = String("hadoop.security.auth_to_local", "")
	AuthToLocalMechanism = Enum("hadoop.security.auth_to_local.mechanism", "hadoop", "mit")
	FallBackToSimple     = Bool("ipc.client.fallback-to-simple-auth-allowed", false)

	RMPrincipal        = String("yarn.resourcemanager.principal", "")
	RMPrincipalPattern = String("yarn.resourcemanager.principal.pattern", "")
	RMKeytab           = String("yarn.resourcemanager.keytab", "/etc/krb5.keytab")
	NMPrincipal        = String("yarn.nodemanager.principal", "")
	NMKeytab           = String("yarn.nodemanager.keytab", "/etc/krb5.keytab")
)

// Who may connect to each protocol. The lists are usually in hadoop-policy.xml.
var (
	Authorization       = Bool("hadoop.security.authorization", false)
	ServiceACL          = Verbatim("security.*.acl", "")
	ServiceBlocked      = Verbatim("security.*.acl.blocked", "")
	ServiceHosts        = List("security.*.hosts", "")
	ServiceBlockedHosts = List("security.*.hosts.blocked", "")
)

// RunBy returns the configuration as that of one daemon's process, where several share a process.
func (c *Config) RunBy(daemon Role) *Config {
	next := *c
	next.runBy = daemon
	return &next
}

// Runner returns whose login the process uses: ResourceManager, NodeManager or Client.
func (c *Config) Runner() Role {
	switch {
	case c.runBy != 0:
		return c.runBy
	case c.role == ResourceManager, c.role == NodeManager:
		return c.role
	}
	return Client
}

// Property reads a Java system property, as the daemon's environment scripts set it with -D.
func (c *Config) Property(name string) string { return c.process.properties[name] }

// Host returns the host in this ResourceManager's address, whatever it binds to.
func (k RMAddressKey) Host(c *Config) string {
	if RMHAEnabled.Get(c) {
		return k.of(c, c.OwnRMID()).Host
	}
	return k.of(c, "").Host
}

// Host returns the host in the NodeManager's address, whatever it binds to.
func (k NMAddressKey) Host(c *Config) string { return k.inForce(c).Get(c).Host }

// policyFile returns the file of the service ACLs, or "" if they are off.
func (c *Config) policyFile() string {
	if on, _ := c.expand("${" + Authorization.Name() + "}"); !strings.EqualFold(trim(cmp.Or(c.overrides[Authorization.Name()], on)), "true") {
		return ""
	}
	return cmp.Or(c.Property("hadoop.policy.file"), "hadoop-policy.xml")
}
