package scheduler

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

func twoQueues(more ...string) []string {
	return append([]string{"root.queues=etl,adhoc", "root.etl.capacity=75", "root.adhoc.capacity=25"}, more...)
}

func TestBusyQueuesSplitTheClusterByCapacity(t *testing.T) {
	s := newSim(t, twoQueues(noFactor)...)
	s.nodes(4, 8)
	etl, adhoc := s.running("ann", "etl"), s.running("bob", "adhoc")
	s.ask(adhoc, anywhereAsk(100, 1))
	s.ask(etl, anywhereAsk(100, 1))
	s.wantGiB(map[*App]int64{etl: 24, adhoc: 8})
}

func TestLentRoomReturnsAsContainersEnd(t *testing.T) {
	s := newSim(t, twoQueues(noFactor, "root.adhoc.maximum-capacity=50")...)
	s.nodes(4, 8)
	etl, adhoc := s.running("ann", "etl"), s.running("bob", "adhoc")
	s.ask(adhoc, anywhereAsk(100, 1))
	s.wantGiB(map[*App]int64{adhoc: 16})
	s.ask(etl, anywhereAsk(100, 1))
	s.wantGiB(map[*App]int64{etl: 16, adhoc: 16})
	s.finish(adhoc, 12)
	s.wantGiB(map[*App]int64{etl: 24, adhoc: 8})
}

func TestParentsMaximumHoldsItsChildrenButNotASmallerAsk(t *testing.T) {
	s := newSim(t, twoQueues(noFactor, "root.adhoc.maximum-capacity=50",
		"root.adhoc.queues=a,b", "root.adhoc.a.capacity=50", "root.adhoc.b.capacity=50")...)
	s.nodes(2, 10)
	large, small := s.running("ann", "a"), s.running("bob", "b")
	s.ask(large, anywhereAsk(9, 4))
	s.wantGiB(map[*App]int64{large: 8})
	s.ask(small, anywhereAsk(9, 1))
	s.wantGiB(map[*App]int64{large: 8, small: 2})
	s.nodes(1, 10)
	s.wantGiB(map[*App]int64{large: 8, small: 7})
}

func TestWeightsAndAbsoluteResourcesDivideAParent(t *testing.T) {
	for name, c := range map[string]struct {
		settings []string
		want     [3]int64
	}{
		"weights":             {[]string{"root.a.capacity=1w", "root.b.capacity=3w", "root.c.capacity=4w"}, [3]int64{4, 12, 16}},
		"absolute, too large": {[]string{"root.a.capacity=[memory=8Gi]", "root.b.capacity=[memory=24Gi]", "root.c.capacity=[memory=32768]"}, [3]int64{4, 12, 16}},
		"mixed": {[]string{"legacy-queue-mode.enabled=false", "root.a.capacity=[memory=16384,vcores=4]", "root.b.capacity=25", "root.c.capacity=2w"},
			[3]int64{16, 4, 12}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSim(t, append(c.settings, "root.queues=a,b,c", noFactor)...)
			s.nodes(4, 8)
			want := map[*App]int64{}
			for i, queue := range []string{"a", "b", "c"} {
				a := s.running("ann", queue)
				s.ask(a, anywhereAsk(100, 1))
				want[a] = c.want[i]
			}
			s.wantGiB(want)
		})
	}
}

func TestQueuePriorityDecidesWhoGetsTheSpareRoom(t *testing.T) {
	s := newSim(t, noFactor, "root.ordering-policy=priority-utilization", "root.queues=a,b,idle",
		"root.a.capacity=25", "root.b.capacity=25", "root.idle.capacity=50", "root.b.priority=5")
	s.nodes(2, 8)
	a, b := s.running("ann", "a"), s.running("bob", "b")
	s.ask(a, anywhereAsk(100, 1))
	s.ask(b, anywhereAsk(100, 1))
	s.wantGiB(map[*App]int64{a: 4, b: 12})
}

func TestAUserMayPassTheLimitByOneContainer(t *testing.T) {
	s := newSim(t, twoQueues()...)
	s.nodes(4, 8)
	a := s.running("ann", "adhoc")
	wantEqual(t, "the headroom", s.Headroom(a), gib(8))
	s.ask(a, anywhereAsk(100, 2))
	s.wantGiB(map[*App]int64{a: 10})
	wantEqual(t, "the headroom", s.Headroom(a), resource.Vector{})

	other := s.running("bob", "adhoc")
	s.ask(other, anywhereAsk(1, 1))
	s.wantGiB(map[*App]int64{a: 10, other: 1})
}

