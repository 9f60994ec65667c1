package queues

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// An outcome is the state of a cluster at rest, by application.
type outcome []holding

type holding struct {
	Queue, User string          // empty once the application has ended
	Containers  int             // its master included
	Size        resource.Vector // of each
}

func (r *rig) outcome() outcome {
	o := make(outcome, len(r.apps))
	for i, a := range r.apps {
		if a.ended {
			continue
		}
		if o[i] = (holding{a.Queue, a.User, 0, a.Size}); r.launched(a) {
			o[i].Containers = 1 + len(a.tasks)
		}
	}
	return o
}

func (o outcome) equal(other outcome) bool { return slices.Equal(o, other) }

func (h holding) String() string {
	if h.Queue == "" {
		return "ended"
	}
	return fmt.Sprint(h.Containers, " in ", h.Queue)
}

// use adds up what each queue holds, parents included, and each user in a leaf.
func (o outcome) use() map[string]resource.Vector {
	use := map[string]resource.Vector{}
	for _, h := range o {
		add := func(holder string) { use[holder] = use[holder].Plus(h.Size.Times(int64(h.Containers))) }
		add(h.User + " in " + h.Queue)
		for path := "." + h.Queue; path != ""; path = path[:strings.LastIndexByte(path, '.')] {
			add(path[1:])
		}
	}
	return use
}

// disagreements lists the applications that the other outcome has not placed, started or ended in
// the same way, and the queues and users whose use there differs by more than the largest container.
func (o outcome) disagreements(other outcome) (list []string) {
	for i, h := range o {
		if other[i].Queue != h.Queue || (other[i].Containers > 0) != (h.Containers > 0) {
			list = append(list, fmt.Sprintf("application %d: %v, not %v", i, other[i], h))
		}
	}
	var container resource.Vector
	for _, h := range o {
		container = container.Max(h.Size)
	}
	wanted, got := o.use(), other.use()
	for _, holder := range slices.Sorted(maps.Keys(wanted)) {
		if w, g := wanted[holder], got[holder]; !g.Minus(w).Max(w.Minus(g)).Within(container) {
			list = append(list, fmt.Sprintf("%s: %v, not %v", holder, g[:2], w[:2]))
		}
	}
	return list
}
