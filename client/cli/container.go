package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

func containerCommand() *Command {
	return &Command{
		Name: "container", Short: "List, show and signal containers", faultStatus: statusFault,
		options: slices.Concat([]option{
			{name: "status", value: "CONTAINER", help: "show a container", complete: liveContainers, action: showContainer, alone: true, allows: []string{"appTypes"}},
			{name: "list", value: "ATTEMPT", help: "list an attempt's live containers", complete: liveAttempts, action: listContainers, alone: true, allows: []string{"appTypes"}},
			{name: "signal", value: "CONTAINER [SIGNAL]", arity: words, help: "send OUTPUT_THREAD_DUMP (the default), GRACEFUL_SHUTDOWN or FORCEFUL_SHUTDOWN",
				complete: liveContainers, action: signalContainer, alone: true},
			{name: "appTypes", value: "TYPE,...", arity: list},
			clusterID,
		}, unsupported(needsServices, "version", "components", "states"), unsupported("use `yarn container -shell`", "shell")),
	}
}

func listContainers(c *call) error {
	attempt, err := ids.ParseAttempt(c.args.value("list"))
	if err != nil {
		return c.fail("%v; to list a service's containers by its name, %s", err, needsServices)
	}
	containers, err := c.rm.Containers(c.ctx, attempt)
	if err != nil {
		return err
	}
	return showAll(c, containers, func() {
		const row = "%30s\t%20s\t%20s\t%20s\t%20s\t%20s\t%35s\n"
		c.printf("Total number of containers :%d\n", len(containers))
		c.printf(row, "Container-Id", "Start Time", "Finish Time", "State", "Host", "Node Http Address", "LOG-URL")
		for _, r := range containers {
			c.printf(row, ids.ContainerFromProto(r.ContainerId), timeText(r.GetCreationTime()), timeText(r.GetFinishTime()),
				enumName(r.GetContainerState()), ids.NodeFromProto(r.NodeId), or(r.NodeHttpAddress, notAvailable), text(r.LogUrl))
		}
	})
}

func showContainer(c *call) error {
	name := c.args.value("status")
	id, err := ids.ParseContainer(name)
	if err != nil {
		return err
	}
	r, err := c.rm.Container(c.ctx, id)
	if err != nil {
		return c.notFound(err, name, map[yarnerr.Kind]string{
			yarnerr.ApplicationNotFound: "Application for Container",
			yarnerr.AttemptNotFound:     "Application Attempt for Container",
			yarnerr.ContainerNotFound:   "Container",
		})
	}
	return c.show(r, func() {
		c.println("Container Report : ")
		c.field("Container-Id", ids.ContainerFromProto(r.ContainerId))
		c.field("Start-Time", r.GetCreationTime())
		c.field("Finish-Time", r.GetFinishTime())
		c.field("State", enumName(r.GetContainerState()))
		c.field("Execution-Type", r.GetExecutionType())
		c.field("LOG-URL", text(r.LogUrl))
		c.field("Host", ids.NodeFromProto(r.NodeId))
		c.field("NodeHttpAddress", or(r.NodeHttpAddress, notAvailable))
		c.field("ExposedPorts", r.GetExposedPorts())
		c.field("Diagnostics", text(r.DiagnosticsInfo))
	})
}

func signalContainer(c *call) error {
	values := c.args.values["signal"]
	id, err := ids.ParseContainer(values[0])
	if err != nil {
		return err
	}
	signals, invalid := parseEnums[pb.SignalContainerCommand](values[1:])
	if invalid != "" || len(signals) > 1 {
		return fmt.Errorf("the signal must be one of %s", strings.Join(enumNames(enumValues[pb.SignalContainerCommand]()), ", "))
	}
	signals = append(signals, pb.SignalContainerCommand_OUTPUT_THREAD_DUMP)
	c.say("Signalling container %s", values[0])
	_, err = protocols.SignalToContainer.Call(c.ctx, c.rm, &pb.SignalContainerRequest{ContainerId: id.Proto(), Command: &signals[0]})
	return err
}
