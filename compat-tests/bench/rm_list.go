package main

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/client/load"
	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

var _ = add(group{"list", 5, listing})

const listed = 10000

// listing lists 200 running and 9,800 ended applications once a second, beside a load that leaves both RMs room.
func listing(t harness.T, s *side) []figure {
	beneath := steady(1000)
	beneath.Apps, beneath.Interval, beneath.ContainerTime = 200, 500*time.Millisecond, 2*time.Second
	beneath.settings = harness.Settings{"yarn.resourcemanager.max-completed-applications": "10000"}
	r := newTrial(t, s.RM, beneath)
	rm := r.client()
	r.endApps(rm, listed-beneath.Apps)

	if all, err := rm.Applications(context.Background(), &pb.GetApplicationsRequest{}); err != nil || len(all) != listed-beneath.Apps {
		t.Fatalf("the list has %d applications (%v)", len(all), err)
	}
	var times []float64
	list := func() {
		// Decoding would take the generator longer than the call. This type keeps only the last report's bytes.
		var last wrapperspb.BytesValue
		times = append(times, 1000*seconds(func() {
			harness.Check(t, rm.Invoke(context.Background(), protocols.GetApplications.Protocol, protocols.GetApplications.Name, &pb.GetApplicationsRequest{}, &last))
		}))
	}
	for range 30 { // to warm a JVM
		list()
	}
	alone := r.begin().measure()

	times = nil
	var beside outcome
	done := make(chan struct{})
	go func() {
		defer close(done)
		beside = r.measure()
	}()
	for tick := time.Tick(min(time.Second, *length/2)); ; {
		select {
		case <-tick:
			list()
		case <-done:
			if t.Failed() {
				return nil
			}
			return []figure{
				{title: "Listing 10,000 applications over RPC", unit: "ms", value: median(times), samples: len(times)},
				{title: "Allocate p99 with no listing", unit: "ms", value: alone.Allocate.P99},
				{title: "Allocate p99 beside a listing each second", unit: "ms", value: beside.Allocate.P99},
			}
		}
	}
}

// endApps submits that many applications and kills them.
func (r *trial) endApps(rm *client.Client, count int) {
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(256) // stock answers a kill only when it is asked again
	for i := range count {
		group.Go(func() error {
			app, _, err := rm.SubmitUnmanaged(ctx, load.Submission(r.s.Queues[i%len(r.s.Queues)]))
			if err != nil {
				return err
			}
			return rm.Kill(ctx, app, "")
		})
	}
	harness.Check(r.t, group.Wait())
}
