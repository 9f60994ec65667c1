package cluster

import (
	"slices"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

// shelf is a map for the few containers of one node. A heartbeat looks up all of them
// while none is in the processor's cache, so it pays to keep them side by side.
type shelf[V any] []shelved[V]

type shelved[V any] struct {
	id    ids.Container
	value V
}

// search orders by number first, which settles most comparisons.
func (s shelf[V]) search(id *ids.Container) (place int, found bool) {
	low, high := 0, len(s)
	for low < high {
		middle := (low + high) / 2
		switch there := &s[middle].id; {
		case *there == *id:
			return middle, true
		case there.Number < id.Number || there.Number == id.Number && there.Attempt.Compare(id.Attempt) < 0:
			low = middle + 1
		default:
			high = middle
		}
	}
	return low, false
}

// find returns nil for an id that isn't there. Its result lasts until the next put or remove.
func (s shelf[V]) find(id ids.Container) *V {
	if i, found := s.search(&id); found {
		return &s[i].value
	}
	return nil
}

func (s *shelf[V]) put(id ids.Container, value V) {
	if i, found := s.search(&id); found {
		(*s)[i].value = value
	} else {
		*s = slices.Insert(*s, i, shelved[V]{id, value})
	}
}

func (s *shelf[V]) remove(id ids.Container) {
	if i, found := s.search(&id); found {
		*s = slices.Delete(*s, i, i+1)
	}
}

func (s shelf[V]) ids() []ids.Container {
	list := make([]ids.Container, len(s))
	for i := range s {
		list[i] = s[i].id
	}
	return list
}
