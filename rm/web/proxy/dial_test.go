package proxy

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"
)

// The dialer here has neither DNS nor a way to connect.
func TestWhereTheProxyWouldConnect(t *testing.T) {
	names := map[string]string{"rm": "10.0.0.1", "worker": "10.0.0.2", "localhost": "127.0.0.1", "sly": "169.254.169.254", "both": "169.254.1.1 10.0.0.2"}
	var tried []string
	d := dialer{
		ownPorts: []int{8088, 8032}, from: "rm",
		local: func() ([]net.Addr, error) {
			return []net.Addr{&net.IPNet{IP: net.ParseIP("10.0.0.1"), Mask: net.CIDRMask(8, 32)}}, nil
		},
		lookup: func(_ context.Context, _, host string) (addrs []netip.Addr, _ error) {
			if known, ok := names[host]; ok {
				host = known
			}
			for _, text := range strings.Fields(host) {
				addrs = append(addrs, netip.MustParseAddr(text))
			}
			return addrs, nil
		},
		connect: func(_ context.Context, from netip.Addr, to netip.AddrPort) (net.Conn, error) {
			tried = append(tried, from.String()+" to "+to.String())
			return nil, errors.New("not dialled")
		},
	}
	for address, want := range map[string]string{
		"worker:8088": "10.0.0.1 to 10.0.0.2:8088", "rm:4040": "10.0.0.1 to 10.0.0.1:4040", "localhost:4040": "10.0.0.1 to 127.0.0.1:4040",
		"both:80": "10.0.0.1 to 10.0.0.2:80",

		"169.254.169.254:80": "", "sly:80": "", "[::ffff:169.254.169.254]:80": "", "[fe80::1%eth0]:80": "", "[fd00:ec2::254]:80": "",
		"100.100.100.200:80": "", "224.0.0.1:80": "", "0.0.0.0:4040": "", "[::]:4040": "",
		"rm:8088": "", "localhost:8032": "", "127.0.0.9:8088": "", "[::1]:8088": "", "[::ffff:10.0.0.1]:8088": "",
	} {
		tried = nil
		_, err := d.dial(t.Context(), "tcp", address)
		if got := strings.Join(tried, ", "); got != want || want == "" && !errors.Is(err, errForbidden) {
			t.Errorf("%s: tried %q, want %q; %v", address, got, want, err)
		}
	}
}
