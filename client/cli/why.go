package cli

import (
	"cmp"

	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

func whyCommand() *Command {
	return &Command{
		Name: "why", Short: "Say what an application waits for, and what would change it", faultStatus: statusFault, action: why,
		operand: &option{value: "APP", help: "an application; without one, all that wait", complete: liveApps},
	}
}

func why(c *call) error {
	if len(c.args.stray) == 0 {
		return whyAll(c)
	}
	app, err := ids.ParseApp(c.args.stray[0])
	if err != nil {
		return err
	}
	answer, err := c.rm.Why(c.ctx, app)
	if err != nil {
		return err
	}
	return c.show(answer, func() { c.printWhy(answer) })
}

func whyAll(c *call) error {
	live, err := protocols.GetApplications.Call(c.ctx, c.rm, &pb.GetApplicationsRequest{
		ApplicationStates: []pb.YarnApplicationState{pb.YarnApplicationState_ACCEPTED, pb.YarnApplicationState_RUNNING},
		Scope:             pb.ApplicationsRequestScope_VIEWABLE.Enum(),
	})
	if err != nil {
		return err
	}
	var answers []*pb.WhyResponse
	for _, report := range live.GetApplications() {
		if report.GetDiagnostics() == "" {
			continue
		}
		answer, err := c.rm.Why(c.ctx, ids.AppFromProto(report.GetApplicationId()))
		if err != nil && !yarnerr.ApplicationNotFound.Matches(err) { // it may have ended and been forgotten since
			return err
		}
		if answer.GetWaiting() {
			answers = append(answers, answer)
		}
	}
	return showAll(c, answers, func() {
		for _, answer := range answers {
			c.printWhy(answer)
		}
		if len(answers) == 0 {
			c.println("No application is waiting.")
		}
	})
}

func (c *call) printWhy(answer *pb.WhyResponse) {
	otherwise := "It is not waiting for anything."
	if answer.Waiting == nil {
		otherwise = "This ResourceManager does not say whether it waits for containers."
	}
	c.printf("%s is %s in %s.\n%s\n", ids.AppFromProto(answer.GetApplicationId()), answer.GetState(), answer.GetQueue(), cmp.Or(answer.GetExplanation(), otherwise))
}
