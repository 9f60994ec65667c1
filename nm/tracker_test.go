package nm_test

import (
	"errors"
	"fmt"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

// resync plays a ResourceManager that has restarted, and returns the node's new registration.
func (rm *fakeRM) resync(t *testing.T) (req *pb.RegisterNodeManagerRequest) {
	rm.order(t, func(resp *pb.NodeHeartbeatResponse) {
		rm.identifier++
		resp.NodeAction = pb.NodeAction_RESYNC.Enum()
	})
	rm.locked(func() { req = rm.registrations[len(rm.registrations)-1] })
	return req
}

func TestResyncReportsWhatTheNodeHolds(t *testing.T) {
	t.Parallel()
	m := startCluster(t, nil).master(1)
	live, ended, released := m.startSleeper(), m.start(shell("exit 4")), m.start(shell("true"))
	m.wantEnd(t, ended, 4)
	m.wantEnd(t, released, 0)
	m.rm.order(t, func(resp *pb.NodeHeartbeatResponse) {
		resp.ContainersToBeRemovedFromNm = []*pb.ContainerId{released.Proto()}
	})
	_, stale := m.grant()

	req := m.rm.resync(t)
	statuses := req.GetContainerStatuses()
	if s := lists(statuses, live); s.GetContainerState() != pb.ContainerState_C_RUNNING || s.GetPriority().GetPriority() != 7 {
		t.Errorf("the live container is listed as %v", s)
	}
	if lists(statuses, ended).GetContainerExitStatus() != 4 || lists(statuses, released) != nil || len(req.GetRunningApplications()) != 1 {
		t.Errorf("registration: %v", req)
	}
	wantError(t, outcome(m.startWith(stale, shell("true"))), yarnerr.InvalidContainer, "previous RM")
	m.wantEnd(t, m.start(shell("true")), 0)
	m.rm.locked(func() {
		if n := len(m.rm.completions[ended]); n != 1 {
			t.Errorf("an end rode in %d heartbeats", n)
		}
	})
}

func TestResyncKillsContainersUnlessWorkIsPreserved(t *testing.T) {
	t.Parallel()
	m := startCluster(t, settings{"yarn.resourcemanager.work-preserving-recovery.enabled": "false"}).master(1)
	id := m.startSleeper()
	if s := lists(m.rm.resync(t).GetContainerStatuses(), id); s.GetContainerExitStatus() != -106 {
		t.Errorf("the container is listed as %v", s)
	}
}

func TestAnEndIsReportedWithoutWaitingForTheInterval(t *testing.T) {
	t.Parallel()
	m := startCluster(t, nil).master(1)
	m.rm.send(func(resp *pb.NodeHeartbeatResponse) { resp.NextHeartBeatInterval = new(int64(3600_000)) })
	m.rm.await(t, "the node has gone to sleep", func() bool { return len(m.rm.orders) == 0 })
	m.wantEnd(t, m.start(shell("true")), 0)
}

func TestAnUnansweredHeartbeatIsRepeatedUnchanged(t *testing.T) {
	t.Parallel()
	m := startCluster(t, nil).master(1)
	failed := 0
	m.rm.locked(func() {
		m.rm.orders = append(m.rm.orders, func(*pb.NodeHeartbeatResponse) error {
			failed = len(m.rm.heartbeats)
			return errors.New("busy")
		})
	})
	m.rm.await(t, "a heartbeat has failed", func() bool { return failed > 0 })
	m.wantEnd(t, m.start(shell("true")), 0)
	m.rm.locked(func() {
		if !proto.Equal(m.rm.heartbeats[failed-1], m.rm.heartbeats[failed]) {
			t.Error("the ResourceManager would take the second for a repeat, and not read what is new in it")
		}
	})
}

func TestNodeWaitsForTheResourceManager(t *testing.T) {
	t.Parallel()
	c := newCluster(t, nil)
	_ = c.rm.server.Close()
	if err := c.launch(); err != nil {
		t.Fatal(err)
	}
	c.rm.serve(t)
	c.awaitRegistration()

	m := c.master(1)
	_ = c.rm.server.Close()
	id := m.start(shell("exit 3"))
	eventually(t, "the container has ended", func() bool { return must(m.status(id)).GetState() == pb.ContainerState_C_COMPLETE })
	c.rm.serve(t)
	m.wantEnd(t, id, 3)
}

func TestNodeGivesUpAsConfigured(t *testing.T) {
	t.Parallel()
	c := startCluster(t, settings{"yarn.nodemanager.resourcemanager.connect.max-wait.ms": "1"})
	_ = c.rm.server.Close()
	if err := c.daemon.Wait(); !errors.Is(err, client.ErrUnreachable) {
		t.Errorf("got %v", err)
	}
}

func TestRefusedNodeSaysWhy(t *testing.T) {
	t.Parallel()
	c := newCluster(t, settings{"yarn.nodemanager.resource.memory-mb": "100"})
	c.rm.locked(func() { c.rm.refusal = "below the minimum of 1024" })
	if err := c.launch(); err != nil {
		t.Fatal(err)
	}
	wantText(t, fmt.Sprint(c.daemon.Wait()), "memory:100,", "below the minimum of 1024")
}

func TestDecommissionedNodeEndsItsContainers(t *testing.T) {
	t.Parallel()
	m := startCluster(t, nil).master(1)
	m.startSleeper()
	m.rm.send(func(resp *pb.NodeHeartbeatResponse) {
		resp.NodeAction, resp.DiagnosticsMessage = pb.NodeAction_SHUTDOWN.Enum(), new("Disallowed NodeManager")
	})
	wantText(t, fmt.Sprint(m.daemon.Wait()), "Disallowed NodeManager")
	if pids := m.processes(); len(pids) > 0 {
		t.Errorf("left running: %v", pids)
	}
}

func TestStopUnregistersAndLeavesNothing(t *testing.T) {
	t.Parallel()
	m := startCluster(t, nil).master(1)
	m.startSleeper()
	m.stop()
	if err := m.daemon.Wait(); err != nil {
		t.Error(err)
	}
	if pids, left := m.processes(), m.glob("local*/usercache/*/appcache/*"); len(pids)+len(left) > 0 {
		t.Errorf("left behind: %v %v", pids, left)
	}
	m.rm.locked(func() {
		if !m.rm.unregistered || len(m.rm.completions) > 0 {
			t.Errorf("unregistered: %t; jobs were blamed for %v", m.rm.unregistered, m.rm.completions)
		}
	})
}
