package rm

import (
	"context"
	"errors"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/listen"
)

// ports holds the daemon's open ports by the names of their keys. They stay
// open from one term to the next.
type ports map[string]*listen.Relay

// of returns a listener that its server may close without closing the port.
func (p ports) of(key conf.RMAddressKey) *listen.Listener { return p[key.Name()].Turn() }

// endpoints returns the ports that the daemon opens, by the names of their keys.
func endpoints(cfg *conf.Config) map[string]conf.Endpoint {
	all := map[string]conf.Endpoint{}
	for _, key := range conf.RMAddresses() {
		all[key.Name()] = key.Endpoint(cfg)
	}
	return all
}

// openPorts opens all ports or none, and names every one that is taken. They close when ctx ends.
func (d *Daemon) openPorts(ctx context.Context) error {
	var errs []error
	for name, endpoint := range endpoints(d.cfg) {
		port, err := listen.Open(ctx, endpoint)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		relay := listen.NewRelay(ctx, port)
		d.ports[name] = relay
		d.tasks.Go(func() error { relay.Run(); return nil })
	}
	return errors.Join(append(errs, d.openProxyPort(ctx))...)
}
