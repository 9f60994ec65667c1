package scheduler

import (
	"iter"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// A queue is the live counterpart of a configured one.
type queue struct {
	conf     *queueconf.Queue
	parent   *queue
	children []*queue
	promised [resource.MaxTypes]promise
	share    *share

	apps   list[*App] // of a leaf
	gate   gate
	counts appCounts // here and below
}

// An appStatus is how queue statistics count an application.
type appStatus uint8

const (
	pendingApp appStatus = iota
	runningApp
	finishedApp
	failedApp
	killedApp
	submittedApp // counts every application as well
	appStatuses
)

type appCounts [appStatuses]int

func (q *queue) count(status appStatus, n int) {
	for ; q != nil; q = q.parent {
		q.counts[status] += n
	}
}

func (q *queue) liveApps() int { return q.counts[pendingApp] + q.counts[runningApp] }

// all yields the queue and those below it, parents first.
func (q *queue) all() iter.Seq[*queue] {
	return func(yield func(*queue) bool) {
		for next := []*queue{q}; len(next) > 0; {
			q := next[len(next)-1]
			if next = next[:len(next)-1]; !yield(q) {
				return
			}
			for i := range q.children {
				next = append(next, q.children[len(q.children)-1-i])
			}
		}
	}
}

// A queueSet finds queues by path, or by a name that only one of them has.
type queueSet struct {
	root   *queue
	byPath map[string]*queue
	byName map[string][]*queue
}

func newQueueSet(tree *queueconf.Tree, p *partition) queueSet {
	set := queueSet{byPath: map[string]*queue{}, byName: map[string][]*queue{}}
	for conf := range tree.Root.All() {
		set.add(conf, p)
	}
	set.root = set.byPath[queueconf.Root]
	for q := range set.root.all() {
		q.sumPromises()
	}
	return set
}

func (set *queueSet) add(conf *queueconf.Queue, p *partition) *queue {
	q := &queue{conf: conf, gate: gate{limit: conf.MaxRunning}}
	if conf.Parent != nil {
		q.parent = set.byPath[conf.Parent.Path]
		q.parent.children = append(q.parent.children, q)
	}
	q.share = newShare(q, p)
	set.byPath[conf.Path] = q
	set.byName[conf.Name] = append(set.byName[conf.Name], q)
	return q
}

func (set *queueSet) find(name string) *queue {
	if q := set.byPath[name]; q != nil {
		return q
	}
	if named := set.byName[name]; len(named) == 1 {
		return named[0]
	}
	return nil
}

func (set *queueSet) ambiguous(name string) bool { return len(set.byName[name]) > 1 }
