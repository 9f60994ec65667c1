package scheduler

import (
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// QueueRow is a queue's part in one partition, for people.
type QueueRow struct {
	Settings *queueconf.Queue
	State    pb.QueueState

	Total, Used, Pending resource.Vector // Total is the partition's
	Guarantee, Maximum   resource.Vector
	Due                  resource.Vector // the guarantee, or under the Fair scheduler the fair share
	Masters, MasterLimit resource.Vector // of a leaf; the limit is zero if there is none
	Full                 bool            // its own maximum leaves no room for the mean of the containers asked for

	Containers, PendingContainers, RunningApps, PendingApps, Users int
}

// UserRow is a user's part in a leaf.
type UserRow struct {
	Name                 string
	Used, Pending, Limit resource.Vector // the limit is zero if there is none
	Apps                 int
}

// QueuePaths lists the queues, parents first.
func (s *Scheduler) QueuePaths() (paths []string) {
	for q := range s.queues.root.all() {
		paths = append(paths, q.conf.Path)
	}
	return paths
}

func (s *Scheduler) findShare(name, label string) *share {
	q := s.queues.find(name)
	for _, p := range s.partitions {
		if q != nil && p.label == label {
			return q.shareIn(p)
		}
	}
	return nil
}

// QueueRow returns false if there is no such queue, or it has no part in the label's partition.
func (s *Scheduler) QueueRow(name, label string) (QueueRow, bool) {
	part := s.findShare(name, label)
	if part == nil {
		return QueueRow{}, false
	}
	q, p, limits := part.queue, part.partition, part.limits()
	row := QueueRow{
		Settings: part.conf, State: q.state(),
		Total: p.total, Used: part.used, Pending: part.pending, Guarantee: limits.guarantee, Maximum: limits.maximum.Min(p.total), Due: part.nominal(),
		Masters:    part.masters,
		Containers: part.containers, PendingContainers: part.asked,
		RunningApps: q.counts[runningApp], PendingApps: q.counts[pendingApp], Users: len(part.users.byName),
	}
	if part.asked > 0 {
		row.Full = !p.calc.Fits(p.calc.ScaleDown(part.pending, 1/float64(part.asked)), limits.ceiling.Minus(part.used).Max(nothing))
	}
	if part.conf.Leaf && part.conf.MasterShare >= 0 {
		row.MasterLimit = part.masterLimit()
	}
	return row, true
}

// QueueUsers lists in no order the users of a leaf's part in a partition.
func (s *Scheduler) QueueUsers(name, label string) (rows []UserRow) {
	part := s.findShare(name, label)
	if part == nil {
		return nil
	}
	for _, u := range part.users.byName {
		row := UserRow{Name: u.name, Used: u.used, Pending: u.pending, Apps: u.apps}
		if part.conf.Users.Limited {
			row.Limit = u.limit()
		}
		rows = append(rows, row)
	}
	return rows
}
