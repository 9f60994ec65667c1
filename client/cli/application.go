package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

const needsServices = "it needs the YARN service framework's Java client"

// clusterID only ever selects a timeline service's records, which these commands don't read.
var clusterID = option{name: "clusterId", value: "ID"}

func applicationCommand() *Command {
	return &Command{
		Name: "application", Aliases: []string{"app"}, Short: "List, show, kill and change applications", faultStatus: statusFault,
		options: append([]option{
			{name: "status", value: "APP", help: "show an application", complete: allApps, action: showApplication, alone: true, allows: []string{"appTypes"}},
			{name: "list", help: "list applications, by default the live ones", action: listApplications},
			{name: "appStates", value: "STATE,...", arity: list, help: "with -list: only these states, or ALL", complete: among(validAppStates()...)},
			{name: "appTypes", value: "TYPE,...", arity: list, help: "with -list: only these types"},
			{name: "appTags", value: "TAG,...", arity: list, help: "with -list: only those with one of these tags"},
			{name: "kill", value: "APP...", arity: words, help: "kill applications", complete: liveApps, action: killApplications, alone: true},
			{name: "movetoqueue", value: "APP", complete: liveApps, needs: "queue", action: moveApplication("movetoqueue", "queue")},
			{name: "queue", value: "QUEUE", complete: queues},
			{name: "appId", value: "APP", help: "the application for the next three", complete: liveApps},
			{name: "updatePriority", value: "N", help: "change its priority", needs: "appId", action: updatePriority},
			{name: "updateLifetime", value: "SECONDS", help: "kill it this long from now", needs: "appId", action: updateLifetime},
			{name: "changeQueue", value: "QUEUE", help: "move it", complete: queues, needs: "appId", action: moveApplication("appId", "changeQueue")},
			clusterID,
		}, unsupported(needsServices, "launch", "stop", "start", "save", "destroy", "flex", "enableFastLaunch", "upgrade", "decommission",
			"component", "components", "instances", "express", "initiate", "finalize", "autoFinalize", "cancel")...),
	}
}

func liveStates() []pb.YarnApplicationState {
	return []pb.YarnApplicationState{pb.YarnApplicationState_SUBMITTED, pb.YarnApplicationState_ACCEPTED, pb.YarnApplicationState_RUNNING}
}

func validAppStates() []string {
	return append([]string{"ALL"}, enumNames(enumValues[pb.YarnApplicationState]())...)
}

func listApplications(c *call) error {
	names := c.args.values["appStates"]
	states, invalid := parseEnums[pb.YarnApplicationState](names)
	switch {
	case strings.EqualFold(invalid, "ALL"):
		states = enumValues[pb.YarnApplicationState]()
	case invalid != "":
		return c.refuse("The application state %s is invalid.\nThe valid application state can be one of the following: %s", invalid, strings.Join(validAppStates(), ","))
	case len(states) == 0:
		states = liveStates()
	}
	types, tags := splitList(strings.ToUpper(strings.Join(c.args.values["appTypes"], ","))), c.args.values["appTags"]
	apps, err := c.rm.Applications(c.ctx, &pb.GetApplicationsRequest{
		ApplicationStates: states, ApplicationTypes: types,
		ApplicationTags: splitList(strings.ToLower(strings.Join(tags, ","))), // as they are stored
	})
	if err != nil {
		return err
	}
	return showAll(c, apps, func() {
		const row = "%30s\t%20s\t%20s\t%10s\t%10s\t%18s\t%18s\t%15s\t%35s\n"
		c.printf("Total number of applications (application-types: %s, states: %s and tags: %s):%d\n",
			bracketed(types), bracketed(enumNames(states)), bracketed(tags), len(apps))
		c.printf(row, "Application-Id", "Application-Name", "Application-Type", "User", "Queue", "State", "Final-State", "Progress", "Tracking-URL")
		for _, a := range apps {
			c.printf(row, ids.AppFromProto(a.ApplicationId), text(a.Name), text(a.ApplicationType), text(a.User), text(a.Queue),
				a.GetYarnApplicationState(), enumName(a.GetFinalApplicationStatus()), percent(a.GetProgress()), text(a.OriginalTrackingUrl))
		}
	})
}

