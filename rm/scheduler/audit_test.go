package scheduler

import (
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// audit recounts the books of a scheduler at rest, and looks by brute force
// for anything that waits without a reason.
func (s *sim) audit() {
	s.t.Helper()
	s.auditNodes()
	s.auditQueue(s.queues.root)
	for q := range s.queues.root.all() {
		if !q.share.waiting.empty() && q.share.nextMaster() != nil {
			s.t.Fatalf("a master of %s could start", q.conf.Path)
		}
		for a := range q.apps.all() {
			s.auditWaiting(a)
		}
	}
}

func (s *sim) auditNodes() {
	s.t.Helper()
	var total resource.Vector
	for _, n := range s.partition.all.nodes {
		var used resource.Vector
		for c := range n.containers.all() {
			used = used.Plus(c.size)
		}
		wantEqual(s.t, "the use of "+n.ID.Host, n.used, used)
		for _, seat := range n.seats[inRack:] {
			indexed, want := seat.place.row(seat.place.bottom + seat.slot)[resource.Memory], int64(-1)
			if n.open() {
				want = n.free()[resource.Memory]
			}
			wantEqual(s.t, "the indexed room of "+n.ID.Host, indexed, want)
		}
		total = total.Plus(n.capacity)
	}
	wantEqual(s.t, "the cluster", s.partition.total, total)
}

func (s *sim) auditQueue(q *queue) {
	s.t.Helper()
	sum := tally{}
	var live, running int
	for _, child := range q.children {
		s.auditQueue(child)
		sum.add(&child.share.tally, 1)
		live, running = live+child.liveApps(), running+child.gate.running
	}
	var masters resource.Vector
	asking := map[*account]bool{}
	for a := range q.apps.all() {
		s.auditApp(a)
		sum.add(&a.claim.tally, 1)
		live++
		if a.stage >= waiting {
			running++
		}
		if a.stage == active {
			masters = masters.Plus(a.masterSize)
			if a.claim.asked > 0 {
				asking[a.claim.account] = true
			}
		}
	}
	var activeUsed resource.Vector
	for u := range asking {
		activeUsed = activeUsed.Plus(u.used)
	}
	sum.up = q.share.up
	wantEqual(s.t, "the books of "+q.conf.Path, q.share.tally, sum)
	wantEqual(s.t, "the masters of "+q.conf.Path, q.share.masters, masters)
	wantEqual(s.t, "the applications of "+q.conf.Path, [2]int{q.liveApps(), q.gate.running}, [2]int{live, running})
	wantEqual(s.t, "the active users of "+q.conf.Path, q.share.users.active, len(asking))
	wantEqual(s.t, "the active users' use of "+q.conf.Path, q.share.users.activeUsed, activeUsed)
}

func (s *sim) auditApp(a *App) {
	s.t.Helper()
	var sum tally
	for c := range a.containers.all() {
		sum.addUsed(&c.size, 1, 1)
	}
	for r := range a.requests.all() {
		held := r.reservations.len
		if held > r.count {
			s.t.Fatalf("%s reserves %d nodes for %d containers", a.ID, held, r.count)
		}
		sum.addUsed(&r.size, held, 0)
		sum.addReserved(&r.size, held, held)
		sum.addPending(&r.size, r.count, r.count)
	}
	sum.up = a.claim.up
	wantEqual(s.t, "the books of "+a.ID.String(), a.claim.tally, sum)
}

func (s *sim) auditWaiting(a *App) {
	s.t.Helper()
	if g, _ := a.shutGate(); a.stage == gated && g == nil {
		s.t.Fatalf("%s waits at an open gate", a.ID)
	}
	if a.stage != active {
		return
	}
	p, u := s.partition, a.claim.account
	for r := range a.requests.all() {
		room := p.largestAsk()
		for share := u.share; share != nil; share = share.parent {
			share.narrow(&room)
		}
		allowed := r.count > r.reservations.len && !u.overLimit() && p.calc.Fits(r.size, room)
		for _, n := range p.all.nodes {
			if !n.open() && n.reservedBy != r || !r.accepts(n) || !p.calc.Fits(r.size, n.free()) {
				continue
			}
			at, _ := r.match(n)
			if r.reservations.len > 0 || allowed && (at == onHost || r.turn.line != &p.delayed) {
				s.t.Fatalf("%s waits for %v, which %s has (user parked: %v, homeless: %v, reservations: %d)",
					a.ID, r.size, n.ID.Host, u.turn.line == &u.share.users.parked, r.turn.line == &p.homeless, r.reservations.len)
			}
		}
	}
}
