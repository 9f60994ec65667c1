package main

import (
	"fmt"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/compat-tests/jobs"
)

var _ = add(group{"shuffle", 70, func(t harness.T, s *side) []figure {
	small := shuffle{maps: 200, partitions: 50, size: 8 << 10, rounds: 3}.rate(t, s.cluster(), 12, 5)
	large := shuffle{maps: 20, partitions: 5, size: 4 << 20, rounds: 20}.rate(t, s.cluster(), 1, 3)
	return []figure{
		{title: "Shuffle segments of 8 KiB per NM CPU-second", value: small, samples: 5, moreIsBetter: true},
		{title: "Shuffle in segments of 4 MiB, per NM CPU-second", unit: "MiB", value: 4 * large, samples: 3, moreIsBetter: true},
	}
}})

// shuffle is a job's fetches, made as reducers do by default: five at a time, twenty maps on each new connection.
type shuffle struct{ maps, partitions, size, rounds int }

const fetchers, mapsPerFetch = 5, 20

// rate returns the median of segments per CPU-second of the node, after the samples that warm a JVM.
func (s shuffle) rate(t harness.T, c *harness.Cluster, warming, samples int) float64 {
	output := jobs.ServeMapOutput(t, c, s.maps, s.partitions, make([]byte, s.size))
	var requests []*http.Request
	for partition := range s.partitions {
		for first := 0; first < s.maps; first += mapsPerFetch {
			maps := make([]int, mapsPerFetch)
			for i := range maps {
				maps[i] = first + i
			}
			requests = append(requests, output.Request(t, output.Secret, partition, maps...))
		}
	}
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}
	rates := make([]float64, warming+samples)
	for i := range rates {
		before := stat(t, output.Node.Daemon).CPUTime()
		var group errgroup.Group
		group.SetLimit(fetchers)
		for n := range s.rounds * len(requests) {
			group.Go(func() error { return fetch(client, requests[n%len(requests)], int64(mapsPerFetch*s.size)) })
		}
		harness.Check(t, group.Wait())
		rates[i] = float64(s.rounds*s.maps*s.partitions) / (stat(t, output.Node.Daemon).CPUTime() - before)
	}
	t.Logf("samples: %.0f", rates)
	return median(rates[warming:])
}

func fetch(client *http.Client, req *http.Request, size int64) error {
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	n, err := io.CopyBuffer(struct{ io.Writer }{io.Discard}, resp.Body, make([]byte, 128<<10))
	if err == nil && (resp.StatusCode != http.StatusOK || n < size) {
		return fmt.Errorf("a fetch got %s and %d bytes", resp.Status, n)
	}
	return err
}
