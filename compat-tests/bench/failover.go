package main

import (
	"context"
	_ "embed"
	"fmt"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

var (
	_ = add(group{"failover", 6, func(t harness.T, s *side) []figure { return failovers(t, s, 0) }})
	_ = add(group{"failover-10k", 6, func(t harness.T, s *side) []figure { return failovers(t, s, 10_000) }})
	_ = add(group{"takeover", 6, takeover})
	_ = add(group{"durable-submit", 6, durableSubmissions})
)

//go:embed asker/Asker.java
var askerSource string

// submitters is how many clients submit at once.
const submitters = 64

// pair is two RMs on three ZooKeeper servers, one NM, and a stock master that always wants a container.
type pair struct {
	*harness.HACluster
	asker *harness.Process
	terms int
}

func startPair(t harness.T, s *side, stored int, kinds ...harness.Kind) *pair {
	z := harness.StartZooKeeper(t, harness.ZooKeeperOptions{Tick: 2 * time.Second, Durable: true}) // as ZooKeeper's sample file has it
	o := options(s.Pairing)
	o.HDFS = harness.LocalFS(t)
	o.Settings = harness.Settings{conf.RMMaxCompletedApps.Name(): strconv.Itoa(max(stored, 1000))}
	p := &pair{HACluster: harness.NewHA(t, z, o, kinds...), terms: 1}
	if stored > 0 {
		fillStore(t, p.RMs[0], stored)
	}
	p.Start(t)
	sources := filepath.Join(harness.TempDir(t, "sources"), "asker")
	harness.WriteFile(t, filepath.Join(sources, "Asker.java"), askerSource)
	p.asker = p.Program(harness.Compile(t, sources), "Asker").Start(t)
	p.asker.AwaitOutput(t, "term 1 granted")
	return p
}

// fillStore has Bobbin, which is quicker at it, leave that many ended applications with an attempt each.
func fillStore(t harness.T, rm *harness.RM, apps int) {
	kind := rm.Kind
	rm.Kind = harness.Bobbin
	harness.StartRMs(t, []*harness.RM{rm})
	onNewApps(t, rm.Daemon, func(done int64) bool { return done < int64(apps) }, func(ctx context.Context, c *client.Client, app ids.App) error {
		context := newSubmission(app)
		context.UnmanagedAm = new(true)
		if err := c.Submit(ctx, context); err != nil {
			return err
		}
		return c.Kill(ctx, app, "")
	})
	rm.Stop(t)
	rm.Kind = kind
}

// newSubmission is about as large as a MapReduce job's.
func newSubmission(app ids.App) *pb.ApplicationSubmissionContext {
	return &pb.ApplicationSubmissionContext{
		ApplicationId: app.Proto(), Resource: resource.Types{}.Proto(resource.Of(1024, 1)),
		AmContainerSpec: &pb.ContainerLaunchContext{Command: []string{fmt.Sprintf("%2000s", "true")}},
	}
}

// onNewApps does work on new application ids for as long as more says so, and returns how often.
func onNewApps(t harness.T, rm *harness.Daemon, more func(done int64) bool, work func(context.Context, *client.Client, ids.App) error) int64 {
	cfg, err := conf.FromMap(rm.Settings)
	harness.Check(t, err)
	login, err := client.Login(cfg)
	harness.Check(t, err)
	var begun atomic.Int64
	workers, ctx := errgroup.WithContext(context.Background())
	for range submitters {
		workers.Go(func() error {
			c := client.New(client.RMEndpoint(cfg, conf.RMAddress), login, nil)
			defer c.Close()
			for more(begun.Add(1) - 1) {
				app, _, err := c.NewApplication(ctx)
				if err == nil {
					err = work(ctx, c, app)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	harness.Check(t, workers.Wait())
	return begun.Load() - submitters
}

// end signals the active RM, and returns the seconds until the master's next grant.
func (p *pair) end(t harness.T, signal syscall.Signal) (_ *harness.RM, seconds float64) {
	victim := harness.ActiveRM(t, p.RMs)
	began := time.Now()
	victim.Signal(t, signal)
	p.terms++
	granted, err := strconv.ParseInt(p.asker.AwaitOutput(t, fmt.Sprintf(`term %d granted at (\d+)\n`, p.terms))[1], 10, 64)
	harness.Check(t, err)
	victim.Wait(t)
	return victim, time.UnixMilli(granted).Sub(began).Seconds()
}

// failovers takes about a minute for each of stock's samples.
func failovers(t harness.T, s *side, stored int) (figures []figure) {
	p := startPair(t, s, stored, s.RM, s.RM)
	var victim *harness.RM
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		samples := make([]float64, max(*runs, 1))
		for i := range samples {
			if victim != nil {
				victim.Start(t)
				victim.AwaitState(t, pb.HAServiceState_STANDBY)
			}
			victim, samples[i] = p.end(t, signal)
		}
		title := map[syscall.Signal]string{syscall.SIGTERM: "Planned handover", syscall.SIGKILL: "Crash of the active RM"}[signal] + ", to the next grant"
		if stored > 0 {
			title += fmt.Sprintf(", with %d stored applications", stored)
		}
		t.Logf("%s: samples: %.1f", s.Name, samples)
		figures = append(figures, figure{title: title, unit: "s", value: median(samples), samples: len(samples)})
	}
	return figures
}

// takeover stops a stock RM under a stock NM, with the side's RM as its standby.
func takeover(t harness.T, s *side) []figure {
	_, seconds := startPair(t, &side{Pairing: harness.AllStock}, 0, harness.Stock, s.RM).end(t, syscall.SIGTERM)
	return []figure{{title: "Planned takeover from a stock RM, to the next grant", unit: "s", value: seconds}}
}

// durableSubmissions counts until each application is accepted, since stock answers before it has stored it.
func durableSubmissions(t harness.T, s *side) []figure {
	const length = 5 * time.Second
	rm := harness.LoneRM(t, s.RM, harness.Settings{
		conf.RMRecovery.Name(): "true", conf.RMStoreClass.Name(): conf.StoreClassPrefix + "LeveldbRMStateStore",
		capacity + "root.queues": "default", capacity + "root.default.capacity": "100", capacity + "maximum-applications": "10000000",
	})
	rm.Start(t)
	var rate float64
	for range 2 { // the first warms a JVM
		began := time.Now()
		done := onNewApps(t, rm, func(int64) bool { return time.Since(began) < length }, func(ctx context.Context, c *client.Client, app ids.App) error {
			return c.Submit(ctx, newSubmission(app))
		})
		rate = float64(done) / time.Since(began).Seconds()
	}
	return []figure{{title: "Stored submissions a second, embedded store", value: rate, moreIsBetter: true}}
}
