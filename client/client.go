package client

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

// longestPoll is the slowest pace of waiting for the ResourceManager, and stock's only one.
const longestPoll = 200 * time.Millisecond

// Client is a user's connection to the ResourceManager's client port. It is
// safe for concurrent use.
type Client struct{ *Link }

// New returns a client that logs in as opts says. log may be nil.
func New(e Endpoint, opts hadooprpc.ClientOptions, log *slog.Logger) *Client {
	return &Client{NewLink(e, opts, log)}
}

// NewApplication reserves an id, and returns the largest container on offer.
func (c *Client) NewApplication(ctx context.Context) (ids.App, *pb.Resource, error) {
	resp, err := protocols.GetNewApplication.Call(ctx, c, &pb.GetNewApplicationRequest{})
	return ids.AppFromProto(resp.GetApplicationId()), resp.GetMaximumCapability(), err
}

// Submit returns once the ResourceManager has stored and accepted the
// application. If it was rejected, the error holds the reason.
func (c *Client) Submit(ctx context.Context, app *pb.ApplicationSubmissionContext) error {
	id := ids.AppFromProto(app.GetApplicationId())
	for pace := NewPace(longestPoll); ; {
		if _, err := protocols.SubmitApplication.Call(ctx, c, &pb.SubmitApplicationRequest{ApplicationSubmissionContext: app}); err != nil {
			return err
		}
		report, err := c.Await(ctx, id, Accepted)
		switch state := report.GetYarnApplicationState(); {
		case yarnerr.ApplicationNotFound.Matches(err):
			// The ResourceManager restarted before it had stored the submission.
			if err := pace.Wait(ctx); err != nil {
				return err
			}
		case err != nil:
			return err
		case state == pb.YarnApplicationState_FAILED || state == pb.YarnApplicationState_KILLED:
			return fmt.Errorf("%s is %s: %s", id, state, report.GetDiagnostics())
		default:
			return nil
		}
	}
}

// Accepted reports whether an application has got past its submission.
func Accepted(r *pb.ApplicationReport) bool {
	return r.GetYarnApplicationState() >= pb.YarnApplicationState_ACCEPTED
}

// Ended reports whether an application has finished, failed or been killed.
func Ended(r *pb.ApplicationReport) bool {
	return r.GetYarnApplicationState() >= pb.YarnApplicationState_FINISHED
}

// Await returns the first report of the application that satisfies done, or
// its final one.
func (c *Client) Await(ctx context.Context, app ids.App, done func(*pb.ApplicationReport) bool) (*pb.ApplicationReport, error) {
	for pace := NewPace(longestPoll); ; {
		report, err := c.Application(ctx, app)
		if err != nil || Ended(report) || done(report) {
			return report, err
		}
		if err := pace.Wait(ctx); err != nil {
			return nil, err
		}
	}
}

// Kill returns once the application has ended. A reason joins its diagnostics.
func (c *Client) Kill(ctx context.Context, app ids.App, reason string) error {
	req := &pb.KillApplicationRequest{ApplicationId: app.Proto()}
	if reason != "" {
		req.Diagnostics = &reason
	}
	for pace := NewPace(longestPoll); ; {
		resp, err := protocols.ForceKillApplication.Call(ctx, c, req)
		if err != nil || resp.GetIsKillCompleted() {
			return err
		}
		if err := pace.Wait(ctx); err != nil {
			return err
		}
	}
}

// Application returns an application's report.
func (c *Client) Application(ctx context.Context, app ids.App) (*pb.ApplicationReport, error) {
	resp, err := protocols.GetApplicationReport.Call(ctx, c, &pb.GetApplicationReportRequest{ApplicationId: app.Proto()})
	return resp.GetApplicationReport(), err
}

// Applications lists the applications that pass a filter.
func (c *Client) Applications(ctx context.Context, filter *pb.GetApplicationsRequest) ([]*pb.ApplicationReport, error) {
	resp, err := protocols.GetApplications.Call(ctx, c, filter)
	return resp.GetApplications(), err
}

// Attempt returns an attempt's report.
func (c *Client) Attempt(ctx context.Context, id ids.Attempt) (*pb.ApplicationAttemptReport, error) {
	resp, err := protocols.GetApplicationAttemptReport.Call(ctx, c, &pb.GetApplicationAttemptReportRequest{ApplicationAttemptId: id.Proto()})
	return resp.GetApplicationAttemptReport(), err
}

// Attempts lists an application's attempts.
func (c *Client) Attempts(ctx context.Context, app ids.App) ([]*pb.ApplicationAttemptReport, error) {
	resp, err := protocols.GetApplicationAttempts.Call(ctx, c, &pb.GetApplicationAttemptsRequest{ApplicationId: app.Proto()})
	return resp.GetApplicationAttempts(), err
}

// Container returns a live container's report.
func (c *Client) Container(ctx context.Context, id ids.Container) (*pb.ContainerReport, error) {
	resp, err := protocols.GetContainerReport.Call(ctx, c, &pb.GetContainerReportRequest{ContainerId: id.Proto()})
	return resp.GetContainerReport(), err
}

// Containers lists an attempt's live containers.
func (c *Client) Containers(ctx context.Context, id ids.Attempt) ([]*pb.ContainerReport, error) {
	resp, err := protocols.GetContainers.Call(ctx, c, &pb.GetContainersRequest{ApplicationAttemptId: id.Proto()})
	return resp.GetContainers(), err
}

// Nodes lists the nodes in any of the given states, or with none given, all nodes.
func (c *Client) Nodes(ctx context.Context, states ...pb.NodeState) ([]*pb.NodeReport, error) {
	resp, err := protocols.GetClusterNodes.Call(ctx, c, &pb.GetClusterNodesRequest{NodeStates: states})
	return resp.GetNodeReports(), err
}

// Queue describes a queue and all queues below it. It returns nil if there is
// no such queue.
func (c *Client) Queue(ctx context.Context, name string) (*pb.QueueInfo, error) {
	resp, err := protocols.GetQueueInfo.Call(ctx, c, &pb.GetQueueInfoRequest{
		QueueName: &name, IncludeApplications: new(false), IncludeChildQueues: new(true), Recursive: new(true),
	})
	return resp.GetQueueInfo(), err
}
