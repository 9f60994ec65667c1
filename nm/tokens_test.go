package nm_test

import (
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

type grant = pb.ContainerTokenIdentifier

func TestBadGrantsAreRefused(t *testing.T) {
	t.Parallel()
	c := startCluster(t, nil)
	m, other := c.master(1), c.master(2)
	edited := func(edit func(*grant)) *pb.Token {
		_, token := m.grant(edit)
		return token
	}
	forged := edited(func(*grant) {})
	forged.Password[0]++
	_, foreign := other.grant()

	for name, c := range map[string]struct {
		token     *pb.Token
		wholeCall bool
		kind      yarnerr.Kind
		phrase    string
	}{
		"none":              {nil, true, yarnerr.General, "Invalid ContainerToken"},
		"forged":            {forged, true, yarnerr.InvalidToken, "Invalid container token"},
		"unknown key":       {edited(func(g *grant) { g.MasterKeyId = new(g.GetMasterKeyId() + 1) }), true, yarnerr.InvalidToken, "illegally generated"},
		"other node":        {edited(func(g *grant) { g.NmHostAddr = new("elsewhere:1") }), true, yarnerr.InvalidToken, "not valid for current Node manager"},
		"other application": {foreign, false, yarnerr.General, "was used for starting container with container token issued for"},
		"expired":           {edited(func(g *grant) { g.ExpiryTimeStamp = new(time.Now().UnixMilli() - 1) }), false, yarnerr.General, "This token is expired"},
		"earlier RM":        {edited(func(g *grant) { g.RmIdentifier = new(int64(0)) }), false, yarnerr.InvalidContainer, "allocated by a previous RM"},
		"user as a path":    {edited(func(g *grant) { g.AppSubmitter = new("../..") }), false, yarnerr.General, "cannot name a folder"},
	} {
		t.Run(name, func(t *testing.T) {
			resp, err := m.startWith(c.token, shell("true"))
			if (err != nil) != c.wholeCall {
				t.Errorf("the call's error is %v", err)
			}
			wantError(t, outcome(resp, err), c.kind, c.phrase)
		})
	}
	if made := c.glob("local*/usercache/*", "logs/*"); len(made) > 0 {
		t.Errorf("refused containers made %v", made)
	}
}

func TestOpportunisticContainerIsKilledUnstarted(t *testing.T) {
	t.Parallel()
	c := startCluster(t, nil)
	m := c.master(1)
	id, token := m.grant(func(g *grant) { g.ExecutionType = pb.ExecutionType_OPPORTUNISTIC.Enum() })
	if err := outcome(m.startWith(token, shell("true"))); err != nil {
		t.Fatal(err)
	}
	m.wantEnd(t, id, -108, "Opportunistic container queue is full.")
}

func TestBadLaunchContextsAreRefused(t *testing.T) {
	t.Parallel()
	m := startCluster(t, settings{
		"yarn.nodemanager.aux-services": "custom", "yarn.nodemanager.aux-services.custom.class": "com.example.Service",
	}).master(1)
	escaping := m.file("x", "")
	escaping.Key = new("../x")
	_, token := m.grant()
	wantError(t, outcome(m.startWith(token, shell("true", escaping))), yarnerr.General, `"../x"`)
	wantError(t, outcome(m.startWith(token, &pb.ContainerLaunchContext{Tokens: []byte("junk")})), yarnerr.General, "tokens in the launch context")
	wantError(t, outcome(m.startWith(token, &pb.ContainerLaunchContext{ServiceData: []*pb.StringBytesMap{{Key: new("custom")}}})),
		yarnerr.InvalidAuxService, "The auxService:custom does not exist")
}

func TestAGrantStartsOnlyOnce(t *testing.T) {
	t.Parallel()
	m := startCluster(t, settings{"yarn.nodemanager.duration-to-track-stopped-containers": "0"}).master(1)
	id, token := m.grant()
	must(m.startWith(token, shell("true")))
	wantError(t, outcome(m.startWith(token, shell("true"))), yarnerr.General, "Attempt to relaunch the same container")
	m.wantEnd(t, id, 0)
	m.rm.order(t, func(resp *pb.NodeHeartbeatResponse) { resp.ContainersToBeRemovedFromNm = []*pb.ContainerId{id.Proto()} })

	wantError(t, outcome(m.startWith(token, shell("true"))), yarnerr.General, "Attempt to relaunch the same container")
	_, err := m.status(id)
	wantError(t, err, yarnerr.General, "was recently stopped")
	if err := m.stopContainer(id); err != nil {
		t.Errorf("stopping a container that has just ended: %v", err)
	}
	unknown, _ := m.grant()
	wantError(t, m.stopContainer(unknown), yarnerr.General, "is not handled by this NodeManager")
}

func TestMastersTouchOnlyTheirOwnContainers(t *testing.T) {
	t.Parallel()
	c := startCluster(t, nil)
	m, other := c.master(1), c.master(2)
	id := m.startSleeper()
	wantError(t, other.stopContainer(id), yarnerr.General, "attempted to stop non-application container")
	_, err := other.status(id)
	wantError(t, err, yarnerr.General, "attempted to get status for non-application container")
	_, err = protocols.RestartContainer.Call(m.ctx, other, id.Proto())
	wantError(t, err, yarnerr.General, "not authorized to perform [RE_INIT]")
	_, err = protocols.SignalToContainerOnNode.Call(m.ctx, other,
		&pb.SignalContainerRequest{ContainerId: id.Proto(), Command: pb.SignalContainerCommand_FORCEFUL_SHUTDOWN.Enum()})
	wantError(t, err, yarnerr.General, "attempted to signal non-application container")

	_, err = c.login(m.attempt, nil).status(id)
	wantError(t, err, yarnerr.AccessControl, "SIMPLE")
	if _, err = c.login(m.attempt, &pb.Token{Identifier: m.token.GetIdentifier(), Password: []byte("guess")}).status(id); err == nil {
		t.Error("a wrong password was accepted")
	}
	elsewhere := c.rm.nmKey.Issue(tokens.KindNM, "", &pb.NMTokenIdentifier{
		AppAttemptId: m.attempt.Proto(), NodeId: &pb.NodeId{Host: new("elsewhere")}, KeyId: &c.rm.nmKey.ID,
	})
	_, err = c.login(m.attempt, elsewhere).status(id)
	wantError(t, err, yarnerr.InvalidToken, "not valid for current node manager")
	m.awaitRunning(id, "up\n")
}

func TestKeysRoll(t *testing.T) {
	t.Parallel()
	c := startCluster(t, nil)
	roll := func() {
		c.rm.order(t, func(resp *pb.NodeHeartbeatResponse) {
			c.rm.containerKey, c.rm.nmKey = tokens.NewKey(c.rm.containerKey.ID+1), tokens.NewKey(c.rm.nmKey.ID+1)
			resp.ContainerTokenMasterKey, resp.NmTokenMasterKey = c.rm.containerKey.Proto(), c.rm.nmKey.Proto()
		})
	}
	busy, idle := c.master(1), c.master(2)
	id, first := busy.grant()
	_, second := busy.grant()

	roll()
	if err := outcome(busy.startWith(first, shell("sleep 600"))); err != nil {
		t.Fatalf("the previous keys must hold: %v", err)
	}
	roll()
	wantError(t, outcome(busy.startWith(second, shell("true"))), yarnerr.InvalidToken, "illegally generated")
	_, err := idle.status(id)
	wantError(t, err, yarnerr.InvalidToken, "generated illegally")
	if _, err := c.login(busy.attempt, busy.token).status(id); err != nil {
		t.Errorf("an attempt that started a container keeps its key: %v", err)
	}
	c.rm.await(t, "the node names its newest keys", func() bool {
		last := c.rm.heartbeats[len(c.rm.heartbeats)-1]
		return last.GetLastKnownNmTokenMasterKey().GetKeyId() == c.rm.nmKey.ID &&
			last.GetLastKnownContainerTokenMasterKey().GetKeyId() == c.rm.containerKey.ID
	})

	busy.finishApp()
	eventually(t, "the key has gone with its application", func() bool {
		_, err := c.login(busy.attempt, busy.token).status(id)
		return yarnerr.InvalidToken.Matches(err)
	})
}

func TestProtectedLogins(t *testing.T) {
	t.Parallel()
	for _, level := range []string{"integrity", "privacy"} {
		m := startCluster(t, settings{"hadoop.rpc.protection": level}).master(1)
		id := m.start(shell("true"))
		m.wantEnd(t, id, 0)

		m.cfg = must(m.cfg.With(settings{"hadoop.rpc.protection": "authentication"}))
		if _, err := m.login(m.attempt, m.token).status(id); err == nil {
			t.Errorf("a node at %s took an unprotected login", level)
		}
	}
}
