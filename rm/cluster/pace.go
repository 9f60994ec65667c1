package cluster

import "time"

// A node waits for the interval in each reply before it calls again, so one that comes back late
// has been waiting for us. While most nodes do, the interval grows, which leaves time for
// masters and clients; when few do, it shrinks back.
const (
	lateBy      = 200 * time.Millisecond
	mostStretch = 10
	// leastSample keeps a small cluster, whose heartbeats overload nothing, at its configured interval.
	leastSample = 100
)

const (
	// stall is how late a turn is only if the process was stopped, swapped out or starved.
	stall = time.Second
	// graceAfterStall outlasts the 30 s for which a stock node waits after a call that timed out.
	graceAfterStall = time.Minute
)

// pace is the time between heartbeats.
type pace struct {
	interval    time.Duration
	since       time.Time // when the counting began
	beats, late int
}

// SetHeartbeatInterval changes how often nodes are told to report.
func (c *Cluster) SetHeartbeatInterval(interval time.Duration) {
	c.cfg.HeartbeatInterval, c.pace = interval, pace{interval: interval, since: c.now}
}

// timeBeat takes the arrival of a heartbeat, and sets when the node's next is due.
func (c *Cluster) timeBeat(n *node) {
	p := &c.pace
	if p.beats++; !n.due.IsZero() && c.now.Sub(n.due) > lateBy {
		p.late++
	}
	if c.now.Sub(p.since) >= p.interval+lateBy {
		c.adjustPace()
	}
	n.due = c.now.Add(p.interval)
}

func (c *Cluster) adjustPace() {
	p, usual := c.pace, c.cfg.HeartbeatInterval
	switch {
	case min(p.beats, len(c.nodes)) >= leastSample && 2*p.late > p.beats:
		p.interval = max(usual, min(p.interval*3/2, mostStretch*usual, c.cfg.NodeExpiry/4))
	case 4*p.late < p.beats:
		p.interval = max(usual, p.interval/2)
	}
	if stretched := p.interval > usual; stretched && c.pace.interval == usual {
		c.note("stretching heartbeats, since most are late", "late", p.late, "of", p.beats)
	} else if !stretched && c.pace.interval > usual {
		c.note("heartbeats are back at their interval")
	}
	c.pace = pace{interval: p.interval, since: c.now}
}

func (c *Cluster) silenceLimit() time.Duration {
	return min(c.pace.interval*time.Duration(c.cfg.SilentBeats), c.cfg.NodeExpiry)
}

// fellSilent stops a node's grants. They don't wait for heartbeats, so a dead node would go on getting them.
func (c *Cluster) fellSilent(n *node) {
	n.silent = true
	c.offer(n)
	c.timers.set(&n.watch, n.watch.at.Add(c.cfg.NodeExpiry-c.silenceLimit()), func() { c.expire(n) })
}

// expire gives up a silent node, unless this turn is so late that we were the ones not listening.
func (c *Cluster) expire(n *node) {
	if c.now.Sub(n.watch.at) > stall {
		c.after(&n.watch, min(c.cfg.NodeExpiry, graceAfterStall), n.watch.ring)
	} else {
		c.depart(n, nodeLost)
	}
}
