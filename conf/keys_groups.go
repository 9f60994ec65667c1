package conf

import (
	"slices"
	"strings"
	"time"
)

// Where groups come from.
var (
	GroupMapping = String("hadoop.security.group.mapping", "org.apache.hadoop.security.JniBasedUnixGroupsMappingWithFallback")
	// GroupProvider holds each provider's class, and below that name its own values of the keys here.
	GroupProvider         = String("hadoop.security.group.mapping.provider.*", "")
	GroupProviders        = List("hadoop.security.group.mapping.providers", "")
	GroupProvidersCombine = Bool("hadoop.security.group.mapping.providers.combined", true)
)

const ldap = "hadoop.security.group.mapping.ldap."

// Groups from a directory.
var (
	LDAPURLs           = List(ldap+"url", "")
	LDAPAttempts       = Int(ldap+"num.attempts", 3, AtLeast(1))
	LDAPAttemptsEach   = Int(ldap+"num.attempts.before.failover", 3, AtLeast(1))
	LDAPConnectTimeout = Duration(ldap+"connection.timeout.ms", time.Minute, time.Millisecond)
	LDAPReadTimeout    = Duration(ldap+"read.timeout.ms", time.Minute, time.Millisecond)
	LDAPSearchTimeout  = Duration(ldap+"directory.search.timeout", 10*time.Second, time.Millisecond, AtLeast(time.Duration(0)))

	LDAPBind      = ldapBindKeys(ldap)
	LDAPBindUsers = List(ldap+"bind.users", "")
	LDAPBindOf    = ldapBindKeys(ldap + "bind.users.*.")

	LDAPTLS                    = Bool(ldap+"ssl", false)
	LDAPKeystore               = String(ldap+"ssl.keystore", "")
	LDAPKeystorePassword       = String(ldap+"ssl.keystore.password", "")
	LDAPKeystorePasswordFile   = String(ldap+"ssl.keystore.password.file", "")
	LDAPTruststore             = String(ldap+"ssl.truststore", "")
	LDAPTruststorePassword     = String(ldap+"ssl.truststore.password", "")
	LDAPTruststorePasswordFile = String(ldap+"ssl.truststore.password.file", "")

	LDAPBase           = String(ldap+"base", "")
	LDAPUserBase       = String(ldap+"userbase", "")
	LDAPGroupBase      = String(ldap+"groupbase", "")
	LDAPUserFilter     = String(ldap+"search.filter.user", "(&(objectClass=user)(sAMAccountName={0}))")
	LDAPGroupFilter    = String(ldap+"search.filter.group", "(objectClass=group)")
	LDAPGroupArguments = List(ldap+"group.search.filter.pattern", "")
	LDAPMember         = String(ldap+"search.attr.member", "member")
	LDAPMemberOf       = String(ldap+"search.attr.memberof", "")
	LDAPGroupName      = String(ldap+"search.attr.group.name", "cn")
	LDAPLevels         = Int(ldap+"search.group.hierarchy.levels", 0)
	LDAPUID            = String(ldap+"posix.attr.uid.name", "uidNumber")
	LDAPGID            = String(ldap+"posix.attr.gid.name", "gidNumber")
	LDAPCase           = Enum(ldap+"conversion.rule", "none", "to_lower", "to_upper")
)

// LDAPBindKeys name an account in the directory.
type LDAPBindKeys struct{ User, Password, Alias, File Key[string] }

func ldapBindKeys(prefix string) LDAPBindKeys {
	key := func(name string) Key[string] { return String(prefix+"bind."+name, "") }
	return LDAPBindKeys{key("user"), key("password"), key("password.alias"), key("password.file")}
}

// For fills in the account's name.
func (k LDAPBindKeys) For(name string) LDAPBindKeys {
	return LDAPBindKeys{k.User.For(name), k.Password.For(name), k.Alias.For(name), k.File.For(name)}
}

// The classes of stock's group mappings, besides those that ask the system.
const (
	LDAPGroups      = "org.apache.hadoop.security.LdapGroupsMapping"
	LDAPCasedGroups = "org.apache.hadoop.security.RuleBasedLdapGroupsMapping"
	CompositeGroups = "org.apache.hadoop.security.CompositeGroupsMapping"
	NoGroups        = "org.apache.hadoop.security.NullGroupsMapping"
)

// isOtherGroupClass reports a mapping in use that is Java code of a site's own, or needs netgroups.
func isOtherGroupClass(c *Config, s Setting) bool {
	inUse := s.Key == GroupMapping.Name() || GroupMapping.Get(c) == CompositeGroups &&
		slices.ContainsFunc(GroupProviders.Get(c), func(name string) bool { return GroupProvider.For(name).Name() == s.Key })
	return inUse && !strings.Contains(s.Value, "BasedUnixGroupsMapping") &&
		!slices.Contains([]string{LDAPGroups, LDAPCasedGroups, CompositeGroups, NoGroups}, trim(s.Value))
}

func changesWhoIsAdmitted(c *Config, s Setting) bool {
	return isOtherGroupClass(c, s) && (ACLEnable.Get(c) || Authorization.Get(c))
}
