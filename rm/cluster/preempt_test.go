package cluster

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/conf/conftest"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// newSimWith is newSim with other queues.
func newSimWith(t *testing.T, settings map[string]string) *sim {
	s := newSim(t, func(c *Config) { c.SilentBeats = 600 })
	var err error
	s.queues, err = queueconf.Load(conftest.New(t, settings), *types)
	s.must(err)
	s.restart()
	return s
}

func preemptingSim(t *testing.T) *sim {
	const prefix = conf.CapacityPrefix
	return newSimWith(t, map[string]string{
		prefix + "root.queues": "default,etl", prefix + "root.default.capacity": "0", prefix + "root.etl.capacity": "100",
		prefix + "root.default.maximum-applications": "9", prefix + "maximum-am-resource-percent": "1", conf.SchedulerMonitorsOn.Name(): "true",
		conf.PreemptionPace.Name(): "1", conf.PreemptionPerRound.Name(): "1",
	})
}

func inETL(s *submission) { s.Queue = new("etl") }

func TestPreemptionWarnsThenKills(t *testing.T) {
	s := preemptingSim(t)
	n := s.addNode("n1", 5)
	borrower := s.run()
	newest := borrower.tasks(2, 2)[1]
	owner := s.submit(inETL)
	s.pass(3 * time.Second)

	contract := borrower.poll().Preempt.GetContract()
	want(t, "the warning", contract.GetContainer()[0].GetId().String(), newest.ID.Proto().String())
	want(t, "the minimum allocations to give up", contract.GetResource()[0].GetResource().GetNumContainers(), 2)
	want(t, "whether it is warned once", borrower.poll().Preempt == nil, true)
	want(t, "whether a turn is set for the next round", s.NextTurn().Sub(s.clock) <= 3*time.Second, true)

	s.pass(18 * time.Second)
	want(t, "exits", exits(borrower.poll()), "[-102]")
	want(t, "whether the node has killed it", n.containers[newest.ID].exit != nil, true)
	owner.register()
	all, current := s.Preempted(borrower.id)
	want(t, "preempted", all, Preempted{Resources: gib(2), Tasks: 1, used: all.used})
	want(t, "preempted in this attempt", current, all)
	want(t, "MB-seconds lost", borrower.report().GetAppResourceUsage().GetPreemptedMemorySeconds(), 2048*21+2)

	borrower.finish()
	s.restart()
	all, _ = s.Preempted(borrower.id)
	want(t, "MB-seconds lost, after a restart", all.Seconds(resource.Memory), 2048*21+2)
}

func TestAPreemptedMasterCostsNoAttempt(t *testing.T) {
	s := preemptingSim(t)
	s.addNode("n1", 1)
	borrower := s.run()
	for range 3 {
		owner := s.submit(inETL)
		s.pass(3 * time.Second)
		s.pass(18 * time.Second)
		owner.register()
		owner.kill()
		borrower.register()
	}
	borrower.wantState("RUNNING 4")
	all, _ := s.Preempted(borrower.id)
	want(t, "masters preempted", all.Masters, 3)
}

func TestFairWarnsInEveryReply(t *testing.T) {
	file := filepath.Join(t.TempDir(), "fair.xml")
	if err := os.WriteFile(file, []byte("<allocations><defaultFairSharePreemptionTimeout>0</defaultFairSharePreemptionTimeout></allocations>"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := newSimWith(t, map[string]string{conf.SchedulerClass.Name(): queueconf.Fair, conf.FairAllocationFile.Name(): file, conf.FairPreempts.Name(): "true"})
	s.addNode("n1", 4)
	borrower := s.run()
	borrower.tasks(3, 1)
	s.submit(inETL)
	s.pass(time.Second)
	for range 2 {
		want(t, "containers named", len(borrower.poll().Preempt.GetStrictContract().GetContainer()), 1)
	}
}

func TestARunningApplicationSaysWhyItsAsksWait(t *testing.T) {
	s := newSim(t)
	s.addNode("n1", 4)
	j := s.run()
	want(t, "diagnostics", j.report().GetDiagnostics(), "")
	j.call(asking(5, gib(1)))
	wantText(t, j.report().GetDiagnostics(), "Waiting for 2 containers of 1024 MB: ")
}

func TestAKilledApplicationGivesUpItsPlaceTogetherWithItsRoom(t *testing.T) {
	s := newSimWith(t, map[string]string{
		conf.CapacityPrefix + "root.queues": "default", conf.CapacityPrefix + "root.default.capacity": "100", conf.CapacityPrefix + "root.default.max-parallel-apps": "1",
	})
	s.addNode("n1", 4)
	first, second := s.run(), s.submit()
	_, err := s.Kill(alice, first.id, "")
	s.must(err)
	s.Schedule()
	want(t, "whether the next has a master before the end is stored", s.apps[second.id].current().master != nil, false)
	s.settle()
	second.register()
}
