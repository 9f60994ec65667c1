package main

import (
	"context"
	"fmt"
	"time"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/client/load"
	"github.com/bobbin-yarn/bobbin/client/simnode"
	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

var _ = add(group{"queues", 85, queueChanges})

// queueChanges times an administrator's changes to an RM with 1,000 queues, 500 nodes and 50 applications.
func queueChanges(t harness.T, side *side) []figure {
	s := headline()
	s.tree, s.Nodes, s.Apps, s.ContainerTime = []int{20, 50}, 500, 50, time.Hour
	s.settings = harness.Settings{conf.LabelsOn.Name(): "true", conf.LabelStore.Name(): "file://" + harness.TempDir(t, "labels")}
	r := newTrial(t, side.RM, s)
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	login, err := client.Login(r.cfg)
	harness.Check(t, err)
	admin := client.NewAdmin(client.RMEndpoint(r.cfg, conf.RMAdminAddress), login, nil)
	defer admin.Close()
	_, err = protocols.AddToClusterNodeLabels.Call(ctx, admin, &pb.AddToClusterNodeLabelsRequest{NodeLabels: []*pb.NodeLabel{{Name: new("a")}, {Name: new("b")}}})
	harness.Check(t, err)
	r.load, err = load.Start(ctx, r.cfg, r.s.Shape)
	harness.Check(t, err)
	t.Cleanup(r.load.Abandon)

	// The first rounds warm a JVM.
	timed := func(title string, change func(round int) error) figure {
		const warming, counted = 3, 5
		var samples []float64
		for round := range warming + counted {
			samples = append(samples, 1000*seconds(func() { harness.Check(t, change(round)) }))
		}
		return figure{title: title, unit: "ms", value: median(samples[warming:]), samples: counted}
	}
	return []figure{
		timed("Refresh 1,000 queues", func(int) error {
			_, err := protocols.RefreshQueues.Call(ctx, admin, &pb.RefreshQueuesRequest{})
			return err
		}),
		timed(fmt.Sprintf("Label %d nodes", s.Nodes), func(round int) error {
			req := new(pb.ReplaceLabelsOnNodeRequest)
			for i := range s.Nodes {
				req.NodeToLabels = append(req.NodeToLabels,
					&pb.NodeIdToLabels{NodeId: ids.Node{Host: simnode.Host(i)}.Proto(), NodeLabels: []string{[]string{"a", "b"}[round%2]}})
			}
			_, err := protocols.ReplaceLabelsOnNodes.Call(ctx, admin, req)
			return err
		}),
	}
}
