package nm_test

import (
	"os"
	"testing"

	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

func (m *master) upgrade(id ids.Container, context *pb.ContainerLaunchContext, autoCommit bool) {
	must(protocols.ReInitializeContainer.Call(m.ctx, m,
		&pb.ReInitializeContainerRequest{ContainerId: id.Proto(), ContainerLaunchContext: context, AutoCommit: &autoCommit}))
}

func TestUpgradeRestartRollbackAndCommit(t *testing.T) {
	t.Parallel()
	m := startCluster(t, nil).master(1)
	const script = "cat name version; sleep 600"
	id := m.start(shell(script, m.file("name", "v"), m.file("version", "1 ")))
	m.awaitRunning(id, "v1 ")
	_, err := protocols.RollbackLastReInitialization.Call(m.ctx, m, id.Proto())
	wantError(t, err, yarnerr.General, "Nothing to rollback to")

	m.upgrade(id, shell(script, m.file("version", "2 ")), false)
	m.awaitRunning(id, "v1 v2 ")
	must(protocols.RestartContainer.Call(m.ctx, m, id.Proto()))
	m.awaitRunning(id, "v1 v2 v2 ")
	must(protocols.RollbackLastReInitialization.Call(m.ctx, m, id.Proto()))
	m.awaitRunning(id, "v1 v2 v2 v1 ")

	m.upgrade(id, shell(script, m.file("version", "3 ")), false)
	m.awaitRunning(id, "v1 v2 v2 v1 v3 ")
	must(protocols.CommitLastReInitialization.Call(m.ctx, m, id.Proto()))
	_, err = protocols.CommitLastReInitialization.Call(m.ctx, m, id.Proto())
	wantError(t, err, yarnerr.General, "Nothing to Commit")

	m.upgrade(id, shell("exit 9"), true)
	m.wantEnd(t, id, 9, "will be Re-initialized", "will be Restarted", "will be Rolled-back")
	_, err = protocols.RestartContainer.Call(m.ctx, m, id.Proto())
	wantError(t, err, yarnerr.General, "Cannot perform RE_INIT")
	m.awaitNoContainers()
}

func TestFailedUpgradesLeaveTheOldVersionRunning(t *testing.T) {
	t.Parallel()
	m := startCluster(t, nil).master(1)
	id := m.startSleeper()
	m.upgrade(id, shell("echo new; exit 1"), false)
	m.awaitRunning(id, "up\nnew\nup\n")

	missing := m.file("missing", "")
	_ = os.Remove(missing.GetValue().GetResource().GetFile())
	m.upgrade(id, shell("echo never", missing), true)
	eventually(t, "the container takes requests again", func() bool {
		_, err := protocols.Localize.Call(m.ctx, m, &pb.ResourceLocalizationRequest{ContainerId: id.Proto()})
		return err == nil
	})
	wantText(t, must(m.status(id)).GetDiagnostics(), "Auto Rolled-Back", "aborting re-initialization")
	m.awaitRunning(id, "up\nnew\nup\n")
}

func TestRetryPolicy(t *testing.T) {
	t.Parallel()
	m := startCluster(t, nil).master(1)
	all, some := pb.ContainerRetryPolicy_RETRY_ON_ALL_ERRORS.Enum(), pb.ContainerRetryPolicy_RETRY_ON_SPECIFIC_ERROR_CODES.Enum()
	for name, c := range map[string]struct {
		policy *pb.ContainerRetryContext
		last   string
		exit   int32
		runs   string
	}{
		"none":       {nil, "exit 0", 5, "x"},
		"used up":    {&pb.ContainerRetryContext{RetryPolicy: all, MaxRetries: new(int32(1))}, "exit 0", 5, "xx"},
		"succeeds":   {&pb.ContainerRetryContext{RetryPolicy: all, MaxRetries: new(int32(-1))}, "exit 0", 0, "xxx"},
		"other code": {&pb.ContainerRetryContext{RetryPolicy: some, MaxRetries: new(int32(9)), ErrorCodes: []int32{5}}, "exit 6", 6, "xxx"},
		"killed":     {&pb.ContainerRetryContext{RetryPolicy: all, MaxRetries: new(int32(9))}, "kill $$", 143, "xxx"},
		"old failures don't count": {&pb.ContainerRetryContext{
			RetryPolicy: all, MaxRetries: new(int32(1)), RetryInterval: new(int32(20)), FailuresValidityInterval: new(int64(5)),
		}, "exit 0", 0, "xxx"},
	} {
		t.Run(name, func(t *testing.T) {
			context := shell("printf x | tee -a runs; [ $(<runs) = xxx ] || exit 5; " + c.last)
			context.ContainerRetryContext = c.policy
			id := m.start(context)
			m.wantEnd(t, id, c.exit)
			if runs := m.log(id, "stdout"); runs != c.runs {
				t.Errorf("runs: %s, want %s", runs, c.runs)
			}
		})
	}
}

func TestResourcesReachARunningContainer(t *testing.T) {
	t.Parallel()
	m := startCluster(t, nil).master(1)
	id := m.start(shell("echo up; until [ -e late ]; do sleep 0.01; done; cat late; sleep 600"))
	m.awaitRunning(id, "up\n")
	missing := m.file("missing", "")
	_ = os.Remove(missing.GetValue().GetResource().GetFile())
	must(protocols.Localize.Call(m.ctx, m,
		&pb.ResourceLocalizationRequest{ContainerId: id.Proto(), LocalResources: []*pb.StringLocalResourceMap{m.file("late", "here"), missing}}))
	eventually(t, "one resource is complete and the other has failed", func() bool {
		resp := must(protocols.GetLocalizationStatuses.Call(m.ctx, m, &pb.GetLocalizationStatusesRequest{ContainerId: []*pb.ContainerId{id.Proto()}}))
		s := resp.GetCntnLocalizationStatuses()[0].GetLocalizationStatuses()
		return s[0].GetLocalizationState() == pb.LocalizationState_L_COMPLETED && s[1].GetLocalizationState() == pb.LocalizationState_L_FAILED
	})
	m.awaitRunning(id, "up\nhere")
}

func TestResizing(t *testing.T) {
	t.Parallel()
	m := startCluster(t, nil).master(1)
	id := m.startSleeper()
	resized := func(version int32, memory int64) *pb.Token {
		_, token := m.grant(func(g *grant) { g.ContainerId, g.Version, g.Resource.Memory = id.Proto(), &version, &memory })
		return token
	}
	update := func(token *pb.Token) error {
		return outcome(protocols.UpdateContainer.Call(m.ctx, m, &pb.ContainerUpdateRequest{UpdateContainerToken: []*pb.Token{token}}))
	}
	if err := update(resized(1, 2048)); err != nil {
		t.Fatal(err)
	}
	m.rm.await(t, "a heartbeat confirms the increase", func() bool {
		for _, beat := range m.rm.heartbeats {
			for _, c := range beat.GetNodeStatus().GetIncreasedContainers() {
				return c.GetResource().GetMemory() == 2048
			}
		}
		return false
	})
	wantError(t, update(resized(1, 4096)), yarnerr.General, "has update version [1] >= requested version [1]")
	forged := resized(2, 4096)
	forged.Password[0]++
	wantError(t, outcome(protocols.IncreaseContainersResource.Call(m.ctx, m, &pb.IncreaseContainersResourceRequest{IncreaseContainers: []*pb.Token{forged}})),
		yarnerr.InvalidToken, "Invalid container token")

	smaller := resized(2, 512)
	m.rm.order(t, func(resp *pb.NodeHeartbeatResponse) {
		resp.ContainersToUpdate = []*pb.Container{{Id: id.Proto(), ContainerToken: smaller}}
	})
	if got := must(m.status(id)).GetCapability().GetMemory(); got != 512 {
		t.Errorf("the container has %d MB, want 512", got)
	}
}
