package harness

import (
	"time"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
)

// connect gives the cluster its link to the RM's client port. Under HA its calls wait for an active RM.
func (c *Cluster) connect(t T, principal string) {
	t.Helper()
	endpoint := client.Endpoint{Addrs: []string{c.Settings[conf.RMAddress.Name()]}}
	if c.Settings[conf.RMHAEnabled.Name()] == "true" {
		cfg, err := conf.FromMap(c.Settings)
		Check(t, err)
		endpoint = client.Endpoint{Addrs: conf.RMAddress.Dial(cfg), Retry: client.Retry{MaxWait: patience, Interval: 100 * time.Millisecond}}
	}
	link := client.NewLink(endpoint, hadooprpc.ClientOptions{User: principal}, nil)
	t.Cleanup(func() { _ = link.Close() })
	c.rpc = link
}
