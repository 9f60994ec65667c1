package scheduler

import (
	"slices"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// A stage is how far an application's attempt has come.
type stage uint8

const (
	idle    stage = iota // no attempt
	gated                // held by a limit on running applications
	waiting              // held by the masters' share
	active               // its asks are served
)

// StartAttempt ends any earlier attempt and begins one. Once the queue's limits
// let it start, its master is placed by the given asks, off the hosts to avoid.
// An unmanaged master has no asks.
func (s *Scheduler) StartAttempt(a *App, id ids.Attempt, master []Ask, avoidHosts []string) {
	var size resource.Vector
	if len(master) > 0 {
		size = master[0].Size
	}
	s.openAttempt(a, id, size)
	if len(master) > 0 {
		a.home = a.claimIn(s.partitionOf(master[0].Label))
	}
	a.masterAsks = slices.Clone(master)
	a.masterBlacklist = make(map[string]bool, len(avoidHosts))
	for _, host := range avoidHosts {
		a.masterBlacklist[host] = true
	}
	s.passGates(a)
	a.noteArrival()
	a.askForMaster()
}

// ResumeAttempt continues an attempt whose master was started before a
// restart, so no limit holds it back. An unmanaged master has no size.
func (s *Scheduler) ResumeAttempt(a *App, id ids.Attempt, masterSize resource.Vector) {
	s.openAttempt(a, id, masterSize)
	s.enter(a, active)
}

func (s *Scheduler) openAttempt(a *App, id ids.Attempt, masterSize resource.Vector) {
	s.EndAttempt(a)
	if masterSize == nothing {
		masterSize = s.tree.UnmanagedMasterSize
	}
	a.attempt, a.issued, a.masterSize, a.home = id, 0, masterSize, &a.claim
	a.byKey, a.overlooked = map[requestKey]*request{}, false
}

func (a *App) askForMaster() {
	if len(a.masterAsks) == 0 {
		return
	}
	r := a.newRequest(requestKey{a.masterAsks[0].Priority, a.masterAsks[0].RequestID})
	r.master, r.size = true, a.masterSize
	for _, ask := range a.masterAsks {
		ask.Count, ask.Size = 1, a.masterSize
		r.apply(&ask)
	}
	r.settle()
	a.rerank()
}

// EndAttempt drops the attempt's asks, reservations and blacklist, and frees
// its part of the masters' share. Its containers stay until they are released.
func (s *Scheduler) EndAttempt(a *App) {
	if a.stage == idle {
		return
	}
	for r := range a.requests.all() {
		r.remove()
	}
	a.byKey, a.blacklist, a.masterBlacklist, a.masterAsks = nil, nil, nil, nil
	s.leaveStage(a)
	a.home.account.lapseIfOnlyGated()
	a.setStatus(pendingApp)
	s.reopenGates(a.queue, a.user)
}

// enter books an idle application as waiting or active.
func (s *Scheduler) enter(a *App, next stage) {
	a.setStage(next)
	a.countRunning(1)
	if next == active {
		a.countMaster(1)
	} else {
		a.lineUpMaster()
	}
	a.rerank()
}

// leaveStage makes the application idle, but keeps its asks.
func (s *Scheduler) leaveStage(a *App) {
	u := a.home.account
	a.wait.leave()
	if a.stage == active {
		a.countMaster(-1)
	}
	if a.stage >= waiting {
		a.countRunning(-1)
	}
	a.setStage(idle)
	u.rerankWaiting()
	u.share.retryMasters()
	a.rerank()
}

// setStage is for any change from or to the gates.
func (a *App) setStage(next stage) {
	if a.stage == gated {
		a.claim.account.gated--
	}
	if a.stage = next; next == gated {
		a.claim.account.gated++
	}
}

// A gate limits how many applications of a queue or a user run at once.
type gate struct {
	running, limit int
	held           line[*App]
}

func (g *gate) shut() bool { return g.running >= g.limit }

func (a *App) countRunning(n int) {
	a.user.gate.running += n
	for q := a.queue; q != nil; q = q.parent {
		was := q.gate.running
		if q.gate.running += n; q.parent != nil && (was == 0 || q.gate.running == 0) {
			q.parent.activity++
			a.claim.partition.eased = true
		}
	}
}

// shutGate returns a gate that holds the application, and its queue unless it is the user's.
func (a *App) shutGate() (*gate, *queue) {
	for q := a.queue; q != nil; q = q.parent {
		if q.gate.shut() {
			return &q.gate, q
		}
	}
	if a.user.gate.shut() {
		return &a.user.gate, nil
	}
	return nil, nil
}

// passGates lets the application wait for the masters' share, or parks it at the gate that is shut.
func (s *Scheduler) passGates(a *App) {
	if g, _ := a.shutGate(); g != nil {
		a.setStage(gated)
		g.held.put(&a.wait, rank{tie: a.arrival}, extent{})
		a.rerank()
		return
	}
	a.wait.leave()
	s.enter(a, waiting)
}

// reopenGates lets the oldest applications through the gates that one has just left.
func (s *Scheduler) reopenGates(leaf *queue, owner *user) {
	for {
		var oldest *App
		consider := func(g *gate) {
			if t := g.held.head(); t != nil && !g.shut() && (oldest == nil || t.item.arrival < oldest.arrival) {
				oldest = t.item
			}
		}
		consider(&owner.gate)
		for q := leaf; q != nil; q = q.parent {
			consider(&q.gate)
		}
		if oldest == nil {
			return
		}
		s.passGates(oldest)
	}
}
