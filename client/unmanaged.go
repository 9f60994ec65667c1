package client

import (
	"context"
	"fmt"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// SubmitUnmanaged submits an application whose master is the caller, and not a
// container. It fills in the id and what marks such a submission, and returns
// the token for [MasterOptions].
func (c *Client) SubmitUnmanaged(ctx context.Context, submission *pb.ApplicationSubmissionContext) (ids.App, *pb.Token, error) {
	app, _, err := c.NewApplication(ctx)
	if err != nil {
		return app, nil, err
	}
	submission.ApplicationId, submission.UnmanagedAm = app.Proto(), new(true)
	if submission.AmContainerSpec == nil {
		submission.AmContainerSpec = &pb.ContainerLaunchContext{}
	}
	if err := c.Submit(ctx, submission); err != nil {
		return app, nil, err
	}
	report, err := c.Await(ctx, app, func(r *pb.ApplicationReport) bool { return r.AmRmToken != nil })
	if err == nil && report.AmRmToken == nil {
		err = fmt.Errorf("%s is %v: %s", app, report.GetYarnApplicationState(), report.GetDiagnostics())
	}
	return app, report.GetAmRmToken(), err
}
