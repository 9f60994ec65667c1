package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

var _ = add(group{"rest", 89, restTimes})

// download reads a reply, uncompressed, to its last byte, and checks how often it holds a text.
func download(url, text string, least int, into *bytes.Buffer) error {
	req, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("Accept-Encoding", "identity")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	into.Reset()
	if _, err := io.Copy(into, resp.Body); err != nil {
		return err
	}
	if n := bytes.Count(into.Bytes(), []byte(text)); n < least {
		return fmt.Errorf("%s answered %s with %q %d times, want %d", url, resp.Status, text, n, least)
	}
	return nil
}

// restTimes takes each median after as many calls again, which warm a JVM.
func restTimes(t harness.T, s *side) (figures []figure) {
	const runs, stretch, list = 7, 10 * time.Second, "/ws/v1/cluster/apps"
	r, reply := crowded(t, s.RM), new(bytes.Buffer)
	for _, call := range []struct {
		title, path, text string
		least             int
	}{
		{"REST list of 10,000 applications", list, `"finalStatus"`, crowdApps},
		{"REST list of the 200 that run", list + "?states=RUNNING", `"finalStatus"`, 200},
		{"REST list of 5,000 nodes", "/ws/v1/cluster/nodes", `"nodeHostName"`, crowdNodes},
		{"REST scheduler, 20 queues", "/ws/v1/cluster/scheduler", `"queuePath"`, 20},
		{"REST cluster metrics", "/ws/v1/cluster/metrics", `"activeNodes"`, 1},
		{"JMX beans of the queues", "/jmx?qry=Hadoop:name=QueueMetrics,*", `"AppsRunning"`, 20},
	} {
		var samples []float64
		before := stat(t, r.rm).CPUTime()
		for range 2 * runs {
			samples = append(samples, 1000*seconds(func() { harness.Check(t, download(r.webURL()+call.path, call.text, call.least, reply)) }))
		}
		t.Logf("%s: %d bytes, %.0f ms of the RM's CPU each; samples: %.1f", call.title, reply.Len(), 1000*(stat(t, r.rm).CPUTime()-before)/(2*runs), samples)
		figures = append(figures, figure{title: call.title, unit: "ms", value: median(samples[runs:]), samples: runs})
	}

	quiet, err := r.load.Measure(context.Background(), stretch)
	harness.Check(t, err)
	ctx, stop := context.WithCancel(context.Background())
	var reader errgroup.Group
	reader.Go(func() (err error) {
		for ticks := time.Tick(time.Second); err == nil && ctx.Err() == nil; <-ticks {
			err = download(r.webURL()+list, `"finalStatus"`, crowdApps, reply)
		}
		return err
	})
	busy, err := r.load.Measure(context.Background(), stretch)
	stop()
	harness.Check(t, err)
	harness.Check(t, reader.Wait())
	return append(figures,
		figure{title: "`allocate` p99 on that cluster", unit: "ms", value: quiet.Allocate.P99},
		figure{title: "The same while the full list is read each second", unit: "ms", value: busy.Allocate.P99})
}
