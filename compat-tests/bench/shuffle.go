package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/compat-tests/jobs"
)

var _ = add(group{"shuffle", 70, func(t harness.T, s *side) []figure {
	c := shuffleCluster(t, s, nil)
	return shuffleFigures(t, c, "MapReduce shuffle", func(o output) newFetcher { return serveMapReduce(t, c, o) })
}})

// shuffleCluster is a cluster of its own, so that the node's peak of memory is the shuffle's.
func shuffleCluster(t harness.T, s *side, settings harness.Settings) *harness.Cluster {
	o := options(s.Pairing)
	o.HDFS, o.Settings = harness.LocalFS(t), settings
	return harness.Start(t, o)
}

// output is what a job's maps have left on a node.
type output struct{ maps, partitions, size int }

const blocksPerFetch = 20

// A newFetcher starts a reducer's thread. What it returns takes a partition from blocksPerFetch maps.
type newFetcher func() (fetch func(partition, firstMap int) error)

func shuffleFigures(t harness.T, c *harness.Cluster, title string, serve func(output) newFetcher) []figure {
	node := c.NMs[0].Daemon
	// rate is the median of blocks per CPU-second of the node, after the samples that warm a JVM.
	rate := func(o output, fetches, warming, samples int) float64 {
		open := serve(o)
		rates := make([]float64, warming+samples)
		for i := range rates {
			before := stat(t, node).CPUTime()
			harness.Check(t, o.fetchAll(open, 5, fetches))
			rates[i] = float64(fetches*blocksPerFetch) / (stat(t, node).CPUTime() - before)
		}
		t.Logf("samples: %.0f", rates)
		return median(rates[warming:])
	}
	small := rate(output{200, 50, 8 << 10}, 2500, 7, 5)
	large := rate(output{20, 5, 4 << 20}, 40, 1, 3)
	crowded := output{100, 20, 16 << 10}
	harness.Check(t, crowded.fetchAll(serve(crowded), 1000, 3000))
	return []figure{
		{title: title + ", blocks of 8 KiB per NM CPU-second", value: small, samples: 5, moreIsBetter: true},
		{title: title + ", in blocks of 4 MiB, per NM CPU-second", unit: "MiB", value: 4 * large, samples: 3, moreIsBetter: true},
		{title: title + ", a bare sendfile loop meanwhile", unit: "MiB", value: bareSendfile(t), moreIsBetter: true},
		{title: title + ", NM's peak with 1,000 fetchers", unit: "MiB", value: float64(status(t, node.Pid()).VmHWM) / (1 << 20)},
	}
}

// fetchAll shares so many fetches among fetchers that all run at once.
func (o output) fetchAll(open newFetcher, fetchers, fetches int) error {
	var group errgroup.Group
	var next atomic.Int64
	for range fetchers {
		fetch := open()
		group.Go(func() error {
			for n := int(next.Add(1)); n <= fetches; n = int(next.Add(1)) {
				first := n * blocksPerFetch
				if err := fetch(first/o.maps%o.partitions, first%o.maps); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// serveMapReduce's fetchers make a new connection for each fetch, as reducers do by default.
func serveMapReduce(t harness.T, c *harness.Cluster, o output) newFetcher {
	served := jobs.ServeMapOutput(t, c, o.maps, o.partitions, make([]byte, o.size))
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 3 * time.Minute}
	fetch := func(partition, first int) error {
		maps := make([]int, blocksPerFetch)
		for i := range maps {
			maps[i] = first + i
		}
		resp, err := client.Do(served.Request(t, served.Secret, partition, maps...))
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		n, err := drain(resp.Body)
		if err == nil && (resp.StatusCode != http.StatusOK || n < int64(blocksPerFetch*o.size)) {
			return fmt.Errorf("a fetch got %s and %d bytes", resp.Status, n)
		}
		return err
	}
	return func() func(int, int) error { return fetch }
}

var drainBuffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

func drain(r io.Reader) (int64, error) {
	buffer := drainBuffers.Get().(*[128 << 10]byte)
	defer drainBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{r}, buffer[:])
}

// bareSendfile is the MiB per CPU-second of a thread that does nothing but send a cached file over loopback.
func bareSendfile(t harness.T) float64 {
	const size, rounds = 100 << 20, 20
	file, err := os.Open(harness.WriteFile(t, filepath.Join(harness.TempDir(t, "sendfile"), "data"), string(make([]byte, size))))
	harness.Check(t, err)
	defer file.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = drain(conn) // The sender would fail too.
			_ = conn.Close()
		}
	}()
	conn, err := net.Dial("tcp", listener.Addr().String())
	harness.Check(t, err)
	defer conn.Close()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	threadSeconds := func() float64 {
		var now unix.Timespec
		harness.Check(t, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now))
		return time.Duration(now.Nano()).Seconds()
	}
	before := threadSeconds()
	for range rounds {
		_, err := file.Seek(0, io.SeekStart)
		harness.Check(t, err)
		_, err = conn.(*net.TCPConn).ReadFrom(file)
		harness.Check(t, err)
	}
	return rounds * (size >> 20) / (threadSeconds() - before)
}
