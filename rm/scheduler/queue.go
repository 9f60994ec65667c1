package scheduler

import (
	"iter"
	"slices"

	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// A queue is the live counterpart of a configured one.
type queue struct {
	conf     *queueconf.Queue
	parent   *queue
	children []*queue
	share    *share   // of the default partition
	shares   []*share // of each partition

	expiry   ticket[*queue]
	activity uint64 // counts children that started or stopped running applications

	apps   list[*App] // of a leaf
	gate   gate
	guest  ticket[*queue]
	guests line[*App]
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
	// The rest count containers.
	grantOnHost
	grantInRack
	grantElsewhere
	releasedGrant
	preemptedGrant
	appStatuses
)

type appCounts [appStatuses]int

func (q *queue) count(status appStatus, n int) {
	for ; q != nil; q = q.parent {
		q.counts[status] += n
	}
}

func (q *queue) liveApps() int { return q.counts[pendingApp] + q.counts[runningApp] }

func (q *queue) contains(other *queue) bool {
	return other != nil && (other == q || q.contains(other.parent))
}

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

// A queueSet holds the queues of one configuration.
type queueSet struct {
	tree       *queueconf.Tree
	partitions []*partition
	root       *queue
	byPath     map[string]*queue
	byName     map[string][]*queue
	expiring   line[*queue] // empty queues that were created on demand, by deadline
}

func newQueueSet(tree *queueconf.Tree, partitions []*partition) *queueSet {
	set := &queueSet{tree: tree, partitions: slices.Clone(partitions), byPath: map[string]*queue{}, byName: map[string][]*queue{}}
	for conf := range tree.Root.All() {
		set.add(conf)
	}
	set.root = set.byPath[queueconf.Root]
	for q := range set.root.all() {
		for _, s := range q.shares {
			s.sumPromises()
		}
	}
	return set
}

// extend gives every queue a share in a new partition.
func (set *queueSet) extend(p *partition) {
	set.partitions = append(set.partitions, p)
	for q := range set.root.all() {
		q.shares = append(q.shares, newShare(q, p))
	}
	p.root = set.root.shareIn(p)
	for q := range set.root.all() {
		if q.shareIn(p).sumPromises(); q.conf.Creation != nil && q.conf.Creation.Managed {
			q.shareIn(p).fund()
		}
	}
}

func (q *queue) shareIn(p *partition) *share { return q.shares[p.index] }

func (set *queueSet) add(conf *queueconf.Queue) *queue {
	q := &queue{conf: conf, gate: gate{limit: conf.MaxRunning}}
	q.expiry.item, q.guest.item = q, q
	if conf.Parent != nil {
		q.parent = set.byPath[conf.Parent.Path]
		q.parent.children = append(q.parent.children, q)
	}
	for _, p := range set.partitions {
		q.shares = append(q.shares, newShare(q, p))
	}
	q.share = q.shares[0]
	set.byPath[conf.Path] = q
	set.byName[conf.Name] = append(set.byName[conf.Name], q)
	return q
}

// find takes a path, or under the Capacity scheduler a name that only one queue has.
func (set *queueSet) find(name string) *queue {
	name = set.tree.Canonical(name)
	if q := set.byPath[name]; q != nil {
		return q
	}
	if named := set.byName[name]; len(named) == 1 {
		return named[0]
	}
	return nil
}

// settings is a [queueconf.Directory].
func (set *queueSet) settings(name string) *queueconf.Queue {
	if q := set.find(name); q != nil {
		return q.conf
	}
	return nil
}

func (set *queueSet) ambiguous(name string) bool {
	return len(set.byName[set.tree.Canonical(name)]) > 1
}
