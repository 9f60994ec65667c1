package cluster

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

func TestOnlyKnownTypesGetGrantsInTheAskingCall(t *testing.T) {
	s := newSim(t)
	s.addNode("n1", 8)
	want(t, "MapReduce's grants", len(s.run().call(asking(2, gib(1))).Granted), 2)
	other := s.run(func(s *submission) { s.ApplicationType = nil })
	want(t, "grants in the asking call", len(other.call(asking(2, gib(1))).Granted), 0)
	want(t, "grants in the next", len(other.poll().Granted), 2)
}

func TestTheOrderOfAMastersCalls(t *testing.T) {
	s := newSim(t)
	s.addNode("n1", 8)
	j := s.submit()
	j.attempt = j.id.Attempt(1)
	_, err := j.try(new(pb.AllocateRequest))
	wantError(t, err, yarnerr.MasterNotRegistered)
	_, err = s.FinishMaster(j.attempt, nil)
	wantError(t, err, yarnerr.MasterNotRegistered)
	j.register()
	_, err = s.RegisterMaster(j.attempt, nil)
	wantError(t, err, yarnerr.InvalidMasterRequest, "Application Master is already registered : ")

	first := j.call(asking(1, gib(1)))
	j.responseID--
	want(t, "a repeated call's reply", j.call(asking(1, gib(1))), first)
	s.wantUsed(2)
	j.responseID = 5
	_, err = j.try(new(pb.AllocateRequest))
	wantError(t, err, yarnerr.InvalidMasterRequest, "expect responseId to be 1 but get 5")

	j.responseID, s.apps[j.id].current().responseID = math.MaxInt32, math.MaxInt32
	want(t, "the id after the largest", j.poll().ResponseID, 0)
}

func TestOneFaultFailsTheWholeCall(t *testing.T) {
	s := newSim(t)
	s.addNode("n1", 8)
	j, other := s.run(keeping), s.run()
	for kind, spoil := range map[yarnerr.Kind]func(*pb.AllocateRequest){
		yarnerr.InvalidResourceRequest:  func(r *pb.AllocateRequest) { r.Ask = append(r.Ask, asking(1, gib(-1)).Ask...) },
		yarnerr.InvalidContainerRelease: func(r *pb.AllocateRequest) { r.Release = releasing(other.master().ID).Release },
		yarnerr.InvalidBlacklistRequest: func(r *pb.AllocateRequest) {
			r.BlacklistRequest = &pb.ResourceBlacklistRequest{BlacklistAdditions: []string{"*"}}
		},
	} {
		req := asking(1, gib(1))
		spoil(req)
		_, err := j.try(req)
		wantError(t, err, kind)
		s.wantUsed(2)
	}
	wantText(t, j.report().GetDiagnostics(), "less than 0")
	j.call(&pb.AllocateRequest{Progress: new(float32(math.NaN()))})
	want(t, "progress", j.report().GetProgress(), 0)
}

func TestBlacklistAndHeadroom(t *testing.T) {
	s := newSim(t)
	s.addNode("n1", 8)
	j := s.run()
	req := asking(1, gib(1))
	req.BlacklistRequest = &pb.ResourceBlacklistRequest{BlacklistAdditions: []string{"n1"}}
	want(t, "grants on a barred node", len(j.call(req).Granted), 0)
	reply := j.call(&pb.AllocateRequest{BlacklistRequest: &pb.ResourceBlacklistRequest{BlacklistRemovals: []string{"n1"}}})
	want(t, "grants", len(reply.Granted), 1)
	want(t, "headroom", reply.Headroom[resource.Memory], 6<<10)
}

func TestANodeKeepsACompletionUntilTheMasterHasSeenIt(t *testing.T) {
	s := newSim(t)
	n := s.addNode("n1", 8)
	j := s.run()
	task := j.tasks(1, 1)[0]
	want(t, "forgotten at once", len(s.exit(task, 3, "").Forget), 0)
	want(t, "exits", exits(j.poll()), "[3]")
	want(t, "forgotten while the reply could be lost", len(n.beat().Forget), 0)
	want(t, "exits", exits(j.poll()), "[]")
	n.beat()
	want(t, "still on the node", n.containers[task.ID] != nil, false)
}

func TestReleasedAndUnusedGrants(t *testing.T) {
	s := newSim(t)
	n := s.addNode("n1", 8)
	j := s.run()
	j.call(releasing(j.tasks(1, 1)[0].ID))
	want(t, "kills", len(n.beat().Kill), 1)
	wantText(t, completed(j.poll())[0].GetDiagnostics(), "Container released by application")

	unused := j.call(asking(1, gib(1))).Granted[0]
	s.pass(10 * time.Minute)
	wantText(t, completed(j.poll())[0].GetDiagnostics(), "Container expired since it was unused")
	s.wantUsed(1)
	s.start(unused)
	want(t, "kills of a late start", len(n.beat().Kill), 1)
}

