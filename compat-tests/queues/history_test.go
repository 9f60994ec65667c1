package queues

import (
	"math/rand/v2"
	"slices"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// A workload is the material of a random history.
type workload struct {
	random        *rand.Rand
	users, queues []string
	sizes         []resource.Vector
	unit          resource.Vector // nodes are multiples of it
	nodes         int
	priorities    bool
}

const (
	historyEvents = 24
	greedy        = 500 // more tasks than any cluster holds
)

// play submits, grows, shrinks and kills applications on a cluster that grows.
func (w workload) play(r *recorder) {
	if (setup{settings: r.Settings}).preemptsNodeByNode() {
		w.nodes = 1
	}
	perNode := (24 + w.random.IntN(40)) / w.nodes
	units := slices.Repeat([]int{perNode}, w.nodes)
	r.play(step{Verb: join, Count: w.nodes, Size: w.unit.Times(int64(perNode))})
	for event := range historyEvents {
		i, running := w.pickRunning(r)
		switch choice := w.random.IntN(10); {
		case event < 6 || choice < 3 || !running:
			w.submit(r)
		case choice < 5:
			node := w.random.IntN(w.nodes)
			units[node] += 8 + w.random.IntN(24)
			r.play(step{Verb: grow, Subject: node, Count: 1, Size: w.unit.Times(int64(units[node]))})
		case choice < 7:
			r.play(step{Verb: kill, Subject: i})
		case choice < 9:
			r.play(step{Verb: finish, Subject: i, Count: len(r.apps[i].tasks) * 2 / 3})
		default:
			r.play(step{Verb: want, Subject: i, Count: greedy})
		}
		w.startMasters(r)
	}
}

func (w workload) pickRunning(r *recorder) (int, bool) {
	for _, i := range w.random.Perm(len(r.apps)) {
		if a := r.apps[i]; a.master != nil && !a.ended {
			return i, true
		}
	}
	return 0, false
}

func (w workload) submit(r *recorder) {
	j := job{User: oneOf(w.random, w.users...), Queue: oneOf(w.random, w.queues...), Size: oneOf(w.random, w.sizes...)}
	if w.priorities {
		j.Priority = oneOf[int32](w.random, 0, 0, 0, 3)
	}
	r.play(step{Verb: submit, Subject: len(r.apps), Job: j})
}

// startMasters has each launched master register and ask, the oldest first.
func (w workload) startMasters(r *recorder) {
	for {
		i := slices.IndexFunc(r.apps, func(a *app) bool { return !a.ended && a.master == nil && r.launched(a) })
		if i < 0 || r.Cut != "" {
			return
		}
		r.play(step{Verb: want, Subject: i, Count: oneOf(w.random, 3, 12, greedy, greedy)})
	}
}
