package directory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-ldap/ldap/v3"

	"github.com/bobbin-yarn/bobbin/conf"
)

// An inquiry is the searches for one user.
type inquiry struct {
	cfg    *conf.Config
	conn   *ldap.Conn
	suffix string
}

// filterOf returns a filter with the parentheses that Java lets one leave out.
func filterOf(cfg *conf.Config, key conf.Key[string]) string {
	if filter := key.Get(cfg); strings.HasPrefix(filter, "(") {
		return filter
	}
	return "(" + key.Get(cfg) + ")"
}

// fill puts values in place of {0}, {1} and so on, as text that cannot change the filter.
func fill(filter string, values ...string) string {
	var pairs []string
	for i, value := range values {
		pairs = append(pairs, fmt.Sprintf("{%d}", i), ldap.EscapeFilter(value))
	}
	return strings.NewReplacer(pairs...).Replace(filter)
}

func (q inquiry) search(below conf.Key[string], filter string, attributes ...string) ([]*ldap.Entry, error) {
	base := strings.Trim(cmp.Or(below.Get(q.cfg), conf.LDAPBase.Get(q.cfg))+","+q.suffix, ",")
	seconds := int((conf.LDAPSearchTimeout.Get(q.cfg) + time.Second - 1) / time.Second)
	attributes = slices.DeleteFunc(attributes, func(name string) bool { return name == "" })
	result, err := q.conn.Search(ldap.NewSearchRequest(base, ldap.ScopeWholeSubtree, ldap.DerefAlways, 0, seconds, false, filter, attributes, nil))
	if err != nil {
		return nil, err
	}
	return result.Entries, nil
}

func (q inquiry) groups(name string) (names []string, err error) {
	cfg := q.cfg
	memberOf, groupName, levels := conf.LDAPMemberOf.Get(cfg), conf.LDAPGroupName.Get(cfg), conf.LDAPLevels.Get(cfg)
	users, err := q.search(conf.LDAPUserBase, fill(filterOf(cfg, conf.LDAPUserFilter), name),
		append(conf.LDAPGroupArguments.Get(cfg), memberOf, conf.LDAPUID.Get(cfg), conf.LDAPGID.Get(cfg))...)
	if len(users) == 0 {
		return nil, err
	}
	if names = leadingNames(users[0].GetEqualFoldAttributeValues(memberOf), groupName); len(names) > 0 && levels <= 0 {
		return names, nil
	}
	names = nil
	filter, posix := q.groupsOf(users[0])
	for seen := map[string]bool{}; ; levels-- {
		groups, err := q.search(conf.LDAPGroupBase, filter, groupName)
		var members []string
		for _, group := range groups {
			if name := group.GetEqualFoldAttributeValue(groupName); name != "" && !seen[group.DN] {
				seen[group.DN], names, members = true, append(names, name), append(members, group.DN)
			}
		}
		if levels <= 0 || posix || len(members) == 0 {
			return names, err
		}
		filter = q.groupsWith("", members...)
	}
}

// leadingNames returns the first part of each distinguished name, or nil unless all begin with the attribute.
func leadingNames(dns []string, attribute string) (names []string) {
	for _, text := range dns {
		dn, err := ldap.ParseDN(text)
		if err != nil || len(dn.RDNs) == 0 || !strings.EqualFold(dn.RDNs[0].Attributes[0].Type, attribute) {
			return nil
		}
		names = append(names, dn.RDNs[0].Attributes[0].Value)
	}
	return names
}

// groupsOf returns the filter for the groups that a user is directly in.
func (q inquiry) groupsOf(user *ldap.Entry) (filter string, posix bool) {
	cfg := q.cfg
	posix = strings.Contains(conf.LDAPGroupFilter.Get(cfg), "posixGroup") && strings.Contains(conf.LDAPUserFilter.Get(cfg), "posixAccount")
	var values []string
	for _, attribute := range conf.LDAPGroupArguments.Get(cfg) {
		if strings.EqualFold(attribute, "userDN") {
			values = append(values, user.DN)
		} else {
			values = append(values, user.GetEqualFoldAttributeValue(attribute))
		}
	}
	switch gid := conf.LDAPGID.Get(cfg); {
	case values != nil:
		return fill(filterOf(cfg, conf.LDAPGroupFilter), values...), posix
	case posix:
		return q.groupsWith(equals(gid, user.GetEqualFoldAttributeValue(gid)), user.GetEqualFoldAttributeValue(conf.LDAPUID.Get(cfg))), true
	}
	return q.groupsWith("", user.DN), false
}

// groupsWith returns the filter for the groups that meet a further condition or have one of the members.
func (q inquiry) groupsWith(or string, members ...string) string {
	choices := []string{or}
	for _, member := range members {
		choices = append(choices, equals(conf.LDAPMember.Get(q.cfg), member))
	}
	return "(&" + filterOf(q.cfg, conf.LDAPGroupFilter) + "(|" + strings.Join(choices, "") + "))"
}

func equals(attribute, value string) string {
	return "(" + attribute + "=" + ldap.EscapeFilter(value) + ")"
}
