package queueconf

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
)

// Preemption says when containers are taken back for those who are owed the room.
type Preemption struct {
	Enabled  bool
	Interval time.Duration // between rounds
	Grace    time.Duration // from the warning to the kill
	Respite  time.Duration // under the Fair scheduler, from a kill for an application to the next warning for it

	// A round takes Pace times what is owed, and no more than PerRound of the cluster.
	Pace     float64
	PerRound float32
	// DeadZone is the fraction by which a queue may exceed its guarantee and be left alone.
	DeadZone float64
	// BusyFrom is the fraction of the cluster that must be in use.
	BusyFrom float32
	// Cautious stops taking once any one resource is made up, and not only once all are.
	Cautious, CautiousWithin bool

	// ClearsNodes takes containers on the nodes that asks have reserved, and CountsReserved elsewhere too.
	ClearsNodes, CountsReserved bool
	// Balances goes on to even out what queues hold beyond their guarantees, after BalanceGrace.
	Balances     bool
	BalanceGrace time.Duration
	ByPriority   PriorityPreemption

	// Within a queue, once it uses WithinFrom of its guarantee, a round takes up to WithinUpTo of it.
	WithinFrom, WithinUpTo float32
	// PriorityFirst lets a higher priority take from a user who is within the user limit.
	PriorityFirst bool
}

// PriorityPreemption clears a node for a queue that is below its guarantee, from queues of lower priority.
type PriorityPreemption struct {
	Enabled bool
	After   time.Duration // of holding a reservation
	Moves   bool          // the reservation, if its node cannot be cleared
}

// Exposure is one queue's part in preemption.
type Exposure struct {
	Yields        bool // to other queues
	YieldsWithin  bool // among its own applications
	YieldsMasters bool // under the Fair scheduler

	// Under the Fair scheduler, a queue preempts once it has been below its
	// minimum for MinShareAfter, and an application once it has been below
	// Threshold times its fair share for FairShareAfter.
	MinShareAfter, FairShareAfter time.Duration
	Threshold                     float32

	keepsWithin bool // here or above
}

const forever = time.Duration(math.MaxInt64)

func (t *Tree) readCapacityPreemption(cfg *conf.Config) {
	t.Preemption = Preemption{
		Interval: conf.PreemptionInterval.Get(cfg), Grace: conf.PreemptionGrace.Get(cfg),
		PerRound: float32(conf.PreemptionPerRound.Get(cfg)), Pace: conf.PreemptionPace.Get(cfg), DeadZone: conf.PreemptionDeadZone.Get(cfg),
		Cautious: conf.PreemptionCautious.Get(cfg), CautiousWithin: conf.PreemptionCautiousWithin.Get(cfg),
		ClearsNodes: conf.PreemptionClearsNodes.Get(cfg), CountsReserved: conf.PreemptionCountsReserved.Get(cfg),
		Balances: conf.PreemptionBalances.Get(cfg), BalanceGrace: cmp.Or(conf.PreemptionBalanceGrace.Get(cfg), conf.PreemptionGrace.Get(cfg)),
		ByPriority: PriorityPreemption{conf.PreemptsByPriority.Get(cfg), conf.PreemptsByPriorityAfter.Get(cfg), conf.PreemptsByPriorityAnywhere.Get(cfg)},
		WithinFrom: float32(conf.PreemptionWithinFrom.Get(cfg)), WithinUpTo: float32(conf.PreemptionWithinUpTo.Get(cfg)),
		PriorityFirst: conf.PreemptionWithinOrder.Get(cfg) == "priority_first",
	}
	if !conf.SchedulerMonitorsOn.Get(cfg) {
		return
	}
	for _, class := range conf.SchedulerMonitors.Get(cfg) {
		switch className(class) {
		case "ProportionalCapacityPreemptionPolicy":
			if t.Preemption.Enabled = !conf.PreemptionObserveOnly.Get(cfg); !t.Preemption.Enabled {
				t.noticef("%s is set, so nothing is preempted; what would be is not logged", conf.PreemptionObserveOnly.Name())
			}
		case "QueueConfigurationAutoRefreshPolicy":
			t.reloadWhenChanged(cfg)
		case "AutoCreatedQueueDeletionPolicy", "QueueManagementDynamicEditPolicy": // their work is always done
		default:
			t.noticef("%s: %s is ignored, since Java plug-ins cannot run", conf.SchedulerMonitors.Name(), class)
		}
	}
}

func (s *section) readExposure() {
	above := Exposure{Yields: true}
	if s.q.Parent != nil {
		above = s.q.Parent.Exposure
	}
	e := &s.q.Exposure
	e.Yields = s.tree.Preemption.Enabled && !getOr(s, conf.QueuePreemptionOff, !above.Yields)
	e.keepsWithin = getOr(s, conf.QueuePreemptsNotWithin, above.keepsWithin)
	e.YieldsWithin = e.Yields && !e.keepsWithin && conf.PreemptionWithin.Get(s.cfg)
}

func fairPreemption(cfg *conf.Config) Preemption {
	p := Preemption{
		Enabled: conf.FairPreempts.Get(cfg), Interval: conf.FairPreemptionInterval.Get(cfg), Grace: conf.FairPreemptionGrace.Get(cfg),
		Respite: conf.FairPreemptionRespite.Get(cfg), BusyFrom: float32(conf.FairPreemptsFrom.Get(cfg)),
	}
	p.Interval = max(p.Interval, 10*time.Millisecond)
	return p
}

// inheritExposure gives a queue its parent's settings, or the file's defaults.
func (f *fairFile) inheritExposure(q *Queue) {
	if q.Parent != nil {
		q.Exposure = q.Parent.Exposure
	}
	q.Exposure.YieldsMasters = conf.FairPreemptsMasters.Get(f.cfg) && conf.FairQueueLosesMasters.For(q.Path).Get(f.cfg)
}

// readExposure reads an element of a queue, or the default of one, and reports whether it was about preemption.
func readExposure(into *Exposure, e *element) (known bool, err error) {
	timeout := func(current time.Duration) time.Duration {
		var n int
		if n, err = conf.ParseInt(e.text()); n < 0 {
			return current
		}
		return seconds(n)
	}
	switch strings.ToLower(strings.TrimPrefix(e.tag(), "default")) {
	case "minsharepreemptiontimeout":
		into.MinShareAfter = timeout(into.MinShareAfter)
	case "fairsharepreemptiontimeout":
		into.FairShareAfter = timeout(into.FairShareAfter)
	case "fairsharepreemptionthreshold":
		var threshold float64
		threshold, err = conf.ParseFloat(e.text())
		into.Threshold = float32(min(max(threshold, 0), 1))
	case "allowpreemptionfrom":
		into.Yields = into.Yields && strings.EqualFold(e.text(), "true")
	default:
		return false, nil
	}
	return true, err
}
