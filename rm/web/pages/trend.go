package pages

import (
	"sync"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/web"
)

const (
	sampleInterval = 3 * time.Second
	pointsPerRange = 300
)

// A timeRange is a choice of how far back the charts look. Each of its points is the mean of so many samples.
type timeRange struct {
	key, text string
	samples   int
}

var timeRanges = [...]timeRange{{"", "15 min", 1}, {"3h", "3 h", 12}, {"24h", "24 h", 96}}

// A level is the state of one resource.
type level struct{ total, used, pending float32 }

// A point holds the levels of memory and of vcores.
type point struct {
	at     int64 // in Unix seconds
	levels [2]level
}

// blend returns the mean of n points, from the mean of those before the last.
func (mean point) blend(last point, n int) point {
	for i, l := range last.levels {
		m, share := mean.levels[i], 1/float32(n)
		last.levels[i] = level{m.total + (l.total-m.total)*share, m.used + (l.used-m.used)*share, m.pending + (l.pending-m.pending)*share}
	}
	return last
}

// A trend is the cluster's use over time, in 30 KiB at most.
type trend struct {
	mu      sync.Mutex
	samples int
	points  [len(timeRanges)][]point // oldest first
}

func (t *trend) follow(rm *web.RM) {
	ticker := time.NewTicker(sampleInterval)
	defer ticker.Stop()
	for {
		t.add(sample(rm))
		select {
		case <-ticker.C:
		case <-rm.Done:
			return
		}
	}
}

func sample(rm *web.RM) point {
	m, p := rm.Metrics(), point{at: time.Now().Unix()}
	for _, kind := range []int{resource.Memory, resource.VCores} {
		p.levels[kind] = level{float32(m.Total[kind]), float32(m.Allocated[kind]), float32(m.Pending[kind])}
	}
	return p
}

func (t *trend) add(p point) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, r := range timeRanges {
		points := t.points[i]
		if n := t.samples % r.samples; n > 0 {
			points[len(points)-1] = points[len(points)-1].blend(p, n+1)
			continue
		}
		if len(points) == pointsPerRange {
			points = append(points[:0], points[1:]...)
		}
		t.points[i] = append(points, p)
	}
	t.samples++
}

// read returns the points of a range. While a finer one still reaches back to the start, it returns that one's.
func (t *trend) read(key string) []point {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, r := range timeRanges {
		if r.key == key || t.samples <= r.samples*pointsPerRange || i == len(timeRanges)-1 {
			return append([]point(nil), t.points[i]...)
		}
	}
	return nil
}
