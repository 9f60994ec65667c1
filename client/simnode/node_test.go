package simnode_test

import (
	"context"
	"errors"
	"net"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/client/internal/minicluster"
	"github.com/bobbin-yarn/bobbin/client/simnode"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRunsAMasterUntilItsApplicationIsKilled(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cfg := minicluster.ResourceManager(t, map[string]string{"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": "20"})
	port, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	check(t, err)
	tracker := client.NewLink(client.RMEndpoint(cfg, conf.RMTrackerAddress), hadooprpc.ClientOptions{}, nil)
	defer tracker.Close()
	launched := make(chan *pb.Token, 1)
	node := simnode.New(tracker, simnode.Options{
		ID: ids.Node{Host: "127.0.0.1", Port: int32(port.Addr().(*net.TCPAddr).Port)}, Capacity: resource.Of(4096, 4),
		Launched: func(_ ids.Container, spec *pb.ContainerLaunchContext) { launched <- simnode.MasterToken(spec) },
	})
	go node.Serve(ctx, port) //nolint:errcheck // a failure shows as a master that never starts
	go node.Run(ctx)         //nolint:errcheck // likewise

	rm := client.New(client.RMEndpoint(cfg, conf.RMAddress), hadooprpc.ClientOptions{}, nil)
	defer rm.Close()
	app, _, err := rm.NewApplication(ctx)
	check(t, err)
	check(t, rm.Submit(ctx, &pb.ApplicationSubmissionContext{
		ApplicationId: app.Proto(), AmContainerSpec: &pb.ContainerLaunchContext{}, Resource: resource.Types{}.Proto(resource.Of(1024, 1)),
	}))
	master := client.NewMaster(client.MasterOptions{Scheduler: client.RMEndpoint(cfg, conf.RMSchedulerAddress), Token: <-launched})
	defer master.Close()
	_, err = master.Register(ctx)
	check(t, err)
	if got := node.Running(); len(got) != 1 || got[0].App() != app {
		t.Fatalf("the node runs %v", got)
	}
	check(t, rm.Kill(ctx, app, ""))
	for pace := client.NewPace(time.Second); len(node.Running()) > 0; {
		check(t, pace.Wait(ctx))
	}
}

// careless is a ResourceManager that signs whatever a test wants.
type careless struct {
	key  *tokens.Key
	kill []*pb.ContainerId
}

func (c *careless) Invoke(_ context.Context, _ hadooprpc.Protocol, _ string, _, resp proto.Message) error {
	switch resp := resp.(type) {
	case *pb.RegisterNodeManagerResponse:
		resp.ContainerTokenMasterKey = c.key.Proto()
	case *pb.NodeHeartbeatResponse:
		resp.ContainersToCleanup = c.kill
	}
	return nil
}

var (
	here    = ids.Node{Host: simnode.Host(0), Port: 1}
	attempt = ids.App{Cluster: 1, Number: 1}.Attempt(1)
)

func grant(key *tokens.Key, node ids.Node, number int64) *pb.Token {
	return key.Issue(tokens.KindContainer, "", &pb.ContainerTokenIdentifier{
		ContainerId: attempt.Container(0, number).Proto(), NmHostAddr: new(node.String()), MasterKeyId: &key.ID,
		Resource: resource.Types{}.Proto(resource.Of(1024, 1)), ExpiryTimeStamp: new(time.Now().Add(time.Hour).UnixMilli()),
	})
}

func TestOverfillIsCaughtUnlessAKillExplainsIt(t *testing.T) {
	for _, kill := range [][]*pb.ContainerId{nil, {attempt.Container(0, 1).Proto()}} {
		rm := &careless{key: tokens.NewKey(1), kill: kill}
		node := simnode.New(rm, simnode.Options{ID: here, Capacity: resource.Of(1024, 1)})
		check(t, node.Register(t.Context()))
		first, err := node.Start(grant(rm.key, here, 1), 0)
		check(t, err)
		node.Finish(first, 0, "") // which the ResourceManager cannot know yet
		second, err := node.Start(grant(rm.key, here, 2), 0)
		check(t, err)
		if _, err := node.Heartbeat(t.Context()); errors.Is(err, simnode.ErrOverfilled) != (kill == nil) {
			t.Errorf("with kills %v: %v", kill, err)
		}
		if got := node.Running(); !slices.Equal(got, []ids.Container{second}) {
			t.Errorf("the node runs %v", got)
		}
	}
}

func TestBadGrantsAreRefused(t *testing.T) {
	rm := &careless{key: tokens.NewKey(1)}
	node := simnode.New(rm, simnode.Options{ID: here, Capacity: resource.Of(8192, 8)})
	check(t, node.Register(t.Context()))
	_, err := node.Start(grant(rm.key, here, 1), 0)
	check(t, err)
	for name, token := range map[string]*pb.Token{
		"repeated":       grant(rm.key, here, 1),
		"another key's":  grant(tokens.NewKey(1), here, 2),
		"another node's": grant(rm.key, ids.Node{Host: simnode.Host(1), Port: 1}, 3),
	} {
		if _, err := node.Start(token, 0); err == nil {
			t.Errorf("%s grant was started", name)
		}
	}
}
