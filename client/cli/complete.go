package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// completionTimeout keeps a shell from hanging on a cluster that is down.
const completionTimeout = time.Second

// completer lists the values of an option. An error just leaves the list empty.
type completer func(*call) []string

// Complete returns the words that may follow args and begin with partial.
func (cmd *Command) Complete(ctx context.Context, env Env, args []string, partial string) []string {
	options := cmd.allOptions()
	var candidates []string
	if o := cmp.Or(awaiting(options, args), cmd.operand); o != nil && !strings.HasPrefix(partial, "-") {
		ctx, cancel := context.WithTimeout(ctx, completionTimeout)
		defer cancel()
		c := &call{Env: env, ctx: ctx, command: cmd}
		c.Log = nil
		c.args, _ = parse(options, args) // the last option still lacks its value
		if o.complete == nil || c.connect() != nil {
			return nil
		}
		defer c.close()
		candidates = o.complete(c)
	} else {
		dashes := "-"
		if strings.HasPrefix(partial, "--") {
			dashes = "--"
		}
		for _, o := range options {
			if o.help != "" {
				candidates = append(candidates, dashes+o.name+"\t"+o.help)
			}
		}
	}
	return slices.DeleteFunc(candidates, func(word string) bool { return !strings.HasPrefix(word, partial) })
}

// awaiting returns the option that would take the next word as a value, if any.
func awaiting(options []option, args []string) *option {
	for i, word := range slices.Backward(args) {
		if o, joined := match(options, word); o != nil {
			if o.takesMore(len(joined) + len(args) - 1 - i) {
				return o
			}
			break
		}
	}
	return nil
}

func among(values ...string) completer {
	return func(*call) []string { return slices.Clone(values) }
}

func appsIn(c *call, states []pb.YarnApplicationState) []*pb.ApplicationReport {
	apps, _ := c.rm.Applications(c.ctx, &pb.GetApplicationsRequest{ApplicationStates: states})
	return apps
}

// describeApps follows each id with a tab and a description, as shells expect.
func describeApps(apps []*pb.ApplicationReport) (out []string) {
	for _, a := range apps {
		out = append(out, ids.AppFromProto(a.ApplicationId).String()+"\t"+printable(a.GetName()))
	}
	return out
}

func allApps(c *call) []string  { return describeApps(appsIn(c, nil)) }
func liveApps(c *call) []string { return describeApps(appsIn(c, liveStates())) }

func liveAttempts(c *call) (out []string) {
	for _, a := range appsIn(c, liveStates()) {
		out = append(out, ids.AttemptFromProto(a.CurrentApplicationAttemptId).String())
	}
	return out
}

func liveContainers(c *call) (out []string) {
	for _, a := range appsIn(c, liveStates()) {
		containers, _ := c.rm.Containers(c.ctx, ids.AttemptFromProto(a.CurrentApplicationAttemptId))
		for _, r := range containers {
			out = append(out, ids.ContainerFromProto(r.ContainerId).String())
		}
	}
	return out
}

func nodes(c *call) (out []string) {
	reports, _ := c.rm.Nodes(c.ctx)
	for _, n := range reports {
		out = append(out, ids.NodeFromProto(n.NodeId).String())
	}
	return out
}

func queues(c *call) (out []string) {
	root, _ := c.rm.Queue(c.ctx, "root")
	for _, q := range descendants(root) {
		out = append(out, or(q.QueuePath, q.GetQueueName()))
	}
	return out
}
