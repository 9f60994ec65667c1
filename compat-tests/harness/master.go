package harness

import (
	"cmp"
	"context"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// UnmanagedMaster submits an application and registers the caller as its master.
func (c *Cluster) UnmanagedMaster(t T) (_ *client.Master, app string) {
	t.Helper()
	return c.UnmanagedMasterOf(t, "")
}

// UnmanagedMasterOf is UnmanagedMaster as another user of a cluster without Kerberos.
func (c *Cluster) UnmanagedMasterOf(t T, user string) (_ *client.Master, app string) {
	t.Helper()
	ctx := context.Background()
	cfg, login := c.Config(t), c.Login
	login.User = cmp.Or(user, login.User)
	rm := client.New(client.RMEndpoint(cfg, conf.RMAddress), login, nil)
	t.Cleanup(func() { _ = rm.Close() })
	id, token, err := rm.SubmitUnmanaged(ctx, &pb.ApplicationSubmissionContext{})
	Check(t, err)
	master := client.NewMaster(client.MasterOptions{
		Scheduler: client.RMEndpoint(cfg, conf.RMSchedulerAddress), NodeRetry: client.NodeRetry(cfg), Token: token, RPC: login,
	})
	t.Cleanup(func() { _ = master.Close() })
	_, err = master.Register(ctx)
	Check(t, err)
	return master, id.String()
}
