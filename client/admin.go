package client

import (
	"context"
	"log/slog"
	"time"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// Admin is a connection to the ResourceManager's admin port. It is safe for
// concurrent use.
type Admin struct{ *Link }

// NewAdmin returns an admin client that logs in as opts says. log may be nil.
func NewAdmin(e Endpoint, opts hadooprpc.ClientOptions, log *slog.Logger) *Admin {
	return &Admin{NewLink(e, opts, log)}
}

// RefreshNodes rereads the include and exclude files, and takes excluded nodes
// out in the given way. timeout, in whole seconds, bounds a graceful
// decommission; it may be [Forever].
func (a *Admin) RefreshNodes(ctx context.Context, how pb.DecommissionType, timeout time.Duration) error {
	req := &pb.RefreshNodesRequest{DecommissionType: &how}
	if how == pb.DecommissionType_DECOMMISSION_GRACEFUL {
		req.DecommissionTimeout = new(int32(timeout / time.Second))
		if timeout < 0 {
			req.DecommissionTimeout = new(int32(-1))
		}
	}
	_, err := protocols.RefreshNodes.Call(ctx, a, req)
	return err
}

// Decommissioning lists the nodes that are still draining.
func (a *Admin) Decommissioning(ctx context.Context) ([]ids.Node, error) {
	resp, err := protocols.CheckForDecommissioningNodes.Call(ctx, a, &pb.CheckForDecommissioningNodesRequest{})
	var nodes []ids.Node
	for _, n := range resp.GetDecommissioningNodes() {
		nodes = append(nodes, ids.NodeFromProto(n))
	}
	return nodes, err
}

// ResizeNode changes what a node offers.
func (a *Admin) ResizeNode(ctx context.Context, node ids.Node, to *pb.ResourceOption) error {
	_, err := protocols.UpdateNodeResource.Call(ctx, a, &pb.UpdateNodeResourceRequest{
		NodeResourceMap: []*pb.NodeResourceMap{{NodeId: node.Proto(), ResourceOption: to}},
	})
	return err
}

// Groups returns a user's groups as the ResourceManager sees them.
func (a *Admin) Groups(ctx context.Context, user string) ([]string, error) {
	resp, err := protocols.GetGroupsForUser.Call(ctx, a, &pb.GetGroupsForUserRequest{User: &user})
	return resp.GetGroups(), err
}