func TestActiveUsersShareAQueueByTheirWeights(t *testing.T) {
	s := newSim(t, "root.default.minimum-user-limit-percent=25", "root.default.user-settings.bob.weight=3")
	s.nodes(5, 8)
	ann, bob := s.running("ann", "default"), s.running("bob", "default")
	s.ask(ann, anywhereAsk(100, 1))
	s.ask(bob, anywhereAsk(100, 1))
	s.wantGiB(map[*App]int64{ann: 11, bob: 29})
}

func TestAUserGetsTheRestWhenTheOtherStopsAsking(t *testing.T) {
	s := newSim(t, "root.default.minimum-user-limit-percent=25")
	s.nodes(2, 8)
	ann, bob := s.running("ann", "default"), s.running("bob", "default")
	s.ask(ann, anywhereAsk(100, 1))
	s.ask(bob, anywhereAsk(1, 99))
	s.wantGiB(map[*App]int64{ann: 5})
	s.ask(bob, anywhereAsk(0, 99))
	s.wantGiB(map[*App]int64{ann: 16})
}

func TestTheFirstMasterAlwaysStartsAndTheNextWaitsForTheShare(t *testing.T) {
	s := newSim(t)
	s.node("n1", 8)
	first, second := s.start("ann", "default", 2), s.start("bob", "default", 1)
	s.wantGiB(map[*App]int64{first: 2, second: 0})
	if c := s.grants[0].Container; !c.Master || c.ID != first.ID.Attempt(1).Container(0, 1) {
		t.Fatalf("the first grant is %s, master %v", c.ID, c.Master)
	}
	s.Remove(first, Finished)
	s.wantGiB(map[*App]int64{second: 1})
}

func TestANewNodeRaisesTheMastersShare(t *testing.T) {
	s := newSim(t)
	s.node("n1", 10)
	first, second := s.start("ann", "default", 1), s.start("ann", "default", 1)
	s.wantGiB(map[*App]int64{first: 1, second: 0})
	s.node("n2", 10)
	s.wantGiB(map[*App]int64{second: 1})
}

func TestOneUsersMastersGetOnlyTheirPartOfTheGuarantee(t *testing.T) {
	s := newSim(t, twoQueues("maximum-am-resource-percent=0.2")...)
	s.nodes(4, 10)
	ann1, ann2, ann3 := s.start("ann", "adhoc", 1), s.start("ann", "adhoc", 1), s.start("ann", "adhoc", 1)
	bob := s.start("bob", "adhoc", 1)
	s.wantGiB(map[*App]int64{ann1: 1, ann2: 1, ann3: 0, bob: 1})
}

func TestParallelLimitsOfAParentAndOfAUser(t *testing.T) {
	s := newSim(t, twoQueues(anyMasters, "root.max-parallel-apps=2", "user.ann.max-parallel-apps=1")...)
	s.nodes(2, 8)
	ann1, ann2 := s.start("ann", "etl", 1), s.start("ann", "adhoc", 1)
	bob, cy := s.start("bob", "etl", 1), s.start("cy", "etl", 1)
	s.wantGiB(map[*App]int64{ann1: 1, ann2: 0, bob: 1, cy: 0})
	s.Remove(ann1, Finished)
	s.wantGiB(map[*App]int64{ann2: 1, cy: 0})
	s.Remove(bob, Failed)
	s.wantGiB(map[*App]int64{cy: 1})
}

func TestApplicationsGoByPriorityThenAgeUnlessTheQueueIsFair(t *testing.T) {
	for order, want := range map[string][3]int64{"fifo": {1, 0, 5}, "fair": {2, 2, 2}} {
		s := newSim(t, "root.default.ordering-policy="+order, "yarn.cluster.max-application-priority=3")
		apps := []*App{s.running("ann", "default"), s.running("ann", "default"), s.running("ann", "default")}
		for _, a := range apps {
			s.ask(a, anywhereAsk(5, 1))
		}
		capped, err := s.SetPriority(apps[2], User{}, 10)
		if err != nil || capped != 3 {
			t.Fatalf("priority 10 became %d, %v", capped, err)
		}
		s.node("n1", 6)
		s.wantGiB(map[*App]int64{apps[0]: want[0], apps[1]: want[1], apps[2]: want[2]})
	}
}

