package kerberos

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/types"
)

// A Principal is a name of the form primary/instance@REALM. A service's instance is its host.
type Principal struct{ Primary, Instance, Realm string }

// HostPattern stands for a host's name in a principal.
const HostPattern = "_HOST"

// ParsePrincipal splits a name, of which only the primary is required.
func ParsePrincipal(text string) (Principal, error) {
	var p Principal
	var name string
	name, p.Realm, _ = strings.Cut(text, "@")
	p.Primary, p.Instance, _ = strings.Cut(name, "/")
	if p.Primary == "" || strings.ContainsAny(p.Instance+p.Realm, "/@") || p.String() != text {
		return Principal{}, fmt.Errorf("%q is not a principal such as alice@REALM or service/host@REALM", text)
	}
	return p, nil
}

func (p Principal) String() string {
	text := p.Primary
	if p.Instance != "" {
		text += "/" + p.Instance
	}
	if p.Realm != "" {
		text += "@" + p.Realm
	}
	return text
}

// On returns the principal with host in place of [HostPattern].
func (p Principal) On(host string) Principal {
	if p.Instance == HostPattern {
		p.Instance = strings.ToLower(host)
	}
	return p
}

func (p Principal) wire() types.PrincipalName {
	name := types.PrincipalName{NameType: nametype.KRB_NT_PRINCIPAL, NameString: []string{p.Primary}}
	if p.Instance != "" {
		name.NameString = append(name.NameString, p.Instance)
	}
	if p.Primary == ticketService {
		name.NameType = nametype.KRB_NT_SRV_INST
	}
	return name
}

// principalOf refuses a name that would read as another, such as one with a slash inside a component.
func principalOf(name types.PrincipalName, realm string) (Principal, error) {
	p, err := ParsePrincipal(name.PrincipalNameString() + "@" + realm)
	if err == nil && !p.wire().Equal(name) {
		return Principal{}, fmt.Errorf("the principal %q has a separator inside a component", p)
	}
	return p, err
}

const lookupTimeout = 5 * time.Second

// NamesOf returns the names that an address resolves back to, in lower case, or else the address itself.
func NamesOf(ctx context.Context, addr netip.Addr) []string {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	names, _ := net.DefaultResolver.LookupAddr(ctx, addr.Unmap().String()) // an address without a name stands for itself
	for i, name := range names {
		names[i] = strings.ToLower(strings.TrimSuffix(name, "."))
	}
	return append(names, addr.Unmap().String())
}

// CanonicalHost returns the name that a host's address resolves back to, as Java finds it, or else the host.
func CanonicalHost(ctx context.Context, host string) string {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip4", host)
	if err != nil {
		return host
	}
	names := NamesOf(ctx, addrs[0])
	if len(names) == 1 {
		return host
	}
	return cmp.Or(names[0], host)
}
