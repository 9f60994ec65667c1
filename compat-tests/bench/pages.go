package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/client/load"
	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

const crowdNodes, crowdApps = 5000, 10_000

var _ = add(group{"pages", 90, pageTimes})
var _ = add(group{"log-tail", 91, logTail})

// crowded returns an RM with 5,000 full nodes and 10,000 applications. Of those, 200 run and ask for more, and the
// rest were killed. Nodes report every 10 s, so that on a small machine the heartbeats leave stock room to answer.
func crowded(t harness.T, kind harness.Kind) *trial {
	s := headline()
	s.Nodes, s.Users, s.Sizes, s.ContainerTime = crowdNodes, 40, []int64{4 << 10}, time.Hour
	s.settings = harness.Settings{
		"yarn.resourcemanager.max-completed-applications":         fmt.Sprint(crowdApps),
		"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": "10000",
	}
	r := newTrial(t, kind, s)
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	r.endApps(r.client(), crowdApps-s.Apps)
	var err error
	r.load, err = load.Start(ctx, r.cfg, r.s.Shape)
	harness.Check(t, err)
	t.Cleanup(r.load.Abandon)
	r.rm.Await(t, "the nodes to fill", func() error {
		var reply struct {
			ClusterMetrics struct{ ContainersAllocated int }
		}
		err := harness.GetJSON(r.webURL()+"/ws/v1/cluster/metrics", &reply)
		if n := reply.ClusterMetrics.ContainersAllocated; err == nil && n < 4*crowdNodes*95/100 {
			err = fmt.Errorf("they hold %d containers", n)
		}
		return err
	})
	return r
}

func (r *trial) webURL() string { return "http://" + r.cfg.Get(conf.RMWebAddress.Name()) }

func (r *trial) client() *client.Client {
	login, err := client.Login(r.cfg)
	harness.Check(r.t, err)
	rm := client.New(client.RMEndpoint(r.cfg, conf.RMAddress), login, nil)
	r.t.Cleanup(func() { _ = rm.Close() })
	return rm
}

// fetchTime times a page to its last byte, after as many fetches again to warm a JVM. The page must hold a text.
func fetchTime(t harness.T, title, url, text string) figure {
	const runs = 7
	var samples []float64
	for range 2 * runs {
		req, err := http.NewRequest(http.MethodGet, url, nil)
		harness.Check(t, err)
		req.Header.Set("Accept", "text/html")
		began := time.Now()
		resp, err := http.DefaultClient.Do(req)
		harness.Check(t, err)
		body, err := io.ReadAll(resp.Body)
		samples = append(samples, time.Since(began).Seconds()*1000)
		if resp.Body.Close(); err != nil || resp.StatusCode != http.StatusOK || !strings.Contains(string(body), text) {
			t.Fatalf("%s answered %s in %d bytes without %q: %v", url, resp.Status, len(body), text, err)
		}
	}
	t.Logf("%s: samples: %.1f", title, samples)
	return figure{title: title, unit: "ms", value: median(samples[runs:]), samples: runs}
}

// pageTimes leaves out the browser's work. Stock's lists send every row for a script to page through.
func pageTimes(t harness.T, s *side) (figures []figure) {
	r := crowded(t, s.RM)
	running, err := r.client().Applications(context.Background(), &pb.GetApplicationsRequest{
		ApplicationStates: []pb.YarnApplicationState{pb.YarnApplicationState_RUNNING}, Limit: new(int64(1)),
	})
	harness.Check(t, err)
	app := ids.AppFromProto(running[0].GetApplicationId()).String()
	pages := [][3]string{
		{"applications", "/apps", "application_"}, {"one application", "/app/" + app, app},
		{"nodes", "/nodes", "/rack"}, {"queues", "/scheduler", "q19"},
	}
	if s.RM == harness.Bobbin {
		pages = append(pages, [3]string{"overview", "", "q1"}, [3]string{"applications, searched and sorted", "/apps?q=killed+bench&sort=queue", "9,800"})
	}
	for _, p := range pages {
		title := "Page of " + p[0]
		if len(figures) == 0 {
			title += ", with 10,000 applications and 5,000 nodes"
		}
		figures = append(figures, fetchTime(t, title, r.webURL()+"/cluster"+p[1], p[2]))
	}
	return figures
}

// logTail reads the last 128 KiB of a running container's log. The file is sparse up to there.
func logTail(t harness.T, s *side) []figure {
	c := s.cluster()
	app := c.Submit(t, &pb.ContainerLaunchContext{Command: []string{"cd <LOG_DIR>; truncate -s 10G huge; seq 100000 >>huge; echo ready >done; sleep 600"}})
	defer c.KillApp(t, app)
	var container string
	harness.Eventually(t, "the log", func() error {
		for container = range c.ContainerLogs(app, "done") {
			return nil
		}
		return fmt.Errorf("%s has not written it", app)
	})
	const end = "/huge?start=-131072"
	user := c.Report(t, app).GetUser()
	figures := []figure{fetchTime(t, "Page of the end of a 10 GiB log, on its node", c.NMs[0].WebURL()+"/node/containerlogs/"+container+"/"+user+end, "100000")}
	if s.RM == harness.Bobbin {
		figures = append(figures, fetchTime(t, "The same through the RM", c.WebURL()+"/cluster/container/"+container+end, "100000"))
	}
	return figures
}