func TestRejections(t *testing.T) {
	s := newSim(t, twoQueues("root.etl.queues=day,x", "root.etl.day.capacity=50", "root.etl.x.capacity=50", "root.etl.x.state=STOPPED",
		"root.adhoc.queues=x", "root.adhoc.x.capacity=100", "maximum-applications=8", "root.etl.day.user-limit-factor=0.5")...)
	s.submit("ann", "root.adhoc.x")
	s.submit("bob", "root.adhoc.x")
	s.submit("ann", "day")
	for queue, want := range map[string]string{
		"nope":         "submitted by user ann to unknown queue: nope",
		"":             "to unknown queue: default",
		"etl":          "to non-leaf queue : etl",
		"x":            "to ambiguous queue: x",
		"root.etl.x":   "Queue root.etl.x is STOPPED",
		"root.adhoc.x": "Queue root.adhoc.x already has 2 applications,",
		"day":          "already has 1 applications from user ann",
	} {
		_, err := s.trySubmit(Submission{User: User{Name: "ann"}, Queue: queue})
		wantError(t, err, want)
	}
	if _, err := s.trySubmit(Submission{User: User{Name: "ann"}, Queue: "root.etl.x", Recovered: true}); err != nil {
		t.Fatalf("a stopped queue rejects what it had accepted: %v", err)
	}
}

func TestACLsAreInheritedAndLimitPriorities(t *testing.T) {
	s := newSim(t, twoQueues("yarn.acl.enable=true", "yarn.cluster.max-application-priority=9",
		"root.acl_submit_applications= ", "root.acl_administer_queue=boss", "root.etl.acl_submit_applications=ann loaders",
		"root.etl.acl_application_max_priority=[user=ann max_priority=5 default_priority=2] [user=* max_priority=1]")...)
	ann, loader, bob := User{Name: "ann"}, User{Name: "cy", Groups: []string{"loaders"}}, User{Name: "bob"}
	for _, c := range []struct {
		user     User
		priority *int32
		want     int32
	}{{ann, nil, 2}, {ann, new(int32(5)), 5}, {loader, nil, 0}, {User{Name: "boss"}, nil, 0}, {bob, nil, -1}, {loader, new(int32(2)), -1}} {
		p, err := s.Place(Submission{User: c.user, Queue: "etl", Priority: c.priority})
		if errors.Is(err, ErrDenied) != (c.want < 0) || err == nil && p.Priority != c.want {
			t.Errorf("%s got priority %d and error %v, want %d", c.user.Name, p.Priority, err, c.want)
		}
	}
	wantEqual(t, "whether groups are needed", s.Tree().NeedsGroups, true)
	wantEqual(t, "whether ann administers etl", s.Allowed("etl", ann, AdministerQueue), false)
	rights := s.UserACLs(ann)
	if len(rights) != 3 || rights[1].GetQueueName() != "root.etl" || !slices.Equal(rights[1].UserAcls, []pb.QueueACL{pb.QueueACL_QACL_SUBMIT_APPLICATIONS}) {
		t.Fatalf("ann's rights are %v", rights)
	}
}

func TestQueuesCapLifetimes(t *testing.T) {
	s := newSim(t, twoQueues("root.maximum-application-lifetime=3600", "root.etl.default-application-lifetime=60")...)
	for _, c := range []struct {
		queue       string
		asked, want time.Duration
	}{{"etl", 0, time.Minute}, {"etl", 2 * time.Minute, 2 * time.Minute}, {"etl", 9 * time.Hour, time.Hour}, {"adhoc", 0, time.Hour}} {
		p, _ := s.Place(Submission{Queue: c.queue, Lifetime: c.asked})
		wantEqual(t, "the lifetime in "+c.queue, p.Lifetime, c.want)
	}
}

func TestAMovedApplicationTakesItsContainersAlong(t *testing.T) {
	s := newSim(t, twoQueues(noFactor, "root.adhoc.maximum-capacity=25")...)
	s.nodes(2, 8)
	a, held := s.start("ann", "adhoc", 1), s.start("bob", "adhoc", 1)
	s.run()
	s.ask(a, anywhereAsk(7, 1))
	s.wantGiB(map[*App]int64{a: 4, held: 0})
	wantError(t, s.Move(a, "root"), "is not a Leaf Queue")
	if err := s.Move(a, "etl"); err != nil {
		t.Fatal(err)
	}
	s.wantGiB(map[*App]int64{a: 8, held: 1})
	wantEqual(t, "the queue", a.Queue(), "root.etl")
	wantEqual(t, "what etl holds", s.QueueInfo("etl", false, false).GetQueueStatistics().GetAllocatedMemoryMb(), 8<<10)
}

