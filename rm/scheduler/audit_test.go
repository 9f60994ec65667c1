package scheduler

import (
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// audit recounts the books of a scheduler at rest, and looks by brute force
// for anything that waits without a reason.
func (s *sim) audit() {
	s.t.Helper()
	for _, p := range s.partitions {
		s.auditNodes(p)
		s.auditShare(p.root)
	}
	for q := range s.queues.root.all() {
		for a := range q.apps.all() {
			s.auditWaiting(a)
		}
	}
}

func (s *sim) auditNodes(p *partition) {
	s.t.Helper()
	var total resource.Vector
	for _, n := range p.all.nodes {
		var used resource.Vector
		for c := range n.containers.all() {
			used = used.Plus(c.size)
			wantEqual(s.t, "the partition of "+c.ID.String(), c.claim.partition, p)
		}
		wantEqual(s.t, "the use of "+n.ID.Host, n.used, used)
		for _, seat := range n.seats[inRack:] {
			if !seat.place.indexed() {
				continue
			}
			indexed, want := seat.place.row(seat.place.bottom + seat.slot)[resource.Memory], int64(-1)
			if n.open() {
				want = n.free()[resource.Memory]
			}
			wantEqual(s.t, "the indexed room of "+n.ID.Host, indexed, want)
		}
		total = total.Plus(n.capacity)
	}
	wantEqual(s.t, "the cluster", p.total, total)
}

func (s *sim) auditShare(own *share) {
	s.t.Helper()
	q, p := own.queue, own.partition
	if !own.waiting.empty() && own.nextMaster() != nil {
		s.t.Fatalf("a master of %s could start", q.conf.Path)
	}
	sum := tally{}
	var live, running int
	for _, child := range q.children {
		s.auditShare(child.shareIn(p))
		sum.add(&child.shareIn(p).tally, 1)
		live, running = live+child.liveApps(), running+child.gate.running
	}
	var masters resource.Vector
	asking := map[*account]bool{}
	for a := range q.apps.all() {
		live++
		if a.stage >= waiting {
			running++
		}
		c := a.findClaim(p)
		if c == nil {
			continue
		}
		s.auditClaim(c)
		sum.add(&c.tally, 1)
		if a.stage == active && a.home == c {
			masters = masters.Plus(a.masterSize)
		}
		if c.countsAsActive() && !c.account.lapsed {
			asking[c.account] = true
		}
	}
	var activeUsed resource.Vector
	for u := range asking {
		activeUsed = activeUsed.Plus(u.used)
	}
	sum.up = own.up
	wantEqual(s.t, "the books of "+q.conf.Path, own.tally, sum)
	wantEqual(s.t, "the masters of "+q.conf.Path, own.masters, masters)
	wantEqual(s.t, "the applications of "+q.conf.Path, [2]int{q.liveApps(), q.gate.running}, [2]int{live, running})
	wantEqual(s.t, "the active users of "+q.conf.Path, own.users.active, len(asking))
	wantEqual(s.t, "the active users' use of "+q.conf.Path, own.users.activeUsed, activeUsed)
}

func (s *sim) auditClaim(own *claim) {
	s.t.Helper()
	a := own.app
	var sum tally
	for c := range a.containers.all() {
		if c.claim == own {
			sum.addUsed(&c.size, 1, 1)
		}
	}
	for r := range a.requests.all() {
		if r.claim != own {
			continue
		}
		held := r.reservations.len
		if held > r.count {
			s.t.Fatalf("%s reserves %d nodes for %d containers", a.ID, held, r.count)
		}
		sum.addUsed(&r.size, held, 0)
		sum.addReserved(&r.size, held, held)
		sum.addPending(&r.size, r.count, r.count)
	}
	sum.up = own.up
	wantEqual(s.t, "the books of "+a.ID.String(), own.tally, sum)
}

func (s *sim) auditWaiting(a *App) {
	s.t.Helper()
	if g, _ := a.shutGate(); a.stage == gated && g == nil {
		s.t.Fatalf("%s waits at an open gate", a.ID)
	}
	if a.stage != active {
		return
	}
	for r := range a.requests.all() {
		s.auditGuest(r)
		p, u := r.partition(), r.claim.account
		room := p.largestAsk()
		for share := u.share; share != nil; share = share.parent {
			share.narrow(&room)
		}
		allowed := r.count > r.reservations.len && !u.overLimit() && p.calc.Fits(r.size, room) && u.share.stalledBy() == nil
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

// auditGuest looks for a shared label's idle room that the request could borrow.
func (s *sim) auditGuest(r *request) {
	s.t.Helper()
	if p := r.partition(); p != s.partition || r.count == 0 || r.grows != nil || r.master && !s.tree.Labelling.MastersBorrow || r.turn.line == &p.delayed {
		return
	}
	for _, p := range s.shared {
		for _, n := range p.all.nodes {
			if n.open() && r.accepts(n) && p.calc.Fits(r.size, n.free()) {
				s.t.Fatalf("%s waits for %v, which %s could lend", r.app.ID, r.size, n.ID.Host)
			}
		}
	}
}
