package scheduler

import (
	"slices"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// Usage is what an application holds and asks for.
type Usage struct {
	Used, Reserved, Pending        resource.Vector
	Containers, ReservedContainers int
	QueuePercent, ClusterPercent   float32 // of the queue's guarantee and of all nodes, in its master's partition
}

// Usage reports on an application, in all partitions. A removed one holds nothing.
func (s *Scheduler) Usage(a *App) Usage {
	if a.queue == nil {
		return Usage{}
	}
	var sum tally
	for c := range a.claims() {
		sum.add(&c.tally, 1)
	}
	home, p := a.home, a.home.partition
	return Usage{
		Used: sum.allocated(), Reserved: sum.reserved, Pending: sum.pending, Containers: sum.containers, ReservedContainers: sum.reservations,
		QueuePercent:   100 * float32(p.calc.Share(home.allocated(), home.account.share.nominal())),
		ClusterPercent: 100 * float32(p.calc.Share(home.allocated(), p.total)),
	}
}

// nominal is what reports take to be the size of the queue.
func (s *share) nominal() resource.Vector {
	if s.partition.fair() {
		return s.fairShare(instant)
	}
	return s.limits().guarantee
}

// Metrics are the cluster's totals.
type Metrics struct {
	Total, Allocated, Reserved, Pending                        resource.Vector
	AllocatedContainers, ReservedContainers, PendingContainers int

	AppsSubmitted, AppsPending, AppsRunning, AppsCompleted, AppsFailed, AppsKilled int
}

// Metrics sums up all partitions.
func (s *Scheduler) Metrics() Metrics {
	books, total, apps := s.partition.root.tally, s.partition.total, &s.queues.root.counts
	for _, p := range s.partitions[1:] {
		books.add(&p.root.tally, 1)
		total = total.Plus(p.total)
	}
	return Metrics{
		Total: total, Allocated: books.allocated(), Reserved: books.reserved, Pending: books.pending,
		AllocatedContainers: books.containers, ReservedContainers: books.reservations, PendingContainers: books.asked,
		AppsSubmitted: apps[submittedApp], AppsPending: apps[pendingApp], AppsRunning: apps[runningApp],
		AppsCompleted: apps[finishedApp], AppsFailed: apps[failedApp], AppsKilled: apps[killedApp],
	}
}

// AppsIn lists the applications of a queue and of those below it, and reports whether it exists.
func (s *Scheduler) AppsIn(name string) (apps []*App, found bool) {
	top := s.queues.find(name)
	if top == nil {
		return nil, false
	}
	for q := range top.all() {
		apps = slices.AppendSeq(apps, q.apps.all())
	}
	return apps, true
}

// Access is a right that a queue's ACLs give.
type Access int

// The rights.
const (
	SubmitApplications Access = iota
	AdministerQueue
)

// Allowed reports whether the ACLs give the user a right on a queue, whether or not they are enforced.
func (s *Scheduler) Allowed(name string, u User, access Access) bool {
	q := s.queues.find(name)
	switch {
	case q == nil:
		return false
	case access == SubmitApplications:
		return q.conf.MaySubmit(u)
	}
	return q.conf.MayAdminister(u)
}

// UserACLs lists the user's rights on every queue.
func (s *Scheduler) UserACLs(u User) (infos []*pb.QueueUserACLInfo) {
	for q := range s.queues.root.all() {
		info := &pb.QueueUserACLInfo{QueueName: new(q.conf.Path)}
		if q.conf.MaySubmit(u) {
			info.UserAcls = append(info.UserAcls, pb.QueueACL_QACL_SUBMIT_APPLICATIONS)
		}
		if q.conf.MayAdminister(u) {
			info.UserAcls = append(info.UserAcls, pb.QueueACL_QACL_ADMINISTER_QUEUE)
		}
		infos = append(infos, info)
	}
	return infos
}

// QueueInfo reports on a queue, without its applications. It returns nil for an unknown one.
func (s *Scheduler) QueueInfo(name string, children, recursive bool) *pb.QueueInfo {
	q := s.queues.find(name)
	if q == nil {
		return nil
	}
	return q.info(children, recursive)
}

func (q *queue) info(children, recursive bool) *pb.QueueInfo {
	describe := q.share.capacityInfo
	if q.share.partition.fair() {
		describe = q.share.fairInfo
	}
	info := describe()
	info.State, info.QueueStatistics = q.state().Enum(), q.statistics()
	if children {
		for _, child := range q.children {
			info.ChildQueues = append(info.ChildQueues, child.info(recursive, recursive))
		}
	}
	return info
}

func (q *queue) state() pb.QueueState {
	switch {
	case !q.conf.Stopped:
		return pb.QueueState_Q_RUNNING
	case q.liveApps() > 0:
		return pb.QueueState_Q_DRAINING
	}
	return pb.QueueState_Q_STOPPED
}

func (s *share) capacityInfo() *pb.QueueInfo {
	p, conf, own, weight := s.partition, s.conf, s.capacities(), float32(-1)
	if amount := conf.Guarantee[resource.Memory]; amount.Kind == queueconf.Weight {
		weight = float32(amount.Value)
	}
	info := &pb.QueueInfo{
		SchedulerType: new(p.tree.Scheduler), QueueName: new(conf.Name), QueuePath: new(conf.Path),
		Capacity: own.Capacity, MaximumCapacity: own.MaxCapacity, Weight: &weight,
		CurrentCapacity:      new(float32(p.calc.Share(s.used, s.limits().guarantee.Max(p.smallest)))),
		MaxParallelApps:      new(int32(conf.MaxRunning)),
		AccessibleNodeLabels: conf.Labels,
		PreemptionDisabled:   new(!conf.Exposure.Yields), IntraQueuePreemptionDisabled: new(!conf.Exposure.YieldsWithin),
	}
	if conf.DefaultLabel != "" {
		info.DefaultNodeLabelExpression = &conf.DefaultLabel
	}
	for _, part := range s.queue.shares {
		if label := part.partition.label; conf.MayUse(label) && conf.HasPartIn(label) {
			info.QueueConfigurationsMap = append(info.QueueConfigurationsMap,
				&pb.QueueConfigurationsMap{PartitionName: &label, QueueConfigurations: part.capacities()})
		}
	}
	return info
}

func (s *share) capacities() *pb.QueueConfigurations {
	l, conf, wire := s.limits(), s.conf, s.partition.tree.Types.Proto
	absolute, absoluteMax := l.guaranteePart[resource.Memory], l.maximumPart[resource.Memory]
	capacity, maximum := float32(1), float32(1)
	if s.parent != nil {
		above := s.parent.limits()
		capacity = relative(conf.Guarantee[resource.Memory], absolute, above.guaranteePart[resource.Memory])
		maximum = relative(conf.Maximum[resource.Memory], absoluteMax, above.maximumPart[resource.Memory])
	}
	if s.unfunded {
		capacity = 0
	}
	return &pb.QueueConfigurations{
		Capacity: &capacity, AbsoluteCapacity: &absolute, MaxCapacity: &maximum, AbsoluteMaxCapacity: &absoluteMax,
		MaxAmPercentage:      new(conf.MasterShare),
		EffectiveMinCapacity: wire(l.guarantee), EffectiveMaxCapacity: wire(l.maximum),
		ConfiguredMinCapacity: wire(conf.Guarantee.Absolutes()), ConfiguredMaxCapacity: wire(conf.Maximum.Absolutes()),
	}
}

// relative is a queue's part of its parent.
func relative(configured queueconf.Amount, own, parents float32) float32 {
	switch {
	case configured.Kind == queueconf.Percent:
		return float32(configured.Value) / 100
	case parents == 0:
		return 0
	}
	return own / parents
}

func (q *queue) statistics() *pb.QueueStatistics {
	books, apps := q.share, func(status appStatus) *int64 { return new(int64(q.counts[status])) }
	allocated := books.allocated()
	available := books.nominal().Minus(allocated).Max(nothing)
	return &pb.QueueStatistics{
		NumAppsSubmitted: apps(submittedApp), NumAppsRunning: apps(runningApp), NumAppsPending: apps(pendingApp),
		NumAppsCompleted: apps(finishedApp), NumAppsKilled: apps(killedApp), NumAppsFailed: apps(failedApp),
		NumActiveUsers:    new(int64(books.users.active)),
		AvailableMemoryMb: &available[resource.Memory], AvailableVCores: &available[resource.VCores],
		AllocatedMemoryMb: &allocated[resource.Memory], AllocatedVCores: &allocated[resource.VCores],
		PendingMemoryMb: new(books.pending[resource.Memory]), PendingVCores: new(books.pending[resource.VCores]),
		ReservedMemoryMb: new(books.reserved[resource.Memory]), ReservedVCores: new(books.reserved[resource.VCores]),
		AllocatedContainers: new(int64(books.containers)),
		PendingContainers:   new(int64(books.asked)),
		ReservedContainers:  new(int64(books.reservations)),
	}
}