func showApplication(c *call) error {
	name := c.args.value("status")
	id, err := ids.ParseApp(name)
	if err != nil {
		return c.fail("%v; to show a service by its name, %s", err, needsServices)
	}
	a, err := c.rm.Application(c.ctx, id)
	if yarnerr.ApplicationNotFound.Matches(err) {
		return c.refuse("Application with id '%s' doesn't exist in RM or Timeline Server.", name)
	}
	if err != nil {
		return err
	}
	return c.show(a, func() { c.printApplication(a) })
}

func (c *call) printApplication(a *pb.ApplicationReport) {
	priority, aggregation, allocated, preempted := "null", notAvailable, notAvailable, notAvailable
	if a.Priority != nil {
		priority = fmt.Sprint(a.Priority.GetPriority())
	}
	if a.LogAggregationStatus != nil {
		aggregation = enumName(a.GetLogAggregationStatus())
	}
	if u := a.AppResourceUsage; u != nil {
		allocated = resourceSeconds(u.GetMemorySeconds(), u.GetVcoreSeconds(), u.GetApplicationResourceUsageMap())
		preempted = resourceSeconds(u.GetPreemptedMemorySeconds(), u.GetPreemptedVcoreSeconds(), u.GetApplicationPreemptedResourceUsageMap())
	}
	c.println("Application Report : ")
	c.field("Application-Id", ids.AppFromProto(a.ApplicationId))
	c.field("Application-Name", text(a.Name))
	c.field("Application-Type", text(a.ApplicationType))
	c.field("User", text(a.User))
	c.field("Queue", text(a.Queue))
	c.field("Application Priority", priority)
	c.field("Start-Time", a.GetStartTime())
	c.field("Finish-Time", a.GetFinishTime())
	c.field("Progress", percent(a.GetProgress()))
	c.field("State", a.GetYarnApplicationState())
	c.field("Final-State", enumName(a.GetFinalApplicationStatus()))
	c.field("Tracking-URL", text(a.OriginalTrackingUrl))
	c.field("RPC Port", a.GetRpcPort())
	c.field("AM Host", text(a.Host))
	c.field("Aggregate Resource Allocation", allocated)
	c.field("Aggregate Resource Preempted", preempted)
	c.field("Log Aggregation Status", aggregation)
	c.field("Diagnostics", text(a.Diagnostics))
	c.field("Unmanaged Application", a.GetUnmanagedApplication())
	c.field("Application Node Label Expression", text(a.AppNodeLabelExpression))
	c.field("AM container Node Label Expression", text(a.AmNodeLabelExpression))
	for _, entry := range a.GetAppTimeouts() {
		t := entry.GetApplicationTimeout()
		c.printf("\tTimeoutType : %s\tExpiryTime : %s\tRemainingTime : %dseconds\n", enumName(t.GetApplicationTimeoutType()), t.GetExpireTime(), t.GetRemainingTime())
	}
	if a.RmClusterId != nil {
		c.field("RMClusterId", a.GetRmClusterId())
	}
	c.println()
}

// resourceSeconds prefers the list of all resources, which Hadoop 2 does not send, to the two fields.
func resourceSeconds(memory, vcores int64, all []*pb.StringLongMap) string {
	custom := ""
	for _, entry := range all {
		switch entry.GetKey() {
		case "memory-mb":
			memory = entry.GetValue()
		case "vcores":
			vcores = entry.GetValue()
		default:
			custom += fmt.Sprintf(", %d %s-seconds", entry.GetValue(), entry.GetKey())
		}
	}
	return fmt.Sprintf("%d MB-seconds, %d vcore-seconds%s", memory, vcores, custom)
}

var errEnded = errors.New("the application has ended")

