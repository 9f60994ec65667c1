package memory

import (
	"sync"
	"time"

	"github.com/prometheus/procfs"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// A nodeGauge measures the whole host when asked, at most once an interval.
type nodeGauge struct {
	interval time.Duration

	mu       sync.Mutex
	measured time.Time
	busy     float64 // CPU seconds since boot
	used     usage
	cores    float64
}

func (g *nodeGauge) read(now time.Time) *pb.ResourceUtilization {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.interval > 0 && now.Sub(g.measured) >= g.interval {
		g.measure(now)
	}
	return g.used.proto(g.cores)
}

// measure keeps the last figures where /proc gives none.
func (g *nodeGauge) measure(now time.Time) {
	fs, _ := procfs.NewDefaultFS()
	if m, err := fs.Meminfo(); err == nil {
		g.used.physical = bytesOf(m.MemTotalBytes) - hostAvailable(m)
		g.used.virtual = g.used.physical + bytesOf(m.SwapTotalBytes) - bytesOf(m.SwapFreeBytes)
	}
	if stat, err := fs.Stat(); err == nil {
		busy := stat.CPUTotal.User + stat.CPUTotal.Nice + stat.CPUTotal.System
		if !g.measured.IsZero() {
			g.cores = (busy - g.busy) / now.Sub(g.measured).Seconds()
		}
		g.busy = busy
	}
	g.measured = now
}
