// Package auth decides who a caller is and what they may do: users and their
// groups, access control lists and proxy users, for both daemons.
//
// A method that takes a context may run a command or ask DNS, so call it
// outside any lock. The checks themselves are plain functions of a [User].
package auth

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
)

// Authority holds one daemon's rules. It is safe for concurrent use, and a
// refresh that fails changes nothing.
type Authority struct {
	log         *slog.Logger
	self        string
	aclsEnabled bool
	server      hadooprpc.ServerOptions

	admins  atomic.Pointer[ACL]
	groups  atomic.Pointer[groupMapping]
	proxies atomic.Pointer[proxyRules]
}

// New reads the rules from cfg.
func New(cfg *conf.Config, log *slog.Logger) (*Authority, error) {
	self, err := LoginName()
	if err != nil {
		return nil, err
	}
	a := &Authority{log: log, self: self, aclsEnabled: conf.ACLEnable.Get(cfg)}
	a.server = serverOptions(cfg, log, a.AuthorizeProxy)
	a.RefreshAdmins(cfg)
	if err := a.RefreshGroups(cfg); err != nil {
		return nil, err
	}
	if err := a.RefreshProxyUsers(cfg); err != nil {
		return nil, err
	}
	return a, nil
}

// RefreshAdmins reads yarn.admin.acl again.
func (a *Authority) RefreshAdmins(cfg *conf.Config) {
	a.admins.Store(new(ParseACL(conf.AdminACL.Get(cfg))))
}

// RefreshGroups forgets all cached groups and reads their settings again.
func (a *Authority) RefreshGroups(cfg *conf.Config) error {
	groups, err := newGroupMapping(cfg, a.log)
	if err == nil {
		a.groups.Store(groups)
	}
	return err
}

// RefreshProxyUsers reads hadoop.proxyuser.* again. Open connections stay.
func (a *Authority) RefreshProxyUsers(cfg *conf.Config) error {
	proxies, err := newProxyRules(cfg, a.log)
	if err == nil {
		a.proxies.Store(proxies)
	}
	return err
}

// Self returns the user that the daemon runs as.
func (a *Authority) Self() string { return a.self }

// ACLsEnabled reports whether application and queue ACLs apply.
func (a *Authority) ACLsEnabled() bool { return a.aclsEnabled }

// User returns the named user with their groups. One whom the system does not
// know has none.
func (a *Authority) User(ctx context.Context, name string) User {
	name = ShortName(name)
	return User{Name: name, Groups: a.groups.Load().of(ctx, name)}
}

// Caller returns who makes the RPC call that ctx belongs to, fit for the checks
// below. Their groups are looked up only if one of those checks can need them.
func (a *Authority) Caller(ctx context.Context) User {
	caller := hadooprpc.CallerFrom(ctx)
	user := User{Name: ShortName(caller.User)}
	if a.aclsEnabled || a.admins.Load().NamesGroups() {
		user = a.User(ctx, caller.User)
	}
	user.RealUser = ShortName(caller.RealUser)
	return user
}

// ShortName returns the user in a principal such as alice/host@REALM, as
// stock's default rules do without Kerberos.
func ShortName(principal string) string {
	if i := strings.IndexAny(principal, "/@"); i > 0 {
		return principal[:i]
	}
	return principal
}

// IsAdmin reports whether u may administer the cluster. As in stock, the list
// applies even without yarn.acl.enable, and the daemon's own user is always on it.
func (a *Authority) IsAdmin(u User) bool {
	return u.Name == a.self || a.admins.Load().Allows(u)
}

// CanView reports whether u may see an application's details and logs.
func (a *Authority) CanView(u User, owner string, acls AppACLs) bool {
	return a.canAccess(u, owner, acls.View)
}

// CanModify reports whether u may kill, move or otherwise change an application.
func (a *Authority) CanModify(u User, owner string, acls AppACLs) bool {
	return a.canAccess(u, owner, acls.Modify)
}

func (a *Authority) canAccess(u User, owner string, acl ACL) bool {
	return !a.aclsEnabled || u.Name == owner || a.IsAdmin(u) || acl.Allows(u)
}
