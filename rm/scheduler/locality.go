package scheduler

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// revive lets the wish be tried again.
func (w *wish) revive() {
	w.setAwaited(false)
	if w.place.level == inRack && !w.relax {
		w.link.leave() // it only says that the rack's other hosts won't do
		return
	}
	w.request.hopeful[w.place.level].push(&w.link)
}

// park sets the wish aside until a node of its place gains room.
func (w *wish) park() {
	w.place.waiting.push(&w.link)
	w.setAwaited(len(w.place.nodes) > 0)
}

func (w *wish) setAwaited(awaited bool) {
	if w.awaited {
		w.request.awaited[w.place.level]--
	}
	if w.awaited = awaited; awaited {
		w.request.awaited[w.place.level]++
	}
}

// placesChanged drops reservations that were made for other places than the request now takes.
func (r *request) placesChanged() {
	if r.choosy || !r.relax {
		r.dropReservations(0)
	}
}

func (w *wish) remove() {
	w.request.placesChanged()
	w.setAwaited(false)
	w.link.leave()
	delete(w.request.wishes, w.place.name)
	w.place.wishes--
	w.request.partition().wishes--
	w.request.partition().forgetIfUnused(w.place)
}

// fulfil counts one container against the wish. Its other containers wait
// their turn behind the request's other places.
func (w *wish) fulfil() {
	if w.count--; w.count == 0 {
		w.remove()
	} else {
		w.revive()
	}
}

// sortedWishes lists the wishes in an order that repeats from run to run.
func (r *request) sortedWishes() []*wish {
	if len(r.wishes) == 0 {
		return nil
	}
	return slices.SortedFunc(maps.Values(r.wishes), func(v, w *wish) int {
		return strings.Compare(v.place.name, w.place.name)
	})
}

// match returns the closest level at which the request asks for the node, and
// whether it takes the node at that level.
func (r *request) match(n *Node) (level, bool) {
	if len(r.wishes) > 0 {
		if r.wishes[n.ID.Host] != nil {
			return onHost, true
		}
		if w := r.wishes[n.Rack]; w != nil {
			return inRack, w.relax
		}
	}
	return anywhere, r.relax
}

// accepts reports whether the request may be placed on the node, given room and time.
func (r *request) accepts(n *Node) bool {
	if r.grows != nil {
		return n == r.grows.Node
	}
	_, ok := r.match(n)
	return ok && !r.shuns(n)
}

// acceptsWished is accepts for a node of a host that the request names.
func (r *request) acceptsWished(n *Node) bool {
	if r.grows != nil {
		return n == r.grows.Node
	}
	return !r.shuns(n)
}

func (r *request) blacklist() map[string]bool {
	if r.master {
		return r.app.masterBlacklist
	}
	return r.app.blacklist
}

func (r *request) shuns(n *Node) bool {
	shunned := r.blacklist()
	return len(shunned) > 0 && (shunned[n.ID.Host] || shunned[n.Rack])
}

// findWished returns a node with room in one of the request's hosts or racks.
// It parks each wish that it tries in vain, so none is tried twice for nothing.
func (r *request) findWished(at level, want *row) *Node {
	for w := range r.hopeful[at].all() {
		if n := w.place.find(want, r); n != nil {
			return n
		}
		w.park()
	}
	return nil
}

// maxSuitors bounds the search for a peer.
const maxSuitors = 64

// orLocalPeer returns the request, unless it would only settle for the node and
// one of the same application, priority and size has waited for that very host.
func (r *request) orLocalPeer(n *Node) *request {
	if len(n.suitors) == 0 || len(r.wishes) == 0 || r.wishes[n.ID.Host] != nil {
		return r
	}
	for _, w := range n.suitors {
		peer := w.request
		if peer.app == r.app && peer.turn.line == r.turn.line && peer.priority == r.priority && peer.size == r.size &&
			peer.wishes[n.ID.Host] == w && peer.accepts(n) {
			return peer
		}
	}
	return r
}

// patience is how long a request holds out for a closer node before it settles for the level.
//
// Stock counts the offers that a request passes over, and every node makes one
// in each heartbeat interval. Nobody waits for a place that has no nodes.
func (s *Scheduler) patience(r *request, at level) time.Duration {
	if r.awaited[onHost] == 0 && (at == inRack || r.awaited[inRack] == 0) {
		return 0
	}
	nodes := len(r.partition().all.nodes)
	if at == inRack {
		return s.tree.Locality.BeforeRack(nodes, s.heartbeat)
	}
	return s.tree.Locality.BeforeAnywhere(nodes, s.heartbeat, r.count, len(r.wishes))
}
