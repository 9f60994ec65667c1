package auth

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/internal/memo"
)

// hostLifetime is how long the addresses of a proxy user's host are kept.
const hostLifetime = 30 * time.Second

// AuthorizeProxy checks that the caller's real user, if there is one, may act
// for its user from its address. A token was checked when it was issued.
func (a *Authority) AuthorizeProxy(ctx context.Context, caller hadooprpc.Caller) error {
	if caller.RealUser == "" || caller.Auth == hadooprpc.AuthToken {
		return nil
	}
	rules := a.proxies.Load()
	rule := rules.byUser[caller.RealUser]
	user := User{Name: caller.User}
	if rule.actsFor.NamesGroups() {
		user.Groups = a.groups.Load().of(ctx, user.Name)
	}
	// The words are stock's, which operators search for.
	switch addr := caller.Addr.Addr(); {
	case !rule.actsFor.Allows(user):
		return refusal("User: %s is not allowed to impersonate %s", cmp.Or(caller.RealPrincipal, caller.RealUser), caller.User)
	case !rules.admits(ctx, rule.from, addr):
		return refusal("Unauthorized connection for super-user: %s from IP %s", cmp.Or(caller.RealPrincipal, caller.RealUser), addr)
	}
	return nil
}

func refusal(format string, args ...any) error {
	return &hadooprpc.RemoteError{Class: hadooprpc.ClassAuthorization, Message: fmt.Sprintf(format, args...)}
}

type proxyRules struct {
	byUser map[string]proxyRule
	// Names are resolved when first needed, so that slow DNS delays no start-up.
	addresses *memo.Cache[[]netip.Addr]
}

// proxyRule is one proxy user's rights. The zero value grants none.
type proxyRule struct {
	actsFor ACL
	from    hostList
}

type hostList struct {
	anywhere bool
	networks []netip.Prefix
	hosts    []string // names or addresses
}

func newProxyRules(cfg *conf.Config, log *slog.Logger) (*proxyRules, error) {
	rules := &proxyRules{map[string]proxyRule{}, memo.New(func(host string) ([]netip.Addr, time.Duration) {
		ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
		defer cancel()
		addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		if err != nil {
			log.Warn("cannot resolve a host in an access list", "host", host, "err", err)
		}
		return addrs, hostLifetime
	})}
	users, groups, hosts := conf.ProxyUserUsers.All(cfg), conf.ProxyUserGroups.All(cfg), conf.ProxyUserHosts.All(cfg)
	if cfg.Runner() == conf.ResourceManager {
		maps.Copy(users, conf.RMProxyUserUsers.All(cfg))
		maps.Copy(groups, conf.RMProxyUserGroups.All(cfg))
		maps.Copy(hosts, conf.RMProxyUserHosts.All(cfg))
	}
	for _, lists := range []map[string]string{users, groups} {
		for name := range lists {
			from, err := parseHostList(hosts[name])
			if err != nil {
				return nil, conf.ProxyUserHosts.For(name).Errorf(cfg, "%w", err)
			}
			rules.byUser[name] = proxyRule{newACL(users[name], groups[name]), from}
		}
	}
	return rules, nil
}

func parseHostList(entries []string) (hostList, error) {
	list := hostList{anywhere: slices.Equal(entries, []string{"*"})}
	for _, entry := range entries {
		if !strings.Contains(entry, "/") {
			list.hosts = append(list.hosts, entry)
			continue
		}
		network, err := netip.ParsePrefix(entry)
		if err != nil {
			return hostList{}, fmt.Errorf("%q is not a network such as 10.0.0.0/8", entry)
		}
		list.networks = append(list.networks, network)
	}
	return list, nil
}

func (r *proxyRules) admits(ctx context.Context, list hostList, addr netip.Addr) bool {
	return list.anywhere ||
		slices.ContainsFunc(list.networks, func(network netip.Prefix) bool { return network.Contains(addr) }) ||
		slices.ContainsFunc(list.hosts, func(host string) bool {
			addrs, _ := r.addresses.Get(ctx, host) // none if the caller has left
			return slices.ContainsFunc(addrs, func(a netip.Addr) bool { return a.Unmap() == addr })
		})
}
