package rm

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
)

// Java checks a token against its own encoding, so a mint's bytes must be those of the protobuf library.
func TestMintWritesWhatTheLibraryWould(t *testing.T) {
	types, err := resource.NewTypes(resource.Type{Name: "yarn.io/gpu"}, resource.Type{Name: "disk", Units: "Gi"})
	must(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	number := func() int64 { return int64(random.Uint64()) >> random.IntN(64) }
	text := func() string { return strings.Repeat("é", random.IntN(1<<random.IntN(15))) }
	m := mint{types: &types}
	for range 300 {
		attempt := ids.App{Cluster: number(), Number: int32(number())}.Attempt(int32(number()))
		signer := &cluster.Signer{
			Attempt: attempt, User: text(), RM: number(), Expiry: time.UnixMilli(number() >> 20),
			ContainerKey: tokens.NewKey(int32(number())), NodeKey: tokens.NewKey(int32(number())),
		}
		g := cluster.Grant{
			ID: ids.Container{Attempt: attempt, Number: number()}, Signer: signer, Label: text(),
			Node: &cluster.Address{ID: ids.Node{Host: text(), Port: int32(number())}, HTTP: text(), Service: text()},
			Size: resource.Vector{number(), number(), number(), number()}, Created: time.UnixMilli(number() >> 20),
			Priority: int32(number()), RequestID: number(), Version: int32(number()),
		}
		kind := pb.ContainerType_TASK
		if random.IntN(2) == 0 {
			g.Master, kind, signer.Logs = true, pb.ContainerType_APPLICATION_MASTER, &pb.LogAggregationContext{IncludePattern: new(text())}
		}
		container, node := g.Proto(&types), g.Node.ID.Proto()
		container.ContainerToken = signer.ContainerKey.Issue(tokens.KindContainer, g.Node.Service, &pb.ContainerTokenIdentifier{
			ContainerId: container.Id, Resource: container.Resource, Priority: container.Priority,
			Version: container.Version, AllocationRequestId: container.AllocationRequestId,
			NmHostAddr: new(g.Node.ID.String()), AppSubmitter: &signer.User, LogAggregationContext: signer.Logs,
			CreationTime: new(g.Created.UnixMilli()), ExpiryTimeStamp: new(signer.Expiry.UnixMilli()),
			MasterKeyId: &signer.ContainerKey.ID, RmIdentifier: &signer.RM,
			NodeLabelExpression: &g.Label, ContainerType: &kind, ExecutionType: pb.ExecutionType_GUARANTEED.Enum(),
		})
		token := signer.NodeKey.Issue(tokens.KindNM, g.Node.Service, &pb.NMTokenIdentifier{
			AppAttemptId: attempt.Proto(), NodeId: node, AppSubmitter: &signer.User, KeyId: &signer.NodeKey.ID,
		})
		reply := &pb.AllocateResponse{AllocatedContainers: []*pb.Container{container}, NmTokens: []*pb.NMToken{{NodeId: node, Token: token}}}
		expected, err := proto.Marshal(reply)
		must(t, err)
		if got := m.nodeToken(m.container(nil, 3, &g), 9, &g); !bytes.Equal(got, expected) {
			t.Fatalf("%.500v\nis %.500x,\nnot %.500x", reply, got, expected)
		}
	}
}
