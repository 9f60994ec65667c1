package nm

import (
	"sync/atomic"

	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// peak is what a container remembers of the most memory that it has used, in MiB.
type peak struct {
	earlier  atomic.Int64 // of the commands that have ended
	reported int64        // guarded by node.mu
}

// peakMemory is 0 until the monitor has measured the container.
func (c *container) peakMemory() int64 { return max(c.node.memory.Peak(c.id), c.peak.earlier.Load()) }

// stopMeasuring is for a container whose processes have ended.
func (c *container) stopMeasuring() {
	c.peak.earlier.Store(c.peakMemory())
	c.node.memory.Forget(c.id)
}

// reportPeak adds the peak to a heartbeat's status if it is news, so that a
// steady container costs the ResourceManager nothing. The caller holds node.mu.
func (c *container) reportPeak(status *pb.ContainerStatus, always bool) {
	if mib := c.peakMemory(); mib > 0 && (always || mib > c.peak.reported+c.peak.reported/50) {
		c.peak.reported = mib
		protocols.SetPeakMemory(status, mib)
	}
}
