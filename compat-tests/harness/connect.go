package harness

import (
	"net/http"
	"time"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/kerberos"
)

// Config is the cluster's settings as a client reads them.
func (c *Cluster) Config(t T) *conf.Config {
	t.Helper()
	cfg, err := conf.FromMap(c.Settings)
	Check(t, err)
	return cfg
}

// connect logs in, and gives the cluster its link to the RM's client port. Under HA its calls wait for an active RM.
func (c *Cluster) connect(t T, principal string) {
	t.Helper()
	c.Login, c.Web = hadooprpc.ClientOptions{User: principal}, &http.Client{Timeout: time.Minute}
	if k := c.HDFS.Kerberos; k != nil {
		realm, err := kerberos.LoadConfig(k.Config)
		Check(t, err)
		c.Login = auth.ClientOptions(c.Config(t))
		c.Login.User, c.Login.Server = principal, auth.ServerPrincipal(c.Config(t), conf.RMPrincipal.Name())
		c.Login.Kerberos, err = kerberos.FromCache(realm, k.Cache(t, principal))
		Check(t, err)
		c.Web.Transport = c.Login.Kerberos.Transport(http.DefaultTransport)
	}
	c.rpc = c.Link(t, c.Login)
}

// Link returns a link to the RM's client port with any login.
func (c *Cluster) Link(t T, login hadooprpc.ClientOptions) *client.Link {
	t.Helper()
	endpoint := client.Endpoint{Addrs: []string{c.Settings[conf.RMAddress.Name()]}}
	if c.Settings[conf.RMHAEnabled.Name()] == "true" {
		endpoint = client.Endpoint{Addrs: conf.RMAddress.Dial(c.Config(t)), Retry: client.Retry{MaxWait: patience, Interval: 100 * time.Millisecond}}
	}
	link := client.NewLink(endpoint, login, nil)
	t.Cleanup(func() { _ = link.Close() })
	return link
}
