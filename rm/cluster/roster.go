package cluster

import (
	"slices"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

const pageSize = 16

// roster is a map of one application's containers. Those with neighbouring numbers come and
// go at about the same time, so they share a page, and the map stays small and in the cache.
type roster struct {
	pages map[pageKey]*page
	count int
}

type pageKey struct{ attempt, number uint64 }

type page struct {
	containers [pageSize]*container
	count      int
}

func locate(id ids.Container) (key pageKey, line uint64) {
	return pageKey{uint64(id.Attempt.Number), uint64(id.Number) / pageSize}, uint64(id.Number) % pageSize
}

// find returns nil for an id that isn't there, such as another application's.
func (r *roster) find(id ids.Container) *container {
	key, line := locate(id)
	if p := r.pages[key]; p != nil && p.containers[line] != nil && p.containers[line].id() == id {
		return p.containers[line]
	}
	return nil
}

// add takes a container that isn't there.
func (r *roster) add(k *container) {
	key, line := locate(k.id())
	p := r.pages[key]
	if p == nil {
		if p = new(page); r.pages == nil {
			r.pages = map[pageKey]*page{}
		}
		r.pages[key] = p
	}
	p.containers[line] = k
	p.count++
	r.count++
}

// remove takes a container that is there.
func (r *roster) remove(k *container) {
	key, line := locate(k.id())
	p := r.pages[key]
	p.containers[line] = nil
	r.count--
	if p.count--; p.count == 0 {
		delete(r.pages, key)
	}
}

func (r *roster) unordered() []*container {
	list := make([]*container, 0, r.count)
	for _, p := range r.pages {
		for _, k := range &p.containers {
			if k != nil {
				list = append(list, k)
			}
		}
	}
	return list
}

// inOrder lists the containers so that the same events always have the same effects.
func (r *roster) inOrder() []*container {
	list := r.unordered()
	slices.SortFunc(list, compareIDs)
	return list
}

// ids lists the containers in no order.
func (r *roster) ids() []ids.Container {
	list := make([]ids.Container, r.count)
	for i, k := range r.unordered() {
		list[i] = k.id()
	}
	return list
}