// liveApplication returns the id of an application, or says that it has ended.
func (c *call) liveApplication(name string) (ids.App, error) {
	id, err := ids.ParseApp(name)
	if err != nil {
		return id, err
	}
	report, err := c.rm.Application(c.ctx, id)
	if err == nil && client.Ended(report) {
		c.say("Application %s has already finished ", name)
		return id, errEnded
	}
	return id, err
}

// killApplications fails only if it knows none of the applications.
func killApplications(c *call) error {
	result := error(statusError(statusRefused))
	for _, name := range strings.Fields(strings.Join(c.args.values["kill"], " ")) {
		id, err := c.liveApplication(name)
		if err == nil {
			c.say("Killing application %s", name)
			err = c.rm.Kill(c.ctx, id, "")
		}
		switch {
		case yarnerr.ApplicationNotFound.Matches(err):
			c.say("Application with id '%s' doesn't exist in RM.", name)
		case err == nil || errors.Is(err, errEnded):
			result = nil
		default:
			return err
		}
	}
	return result
}

func moveApplication(appOption, queueOption string) func(*call) error {
	return func(c *call) error {
		name, queue := c.args.value(appOption), c.args.value(queueOption)
		id, err := c.liveApplication(name)
		if errors.Is(err, errEnded) {
			return nil
		}
		if err != nil {
			return err
		}
		c.say("Moving application %s to queue %s", name, queue)
		req := &pb.MoveApplicationAcrossQueuesRequest{ApplicationId: id.Proto(), TargetQueue: &queue}
		if _, err := protocols.MoveApplicationAcrossQueues.Call(c.ctx, c.rm, req); err != nil {
			return err
		}
		c.say("Successfully completed move.")
		return nil
	}
}

func updatePriority(c *call) error {
	name := c.args.value("appId")
	id, idErr := ids.ParseApp(name)
	priority, err := c.args.number("updatePriority", 0, 32)
	if err := errors.Join(idErr, err); err != nil {
		return err
	}
	c.say("Updating priority of an application %s", name)
	resp, err := protocols.UpdateApplicationPriority.Call(c.ctx, c.rm, &pb.UpdateApplicationPriorityRequest{
		ApplicationId: id.Proto(), ApplicationPriority: &pb.Priority{Priority: new(int32(priority))},
	})
	switch {
	case err != nil:
		return err
	case int64(resp.GetApplicationPriority().GetPriority()) == priority:
		c.say("Successfully updated the application %s with priority '%s'", name, c.args.value("updatePriority"))
	default:
		c.say("Updated priority of an application  %s to cluster max priority OR keeping old priority as application is in final states", name)
	}
	return nil
}

func updateLifetime(c *call) error {
	const layout = "2006-01-02T15:04:05.000-0700"
	name := c.args.value("appId")
	id, idErr := ids.ParseApp(name)
	seconds, err := c.args.number("updateLifetime", 0, 34) // what a time.Duration holds
	if err := errors.Join(idErr, err); err != nil {
		return err
	}
	wanted := time.Now().Add(time.Duration(seconds) * time.Second).Format(layout)
	c.say("Updating timeout for given timeoutType: LIFETIME of an application %s", name)
	resp, err := protocols.UpdateApplicationTimeouts.Call(c.ctx, c.rm, &pb.UpdateApplicationTimeoutsRequest{
		ApplicationId: id.Proto(),
		ApplicationTimeouts: []*pb.ApplicationUpdateTimeoutMap{
			{ApplicationTimeoutType: pb.ApplicationTimeoutType_APP_TIMEOUT_LIFETIME.Enum(), ExpireTime: &wanted},
		},
	})
	if err != nil {
		return err
	}
	granted := resp.GetApplicationTimeouts()
	if i := slices.IndexFunc(granted, func(t *pb.ApplicationUpdateTimeoutMap) bool { return t.GetExpireTime() != wanted }); i >= 0 {
		c.say("Updated lifetime of an application  %s to queue max/default lifetime. New expiry time is %s", name, granted[i].GetExpireTime())
		return nil
	}
	c.say("Successfully updated LIFETIME of an application %s. New expiry time is %s", name, wanted)
	return nil
}
