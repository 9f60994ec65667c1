package cli

import (
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

func attemptCommand() *Command {
	return &Command{
		Name: "applicationattempt", Short: "List, show and fail an application's attempts", faultStatus: statusFault,
		options: []option{
			{name: "status", value: "ATTEMPT", help: "show an attempt", complete: liveAttempts, action: showAttempt, alone: true},
			{name: "list", value: "APP", help: "list an application's attempts", complete: allApps, action: listAttempts, alone: true},
			{name: "fail", value: "ATTEMPT", help: "fail an attempt", complete: liveAttempts, action: failAttempt},
			clusterID,
		},
	}
}

func masterContainer(a *pb.ApplicationAttemptReport) string {
	if a.AmContainerId == nil {
		return notAvailable
	}
	return ids.ContainerFromProto(a.AmContainerId).String()
}

func listAttempts(c *call) error {
	app, err := ids.ParseApp(c.args.value("list"))
	if err != nil {
		return err
	}
	attempts, err := c.rm.Attempts(c.ctx, app)
	if err != nil {
		return err
	}
	return showAll(c, attempts, func() {
		const row = "%30s\t%20s\t%35s\t%35s\n"
		c.printf("Total number of application attempts :%d\n", len(attempts))
		c.printf(row, "ApplicationAttempt-Id", "State", "AM-Container-Id", "Tracking-URL")
		for _, a := range attempts {
			c.printf(row, ids.AttemptFromProto(a.ApplicationAttemptId), enumName(a.GetYarnApplicationAttemptState()), masterContainer(a), text(a.TrackingUrl))
		}
	})
}

// notFound words an error as `yarn` does, if it is of one of the given kinds.
func (c *call) notFound(err error, id string, subjects map[yarnerr.Kind]string) error {
	if subject, ok := subjects[yarnerr.KindOf(err)]; ok {
		return c.refuse("%s with id '%s' doesn't exist in RM or Timeline Server.", subject, id)
	}
	return err
}

func showAttempt(c *call) error {
	name := c.args.value("status")
	id, err := ids.ParseAttempt(name)
	if err != nil {
		return err
	}
	a, err := c.rm.Attempt(c.ctx, id)
	if err != nil {
		return c.notFound(err, name, map[yarnerr.Kind]string{
			yarnerr.ApplicationNotFound: "Application for AppAttempt",
			yarnerr.AttemptNotFound:     "Application Attempt",
		})
	}
	return c.show(a, func() {
		c.println("Application Attempt Report : ")
		c.field("ApplicationAttempt-Id", ids.AttemptFromProto(a.ApplicationAttemptId))
		c.field("State", enumName(a.GetYarnApplicationAttemptState()))
		c.field("AMContainer", masterContainer(a))
		c.field("Tracking-URL", text(a.TrackingUrl))
		c.field("RPC Port", a.GetRpcPort())
		c.field("AM Host", text(a.Host))
		c.field("Diagnostics", text(a.Diagnostics))
	})
}

func failAttempt(c *call) error {
	id, err := ids.ParseAttempt(c.args.value("fail"))
	if err != nil {
		return err
	}
	c.say("Failing attempt %s of application %s", id, id.App)
	_, err = protocols.FailApplicationAttempt.Call(c.ctx, c.rm, &pb.FailApplicationAttemptRequest{ApplicationAttemptId: id.Proto()})
	return err
}
