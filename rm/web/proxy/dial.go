package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/secrets"
)

var errForbidden = errors.New("the proxy does not forward there")

// Clouds' metadata services that are not on a link-local address.
var metadataServices = []netip.Addr{netip.MustParseAddr("fd00:ec2::254"), netip.MustParseAddr("fd20:ce::254"), netip.MustParseAddr("100.100.100.200")}

// dialer connects to masters. It judges the very address that it then dials,
// so a name can't change its meaning between the two.
type dialer struct {
	ownPorts []int
	from     string
	lookup   func(ctx context.Context, network, host string) ([]netip.Addr, error)
	local    func() ([]net.Addr, error)
	connect  func(ctx context.Context, from netip.Addr, to netip.AddrPort) (net.Conn, error)
}

func newTransport(cfg *conf.Config, o Options) *http.Transport {
	var timeout time.Duration
	if conf.ProxyHasTimeout.Get(cfg) {
		timeout = conf.ProxyTimeout.Get(cfg)
	}
	d := dialer{ownPorts: o.OwnPorts, from: o.From, lookup: net.DefaultResolver.LookupNetIP, local: net.InterfaceAddrs}
	d.connect = func(ctx context.Context, from netip.Addr, to netip.AddrPort) (net.Conn, error) {
		return (&net.Dialer{Timeout: timeout}).DialTCP(ctx, "tcp", netip.AddrPortFrom(from, 0), to)
	}
	transport := &http.Transport{
		DialContext: d.dial, ResponseHeaderTimeout: timeout, DisableCompression: true,
		MaxIdleConns: 64, MaxIdleConnsPerHost: 6, IdleConnTimeout: 20 * time.Second, MaxResponseHeaderBytes: 64 << 10,
	}
	secrets.DialTLS(transport, cfg)
	return transport
}

func (d dialer) dial(ctx context.Context, _, address string) (net.Conn, error) {
	target, err := conf.ParseAddress(address, 0)
	if err != nil {
		return nil, err
	}
	addrs, err := d.lookup(ctx, "ip", target.Host)
	if err != nil {
		return nil, err
	}
	own, err := d.ownAddrs()
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, addr := range addrs {
		to := netip.AddrPortFrom(addr.Unmap(), uint16(target.Port))
		if err := d.check(to, own); err != nil {
			failures = append(failures, err)
			continue
		}
		conn, err := d.connect(ctx, d.source(ctx, to.Addr(), own), to)
		if err == nil {
			return conn, nil
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

func (d dialer) ownAddrs() (own []netip.Addr, err error) {
	networks, err := d.local()
	for _, network := range networks {
		if prefix, err := netip.ParsePrefix(network.String()); err == nil {
			own = append(own, prefix.Addr())
		}
	}
	return own, err
}

// check keeps a job from reaching, through the proxy, what trusts the
// ResourceManager's host. A master may well run on that host, on a port of its own.
func (d dialer) check(to netip.AddrPort, own []netip.Addr) error {
	switch addr := to.Addr().WithZone(""); {
	case addr.IsLinkLocalUnicast(), addr.IsMulticast(), addr.IsUnspecified(), slices.Contains(metadataServices, addr):
		return fmt.Errorf("%w: %s is a link-local, multicast, wildcard or metadata address", errForbidden, addr)
	case (addr.IsLoopback() || slices.Contains(own, addr)) && slices.Contains(d.ownPorts, int(to.Port())):
		return fmt.Errorf("%w: %s is the ResourceManager's own", errForbidden, to)
	}
	return nil
}

// source picks the address that a master's filter knows the proxy by, which
// on a host with several need not be the one that the route would give.
func (d dialer) source(ctx context.Context, to netip.Addr, own []netip.Addr) netip.Addr {
	addrs, _ := d.lookup(ctx, "ip", d.from) // without any, the route decides
	for _, addr := range addrs {
		addr = addr.Unmap()
		if addr.Is4() == to.Is4() && (slices.Contains(own, addr) && !addr.IsLoopback() || addr.IsLoopback() && to.IsLoopback()) {
			return addr
		}
	}
	return netip.Addr{}
}
