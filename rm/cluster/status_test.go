package cluster

import (
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// sent returns a heartbeat as it arrives.
func sent(req *pb.NodeHeartbeatRequest) *Beat {
	beat := new(Beat)
	encoded, err := proto.Marshal(req)
	if err == nil {
		err = beat.Read(encoded)
	}
	if err != nil {
		panic(err)
	}
	return beat
}

// completed returns a reply's statuses as its master reads them.
func completed(reply *Allocation) []*pb.ContainerStatus {
	var resp pb.AllocateResponse
	if err := proto.Unmarshal(reply.Completed, &resp); err != nil {
		panic(err)
	}
	return resp.GetCompletedContainerStatuses()
}

func newNodes(grants []Grant) int {
	return len(slices.DeleteFunc(slices.Clone(grants), func(g Grant) bool { return !g.NewNode }))
}

// FuzzBeat checks that whatever the protobuf library can decode has the statuses that it finds.
func FuzzBeat(f *testing.F) {
	id := ids.App{Cluster: 1 << 41, Number: 300}.Attempt(2).Container(3, 70000)
	seed, _ := proto.Marshal(&pb.NodeHeartbeatRequest{TokenSequenceNo: new(int64(-1)), NodeStatus: &pb.NodeStatus{
		NodeId: ids.Node{Host: "n1", Port: 1}.Proto(), ResponseId: new(int32(7)),
		IncreasedContainers: []*pb.Container{{}, {}},
		NodeHealthStatus:    &pb.NodeHealthStatus{HealthReport: new(string(make([]byte, 200)))},
		ContainersStatuses: []*pb.ContainerStatus{
			{}, decoded[pb.ContainerStatus](newStatus(id, pb.ContainerState_C_COMPLETE, -100, "gone").encoded),
			{ContainerId: ids.Container{Number: -1}.Proto(), State: pb.ContainerState_C_RUNNING.Enum()},
		},
	}})
	f.Add(seed)
	f.Add(slices.Concat(seed, seed))
	f.Add(seed[:len(seed)/2])
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var beat Beat
		var req pb.NodeHeartbeatRequest
		if err := beat.Read(encoded); hadooprpc.Decode(encoded, &req) != nil {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		statuses := req.GetNodeStatus().GetContainersStatuses()
		if !slices.EqualFunc(beat.statuses, statuses, func(got status, want *pb.ContainerStatus) bool {
			return got.id == ids.ContainerFromProto(want.GetContainerId()) && got.done == (want.GetState() == pb.ContainerState_C_COMPLETE) &&
				got.exit == want.GetExitStatus() && proto.Equal(decoded[pb.ContainerStatus](got.encoded), want)
		}) {
			t.Errorf("the statuses are %v, not %v", beat.statuses, statuses)
		}
		if got, want := beat.Rare.GetNodeStatus().GetIncreasedContainers(), req.GetNodeStatus().GetIncreasedContainers(); len(got) != len(want) ||
			beat.TokenSequence != req.GetTokenSequenceNo() || beat.responseID != req.GetNodeStatus().GetResponseId() {
			t.Errorf("the rest is %+v, not %v", beat, &req)
		}
	})
}