func TestNodeTokensAndRollingKeys(t *testing.T) {
	s := newSim(t, func(c *Config) { c.MasterKeyRoll, c.NodeKeyRoll, c.ContainerKeyRoll = time.Hour, time.Hour, time.Hour })
	n := s.addNode("n1", 16)
	j := s.run()
	grant := func(tokens int) *Allocation {
		t.Helper()
		reply := j.call(asking(2, gib(1)))
		want(t, "node tokens", newNodes(reply.Granted), tokens)
		return reply
	}
	wait := func(minutes int) {
		for range minutes / 5 {
			s.pass(5 * time.Minute)
			j.poll()
		}
	}
	old := grant(1).Granted[0].Signer
	grant(0)
	n.register()
	n.beat()
	grant(1)

	wait(60)
	want(t, "the node has the next keys", n.containerKey != old.ContainerKey && n.nodeKey != old.NodeKey, true)
	reply := grant(0)
	want(t, "the signing key", reply.Granted[0].Signer.ContainerKey, old.ContainerKey)
	for _, keyID := range []int32{j.keyID, reply.MasterKey.ID} {
		_, err := s.MasterKey(j.attempt, keyID)
		s.must(err)
	}

	wait(25)
	signer := grant(1).Granted[0].Signer
	want(t, "the next keys sign", signer.ContainerKey == n.containerKey && signer.NodeKey == n.nodeKey, true)
	_, err := s.MasterKey(j.attempt, j.keyID)
	wantError(t, err, yarnerr.InvalidToken, "Invalid AMRMToken")
}

func TestResizing(t *testing.T) {
	s := newSim(t)
	n := s.addNode("n1", 8)
	j := s.run()
	tasks := j.tasks(2, 3)
	resized := func(reply *Allocation, wanted string) Grant {
		t.Helper()
		want(t, "updates", len(reply.Resized), 1)
		r := reply.Resized[0]
		want(t, "update", fmt.Sprint(r.Kind, " ", r.Size[resource.Memory]>>10, " v", r.Version), wanted)
		return r.Grant
	}

	want(t, "increases without room", len(j.call(resizing(tasks[0], increase, gib(5))).Resized), 0)
	j.call(releasing(tasks[1].ID))
	s.wantUsed(6)
	s.pass(10 * time.Minute)
	task := resized(j.poll(), "DECREASE_RESOURCE 3 v2") // the node never heard of the increase
	want(t, "updates for the node", len(n.beat().Resize), 1)

	task = resized(j.call(resizing(task, increase, gib(4))), "INCREASE_RESOURCE 4 v3")
	n.extra = func(req *pb.NodeHeartbeatRequest) {
		req.NodeStatus.IncreasedContainers = []*pb.Container{task.Proto(types)}
	}
	want(t, "updates for the node", len(n.beat().Resize), 0)
	s.pass(10 * time.Minute)
	s.wantUsed(5)

	twice := resizing(task, decrease, gib(1))
	twice.UpdateRequests = append(twice.UpdateRequests, twice.UpdateRequests[0])
	for _, c := range []struct {
		reason string
		req    *pb.AllocateRequest
	}{
		{"INVALID_CONTAINER_ID", resizing(tasks[1], increase, gib(4))},
		{"INCORRECT_CONTAINER_VERSION_ERROR", resizing(tasks[0], increase, gib(4))},
		{"RESOURCE_OUTSIDE_ALLOWED_RANGE", resizing(task, increase, gib(9))},
		{"RESOURCE_OUTSIDE_ALLOWED_RANGE", resizing(task, decrease, gib(5))},
		{"UPDATE_OUTSTANDING_ERROR", twice},
	} {
		want(t, "reason", j.call(c.req).UpdateErrors[0].GetReason(), c.reason)
	}
	s.wantUsed(2)
}

func TestDelegationTokens(t *testing.T) {
	s := newSim(t)
	id, key, _ := s.IssueDelegation(alice, "oozie")
	s.settle()
	good := func(wanted bool) {
		t.Helper()
		found, err := s.DelegationKey(id)
		want(t, "good", err == nil && string(found.Secret) == string(key.Secret), wanted)
	}
	_, _, err := s.RenewDelegation("alice", id)
	wantError(t, err, yarnerr.AccessControl, "non-matching renewer")
	for range 3 {
		s.pass(23 * time.Hour)
		_, _, err = s.RenewDelegation("oozie", id)
		s.must(err)
		s.settle()
		s.restart()
		good(true)
	}
	s.pass(3 * time.Hour)
	good(false)

	id, key, _ = s.IssueDelegation(alice, "")
	want(t, "sequence number", id.GetSequenceNumber(), 2)
	_, err = s.CancelDelegation("bob", id)
	wantError(t, err, yarnerr.AccessControl)
	good(true)
	_, err = s.CancelDelegation("alice", id)
	s.must(err)
	good(false)
	s.pass(5 * 24 * time.Hour)
	state, err := s.store.Load(t.Context())
	s.must(err)
	want(t, "stored keys and tokens", len(state.DelegationKeys)+len(state.DelegationTokens), 0)
}
