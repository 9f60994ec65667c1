package client

import (
	"context"
	"errors"
	"strings"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// Why says what an application waits for. Hadoop's ResourceManager gives no
// cause, and only the diagnostics of one that has not started.
func (c *Client) Why(ctx context.Context, app ids.App) (*pb.WhyResponse, error) {
	why, err := protocols.Why.Call(ctx, c, &pb.WhyRequest{ApplicationId: app.Proto()})
	if remote, ok := errors.AsType[*hadooprpc.RemoteError](err); !ok || remote.Class != hadooprpc.ClassNoSuchProtocol {
		return why, err
	}
	report, err := c.Application(ctx, app)
	if err != nil {
		return nil, err
	}
	why = &pb.WhyResponse{ApplicationId: app.Proto(), State: report.YarnApplicationState, Queue: report.Queue}
	if report.GetYarnApplicationState() == pb.YarnApplicationState_ACCEPTED {
		why.Waiting, why.Explanation = new(true), new(strings.TrimSpace(report.GetDiagnostics()))
	} else if Ended(report) {
		why.Waiting = new(false)
	}
	return why, nil
}
