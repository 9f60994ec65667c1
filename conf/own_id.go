package conf

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// OwnRMID returns this ResourceManager's HA id; see [Config.WithOwnRMID].
func (c *Config) OwnRMID() string { return rmID.Get(c) }

// WithOwnRMID returns a configuration that names this ResourceManager's HA id.
// Where the files name none, it is the one whose host is this machine.
func (c *Config) WithOwnRMID(ctx context.Context) (*Config, error) {
	if !RMHAEnabled.Get(c) || rmID.IsSet(c) {
		return c, nil
	}
	own, err := net.InterfaceAddrs()
	if err != nil {
		return nil, rmID.Errorf(c, "is unset, and this machine's addresses are unknown: %w", err)
	}
	isOwn := func(ip netip.Addr) bool {
		return ip.IsLoopback() || ip.IsUnspecified() || slices.ContainsFunc(own, func(a net.Addr) bool {
			network, ok := a.(*net.IPNet)
			return ok && network.IP.Equal(ip.AsSlice())
		})
	}
	var matches []string
	for _, id := range c.RMIDs() {
		if ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", RMAddress.of(c, id).Host); slices.ContainsFunc(ips, isOwn) {
			matches = append(matches, id)
		}
	}
	switch len(matches) {
	case 0:
		return nil, rmID.Errorf(c, "must be set, since none of %s has an address on this machine", strings.Join(c.RMIDs(), ", "))
	case 1:
		return c.With(map[string]string{rmID.Name(): matches[0]})
	}
	return nil, rmID.Errorf(c, "must be set, since %s are all on this machine", strings.Join(matches, " and "))
}
