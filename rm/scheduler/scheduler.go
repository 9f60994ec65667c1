// Package scheduler decides which application gets room on which node.
//
// It is plain code for one caller at a time: it does no I/O and reads no clock.
// The caller reports what happened, then calls [Scheduler.Schedule] for as long
// as [Scheduler.Due] says so, and again at [Scheduler.NextWake].
//
// Each step takes the ask that is first in queue order and finds it a node in
// an index, in time that grows with the logarithm of the cluster. What cannot
// be served is parked on the thing that holds it back, and blocks nobody.
package scheduler

import (
	"time"

	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// Options are the settings that do not come from the queue files.
type Options struct {
	// Epoch goes into the ids of containers.
	Epoch int64
	// HeartbeatInterval is that of the nodes. Locality delays are measured in it.
	HeartbeatInterval time.Duration
}

// Scheduler keeps the books of nodes, queues and applications.
type Scheduler struct {
	tree        *queueconf.Tree
	epoch       int64
	heartbeat   time.Duration
	maxPriority int32

	partition *partition
	queues    *queueSet
	users     map[string]*user
	arrivals  int64

	nextReview time.Time
	preemption preemption
	grants     []Grant // of the slice under way
}

// New returns a scheduler with no nodes and no applications.
func New(tree *queueconf.Tree, opts Options) *Scheduler {
	s := &Scheduler{
		epoch: opts.Epoch, heartbeat: opts.HeartbeatInterval, maxPriority: tree.MaxPriority,
		partition: newPartition(tree), users: map[string]*user{},
	}
	s.adopt(tree, newQueueSet(tree, s.partition))
	return s
}

// Tree returns the queue configuration in force.
func (s *Scheduler) Tree() *queueconf.Tree { return s.tree }

// SetMaxPriority changes the cap on the priorities given from now on.
func (s *Scheduler) SetMaxPriority(priority int32) { s.maxPriority = priority }

func (s *Scheduler) adopt(tree *queueconf.Tree, queues *queueSet) {
	s.tree, s.queues = tree, queues
	s.partition.tree, s.partition.root = tree, queues.root.share
	s.partition.limitsMoved()
}
