package client

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

// Nodes is one attempt's connections to the NodeManagers that hold its
// containers. It is safe for concurrent use.
type Nodes struct {
	retry Retry
	rpc   hadooprpc.ClientOptions
	log   *slog.Logger

	mu    sync.Mutex
	links map[ids.Node]*Link
}

// NewNodes returns a client that knows no node yet. log may be nil.
func NewNodes(retry Retry, rpc hadooprpc.ClientOptions, log *slog.Logger) *Nodes {
	return &Nodes{retry: retry, rpc: rpc, log: log, links: map[ids.Node]*Link{}}
}

// AddTokens takes in the NM tokens of an allocate or register reply. The
// ResourceManager sends each only once. A [Master] does this by itself.
func (n *Nodes) AddTokens(tokens []*pb.NMToken) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, t := range tokens {
		node, login := ids.NodeFromProto(t.GetNodeId()), withToken(n.rpc, t.GetToken())
		if link := n.links[node]; link != nil {
			link.SetOptions(login)
			continue
		}
		n.links[node] = NewLink(Endpoint{Addrs: []string{node.String()}, Retry: n.retry}, login, n.log)
	}
}

// Link returns the connection to a node, for the methods that have no helper here.
func (n *Nodes) Link(node ids.Node) (*Link, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if link := n.links[node]; link != nil {
		return link, nil
	}
	return nil, fmt.Errorf("no NM token for %s: no container was granted there", node)
}

// Close ends all connections.
func (n *Nodes) Close() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	var errs []error
	for _, link := range n.links {
		errs = append(errs, link.Close())
	}
	return errors.Join(errs...)
}

// Start launches a granted container, and returns the metadata of the node's
// auxiliary services. The container may yet fail to localize.
func (n *Nodes) Start(ctx context.Context, c *pb.Container, launch *pb.ContainerLaunchContext) ([]*pb.StringBytesMap, error) {
	resp, err := callNode(ctx, n, c, protocols.StartContainers.Call, &pb.StartContainersRequest{
		StartContainerRequest: []*pb.StartContainerRequest{{ContainerLaunchContext: launch, ContainerToken: c.GetContainerToken()}},
	})
	return resp.GetServicesMetaData(), err
}

// AlreadyStarted reports whether a node refused to start a container because it
// had done so before. A start that is sent again, after its reply was lost, ends so.
func AlreadyStarted(err error) bool {
	return err != nil && strings.Contains(err.Error(), "Attempt to relaunch the same container")
}

// Stop kills a container.
func (n *Nodes) Stop(ctx context.Context, c *pb.Container) error {
	_, err := callNode(ctx, n, c, protocols.StopContainers.Call, &pb.StopContainersRequest{ContainerId: []*pb.ContainerId{c.GetId()}})
	return err
}

// Status returns a container's state as its node sees it.
func (n *Nodes) Status(ctx context.Context, c *pb.Container) (*pb.ContainerStatus, error) {
	resp, err := callNode(ctx, n, c, protocols.GetContainerStatuses.Call, &pb.GetContainerStatusesRequest{ContainerId: []*pb.ContainerId{c.GetId()}})
	if err != nil {
		return nil, err
	}
	if len(resp.GetStatus()) == 0 {
		return nil, fmt.Errorf("%s sent no status", ids.NodeFromProto(c.GetNodeId()))
	}
	return resp.GetStatus()[0], nil
}

type batchReply interface {
	GetFailedRequests() []*pb.ContainerExceptionMap
}

// callNode makes a batch call about one container, and turns its failure into an error.
func callNode[Req any, Resp batchReply](ctx context.Context, n *Nodes, c *pb.Container,
	call func(context.Context, hadooprpc.Invoker, Req) (Resp, error), req Req,
) (resp Resp, err error) {
	link, err := n.Link(ids.NodeFromProto(c.GetNodeId()))
	if err != nil {
		return resp, err
	}
	if resp, err = call(ctx, link, req); err == nil && len(resp.GetFailedRequests()) > 0 {
		err = yarnerr.Deserialize(resp.GetFailedRequests()[0].GetException())
	}
	return resp, err
}
