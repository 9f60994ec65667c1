package cluster

import (
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

func TestWorkSurvivesARestart(t *testing.T) {
	s := newSim(t)
	n1, n2 := s.addNode("n1", 8), s.addNode("n2", 8)
	done := s.run()
	done.finish()
	s.exit(done.master(), 0, "")
	j := s.run()
	tasks := j.tasks(3, 2)
	s.restart()

	done.wantState("FINISHED 1")
	want(t, "result", done.report().GetFinalApplicationStatus(), pb.FinalApplicationStatus_APP_SUCCEEDED)
	_, err := s.MasterKey(j.attempt, j.keyID)
	s.must(err)
	_, err = j.try(new(pb.AllocateRequest))
	wantError(t, err, yarnerr.MasterNotRegistered)
	j.register()
	j.call(releasing(tasks[0].ID)) // before any node has reported it

	s.nodeOf(tasks[1]).containers[tasks[1].ID].exit = new(int32(4))
	for _, n := range []*fakeNode{n1, n2} {
		want(t, "action", n.beat().Action, pb.NodeAction_RESYNC)
		n.beat()
	}
	s.wantUsed(3)
	reply := j.call(asking(1, gib(1)))
	want(t, "completions", len(completed(reply)), 2)
	want(t, "the new grant's epoch", reply.Granted[0].ID.Epoch(), 1)
	j.wantState("RUNNING 1")
}

func TestAMasterThatDiedDuringARestartIsRetried(t *testing.T) {
	s := newSim(t)
	n := s.addNode("n1", 8)
	j := s.run(keeping)
	other := s.addNode("n2", 64)
	task := j.tasks(1, 8)[0]
	master := j.master()
	s.restart()
	other.frozen = true
	s.exit(master, 1, "")
	s.pass(10 * time.Second)
	n.beat()
	want(t, "kept containers that are known so far", len(j.register().Kept), 0)
	j.wantState("RUNNING 2")
	other.beat()
	want(t, "inherited", j.poll().Inherited[0].ID, task.ID)
}

func TestWithoutAStoreOldContainersAreKilled(t *testing.T) {
	s := newSim(t)
	n := s.addNode("n1", 8)
	j := s.run()
	s.disk = new(disk)
	s.restart()
	n.beat()
	orders := n.beat()
	want(t, "ended", orders.EndApps[0], j.id)
	want(t, "killed", orders.Kill[0], j.id.Attempt(1).Container(0, 1))
	s.wantUsed(0)
}
