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
	options, app := c.SubmitUnmanaged(t, "")
	return RegisterMaster(t, options), app
}

// SubmitUnmanaged submits an application, after any edits, whose master is to be the caller. Without Kerberos,
// a user other than "" stands in for the cluster's.
func (c *Cluster) SubmitUnmanaged(t T, user string, edits ...func(*pb.ApplicationSubmissionContext)) (_ client.MasterOptions, app string) {
	t.Helper()
	cfg, login := c.Config(t), c.Login
	login.User = cmp.Or(user, login.User)
	rm := client.New(client.RMEndpoint(cfg, conf.RMAddress), login, nil)
	t.Cleanup(func() { _ = rm.Close() })
	submission := &pb.ApplicationSubmissionContext{}
	for _, edit := range edits {
		edit(submission)
	}
	id, token, err := rm.SubmitUnmanaged(context.Background(), submission)
	Check(t, err)
	return client.MasterOptions{
		Scheduler: client.RMEndpoint(cfg, conf.RMSchedulerAddress), NodeRetry: client.NodeRetry(cfg), Token: token, RPC: login,
	}, id.String()
}

// RegisterMaster returns a master that has registered.
func RegisterMaster(t T, options client.MasterOptions) *client.Master {
	t.Helper()
	master := client.NewMaster(options)
	t.Cleanup(func() { _ = master.Close() })
	_, err := master.Register(context.Background())
	Check(t, err)
	return master
}
