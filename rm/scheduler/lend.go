package scheduler

import (
	"slices"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// The nodes of a shared label lend the room that its own asks leave to asks
// without a label that the default partition cannot serve. Such a guest counts
// in the lender's books, but no limit there or at home holds it back, and it
// reserves nothing. Preemption takes guests first.
//
// While there is a shared label, those asks stand in a second tree of lines:
// leaves by what they hold of the lenders, then applications, then requests.

// lineUpGuest follows any change of the request. The caller then reranks the application.
func (r *request) lineUpGuest() {
	p := r.partition()
	s := p.scheduler
	if len(s.shared) == 0 || p != s.partition || r.count == 0 || r.grows != nil || r.master && !s.tree.Labelling.MastersBorrow || r.turn.line == &p.delayed {
		if r.guest != nil {
			r.guest.leave()
		}
		return
	}
	if r.guest == nil {
		r.guest = &ticket[*request]{item: r}
	}
	r.app.guests.put(r.guest, r.rank(), p.extent(r.size))
}

func (a *App) rerankGuest() {
	s, q := a.claim.partition.scheduler, a.queue
	if a.stage == active && !a.guests.empty() {
		q.guests.put(&a.guest, a.claim.rank(), a.guests.least())
	} else {
		a.guest.leave()
	}
	if q.guests.empty() {
		q.guest.leave()
		return
	}
	var held int64
	for _, p := range s.shared {
		held += q.shareIn(p).used[resource.Memory]
	}
	s.guests.put(&q.guest, rank{tier: held}, q.guests.least())
	s.mayLend = true
}

func (s *Scheduler) worthLending() bool {
	return s.mayLend && !s.guests.empty() && slices.ContainsFunc(s.shared, func(p *partition) bool { return p.all.anyOpen() })
}

// lend grants one container to a guest, if it can.
func (s *Scheduler) lend() {
	for _, p := range s.shared {
		if !p.all.anyOpen() {
			continue
		}
		if r, n := s.firstGuestOf(p); n != nil {
			s.grant(r, n)
			return
		}
	}
	s.mayLend = false
}

func (s *Scheduler) firstGuestOf(p *partition) (*request, *Node) {
	room := p.extent(p.largestHole())
	for leaf := s.guests.first(room); leaf != nil; leaf = leaf.next(room) {
		for app := leaf.item.guests.first(room); app != nil; app = app.next(room) {
			for t := app.item.guests.first(room); t != nil; t = t.next(room) {
				if n := p.findForGuest(t.item); n != nil {
					return t.item, n
				}
			}
		}
	}
	return nil, nil
}

func (p *partition) findForGuest(r *request) *Node {
	want := rowOf(p.calc, &r.size, &nothing)
	if r.relax {
		return p.all.find(&want, r)
	}
	for _, w := range r.sortedWishes() {
		if place := p.places[w.place.level][w.place.name]; place != nil {
			if n := place.find(&want, r); n != nil {
				return n
			}
		}
	}
	return nil
}