func TestARefreshTakesEffectAtOnceAndABadOneChangesNothing(t *testing.T) {
	s := newSim(t, twoQueues(noFactor, "root.adhoc.maximum-capacity=25")...)
	s.nodes(2, 8)
	a := s.running("ann", "adhoc")
	s.ask(a, anywhereAsk(100, 1))
	onlyETL := []string{"root.queues=etl", "root.etl.capacity=100"}
	for want, settings := range map[string][]string{
		"not yet in stopped state":    onlyETL,
		"while it has 1 applications": append(onlyETL, "root.adhoc.state=STOPPED"),
		"cannot become a parent":      twoQueues("root.etl.queues=x", "root.etl.x.capacity=100"),
		"can not be decreased":        twoQueues("root.etl.maximum-allocation-mb=2048"),
		"needs a restart":             twoQueues(dominant),
	} {
		wantError(t, s.Refresh(loadTree(t, settings...)), want)
		s.wantGiB(map[*App]int64{a: 4})
	}

	if err := s.Refresh(loadTree(t, twoQueues(noFactor, "root.adhoc.maximum-capacity=50", "root.adhoc.state=STOPPED")...)); err != nil {
		t.Fatal(err)
	}
	s.wantGiB(map[*App]int64{a: 8})
	wantEqual(t, "the state", s.QueueInfo("adhoc", false, false).GetState(), pb.QueueState_Q_DRAINING)
	s.Remove(a, Killed)
	wantEqual(t, "the state", s.QueueInfo("adhoc", false, false).GetState(), pb.QueueState_Q_STOPPED)
	if err := s.Refresh(loadTree(t, onlyETL...)); err != nil {
		t.Fatal(err)
	}
	wantEqual(t, "the removed queue", s.QueueInfo("adhoc", false, false), nil)
	wantEqual(t, "the count of killed applications", s.Metrics().AppsKilled, 1)
}

func TestReports(t *testing.T) {
	s := newSim(t, twoQueues("root.adhoc.maximum-capacity=50", "root.etl.queues=x", "root.etl.x.capacity=100")...)
	s.nodes(2, 8)
	a := s.start("ann", "adhoc", 2)
	s.start("ann", "adhoc", 2)
	s.run()
	wantEqual(t, "the metrics", s.Metrics(), Metrics{
		Total: resource.Of(16<<10, 16), Allocated: gib(2), Pending: gib(2), AllocatedContainers: 1, PendingContainers: 1,
		AppsSubmitted: 2, AppsRunning: 1, AppsPending: 1,
	})
	wantEqual(t, "the usage", s.Usage(a), Usage{Used: gib(2), Containers: 1, QueuePercent: 50, ClusterPercent: 12.5})
	info := s.QueueInfo("adhoc", true, true)
	wantEqual(t, "capacity, maximum and use", [3]float32{info.GetCapacity(), info.GetMaximumCapacity(), info.GetCurrentCapacity()}, [3]float32{0.25, 0.5, 0.5})
	wantEqual(t, "the grandchildren shown", len(s.QueueInfo("root", true, false).ChildQueues[0].ChildQueues), 0)
	wantEqual(t, "the grandchild", s.QueueInfo("root", true, true).ChildQueues[0].ChildQueues[0].GetQueuePath(), "root.etl.x")
	apps, _ := s.AppsIn("root")
	wantEqual(t, "the applications under root", len(apps), 2)
}

func TestAnAbsoluteMaximumBeyondTheParentsGivesWayAsAWhole(t *testing.T) {
	for cores, want := range map[string]int64{"16": 8, "17": 12} {
		s := newSim(t, dominant, noFactor, "root.queues=team", "root.team.capacity=[memory=4096,vcores=4]",
			"root.team.maximum-capacity=[memory=8192,vcores="+cores+"]", "root.team.queues=a,b",
			"root.team.a.capacity=[memory=2048,vcores=2]", "root.team.b.capacity=[memory=2048,vcores=2]")
		s.nodes(1, 16)
		a, b := s.running("ann", "a"), s.running("bob", "b")
		s.ask(a, anywhereAsk(99, 1))
		s.run()
		s.ask(b, anywhereAsk(4, 1))
		s.wantGiB(map[*App]int64{a: 8, b: want - 8})
	}
}

func TestApplicationsAtAGateDoNotCountAgainstTheirUsersNumber(t *testing.T) {
	s := newSim(t, "root.queues=q", "root.q.capacity=100", "root.q.maximum-applications=4", "root.q.minimum-user-limit-percent=25", "root.q.max-parallel-apps=1")
	s.nodes(1, 8)
	s.start("ann", "q", 1)
	s.start("bob", "q", 1)
	s.start("bob", "q", 1)
	_, err := s.trySubmit(Submission{User: User{Name: "ann"}, Queue: "q"})
	wantError(t, err, "already has 1 applications from user ann")
}
