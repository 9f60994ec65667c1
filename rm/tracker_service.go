package rm

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/hadooprpc/pbwire"
	"github.com/bobbin-yarn/bobbin/internal/topology"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
)

const (
	lookupTimeout = 10 * time.Second
	// mostLookups keeps a whole cluster that registers at once from starting a rack script or a DNS query for each node.
	mostLookups = 64
)

// trackerService answers NodeManagers.
type trackerService struct {
	*services
	racks   *topology.Resolver
	lookups chan struct{} // one entry for each node that is being located
}

func (s *services) newTracker() *trackerService {
	return &trackerService{s, topology.New(s.cfg, s.log), make(chan struct{}, mostLookups)}
}

func (s *trackerService) handle(server *hadooprpc.Server) {
	protocols.RegisterNodeManager.Handle(server, s.register)
	protocols.NodeHeartbeat.HandleInline(server, s.heartbeat)
	protocols.UnRegisterNodeManager.Handle(server, s.unregister)
}

func (s *trackerService) register(ctx context.Context, req *pb.RegisterNodeManagerRequest) (*pb.RegisterNodeManagerResponse, error) {
	id := ids.NodeFromProto(req.GetNodeId())
	if id.Host == "" || id.Port < 0 {
		return nil, yarnerr.General.Errorf("A NodeManager cannot register as %q", id)
	}
	leave, err := enter(ctx, s.lookups)
	if err != nil {
		return nil, err
	}
	defer leave()
	address := s.locate(ctx, id, req.GetHttpPort())
	if err := ctx.Err(); err != nil { // the lookups were cut short, and the node will try again
		return nil, err
	}
	resp := &pb.RegisterNodeManagerResponse{RmVersion: new(protocols.HadoopVersion)}
	orders := cluster.Orders{Action: pb.NodeAction_SHUTDOWN, Message: s.objection(ctx, address, req.GetNmVersion())}
	if orders.Message == "" {
		s.core.update(func(c *cluster.Cluster) { orders, resp.RmIdentifier = c.RegisterNode(address, req), new(c.ID()) })
	}
	resp.NodeAction = &orders.Action
	if orders.Action != pb.NodeAction_NORMAL {
		s.log.Warn("node refused", "node", id, "why", orders.Message)
		resp.DiagnosticsMessage = &orders.Message
		return resp, nil
	}
	resp.ContainerTokenMasterKey, resp.NmTokenMasterKey = orders.ContainerKey.Proto(), orders.NodeKey.Proto()
	if orders.Capacity != nil {
		resp.Resource = s.types.Proto(*orders.Capacity)
	}
	resp.AreNodeAttributesAcceptedByRm, resp.DiagnosticsMessage = s.takeAttributes(id, req.GetNodeAttributes())
	resp.AreNodeLabelsAcceptedByRm = s.labels.take(id, req.GetNodeLabels(), &resp.DiagnosticsMessage)
	return resp, nil
}

// locate looks up a node's IP address and rack.
func (s *trackerService) locate(ctx context.Context, id ids.Node, httpPort int32) *cluster.Address {
	address := &cluster.Address{
		ID: id, HTTP: ids.Node{Host: id.Host, Port: httpPort}.String(), Service: id.String(), Rack: s.racks.Rack(ctx, id.Host),
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", id.Host)
	if err != nil {
		s.log.Warn("cannot resolve a node's host", "node", id, "error", err)
		return address
	}
	// Java prefers IPv4.
	address.IP = ips[max(0, slices.IndexFunc(ips, func(ip netip.Addr) bool { return ip.Unmap().Is4() }))].Unmap().String()
	if conf.TokenServiceUsesIP.Get(s.cfg) {
		address.Service = ids.Node{Host: address.IP, Port: id.Port}.String()
	}
	return address
}

// objection says why a node is too old or wrongly named, or is "".
func (s *trackerService) objection(ctx context.Context, address *cluster.Address, version string) string {
	least := conf.RMMinNodeVersion.Get(s.cfg)
	if least == "EqualToRM" {
		least = protocols.HadoopVersion
	}
	if least != "NONE" && slices.Compare(versionNumbers(version), versionNumbers(least)) < 0 {
		return fmt.Sprintf("Disallowed NodeManager Version %s, is less than the minimum version %s sending SHUTDOWN signal to NodeManager.", version, least)
	}
	if address.IP == "" && conf.RMCheckNodeNames.Get(s.cfg) {
		return fmt.Sprintf("hostname cannot be resolved (ip=%s, hostname=%s)", hadooprpc.CallerFrom(ctx).Addr.Addr(), address.ID.Host)
	}
	return ""
}

// versionNumbers returns the numbers that a version such as 3.3.6-amzn-1 begins with, less any zeros at their end.
func versionNumbers(version string) []int {
	release, _, _ := strings.Cut(version, "-")
	var numbers []int
	for part := range strings.SplitSeq(release, ".") {
		n, err := strconv.Atoi(part)
		if err != nil {
			break
		}
		numbers = append(numbers, n)
	}
	for len(numbers) > 0 && numbers[len(numbers)-1] == 0 {
		numbers = numbers[:len(numbers)-1]
	}
	return numbers
}

var beats = sync.Pool{New: func() any { return new(cluster.Beat) }}

func (s *trackerService) heartbeat(_ context.Context, request, b []byte) ([]byte, error) {
	beat := beats.Get().(*cluster.Beat)
	defer beats.Put(beat)
	if err := beat.Read(request); err != nil {
		return nil, protocols.NodeHeartbeat.Undecodable(err)
	}
	var orders cluster.Orders
	s.core.updateFirst(func(c *cluster.Cluster) { orders = c.Heartbeat(beat) })
	b = pbwire.Int(pbwire.Int(b, 1, orders.ResponseID), 4, orders.Action)
	b = pbwire.Int(b, 7, orders.Interval.Milliseconds())
	for _, id := range orders.Kill {
		b = id.Append(b, 5)
	}
	for _, id := range orders.EndApps {
		b = id.Append(b, 6)
	}
	for _, id := range orders.Forget {
		b = id.Append(b, 9)
	}
	if orders.Action == pb.NodeAction_NORMAL {
		b = s.core.tokenNews(b, beat)
	}
	if beat.Rare == nil && orders.Routine() {
		return b, nil
	}
	return hadooprpc.Encode(b, s.rareOrders(beat.Node, beat.Rare, &orders))
}

// rareOrders returns the part of a heartbeat's reply that is usually empty.
func (s *trackerService) rareOrders(node ids.Node, req *pb.NodeHeartbeatRequest, orders *cluster.Orders) *pb.NodeHeartbeatResponse {
	resp := &pb.NodeHeartbeatResponse{
		ContainerTokenMasterKey: orders.ContainerKey.Proto(), NmTokenMasterKey: orders.NodeKey.Proto(), ContainersToSignal: orders.Signals,
	}
	if orders.Action != pb.NodeAction_NORMAL {
		resp.DiagnosticsMessage = new(orders.Message)
		return resp
	}
	for _, resized := range orders.Resize {
		container := s.container(resized.Grant)
		resp.ContainersToUpdate = append(resp.ContainersToUpdate, container)
		if resized.Kind == pb.ContainerUpdateType_DECREASE_RESOURCE { // where nodes before 2.9 look
			resp.ContainersToDecrease = append(resp.ContainersToDecrease, container)
		}
	}
	if orders.Capacity != nil {
		resp.Resource = s.types.Proto(*orders.Capacity)
	}
	resp.AreNodeAttributesAcceptedByRm, resp.DiagnosticsMessage = s.takeAttributes(node, req.GetNodeAttributes())
	resp.AreNodeLabelsAcceptedByRm = s.labels.take(node, req.GetNodeLabels(), &resp.DiagnosticsMessage)
	return resp
}

// takeAttributes returns a reply's verdict on the attributes that a node reports, if it reports any.
func (s *trackerService) takeAttributes(node ids.Node, reported *pb.NodeAttributes) (accepted *bool, why *string) {
	if reported == nil {
		return nil, nil
	}
	if err := s.attributes.report(node.Host, reported.GetNodeAttributes()); err != nil {
		return new(false), new(err.Error())
	}
	return new(true), nil
}

func (s *trackerService) unregister(_ context.Context, req *pb.UnRegisterNodeManagerRequest) (*pb.UnRegisterNodeManagerResponse, error) {
	s.core.update(func(c *cluster.Cluster) { c.UnregisterNode(ids.NodeFromProto(req.GetNodeId())) })
	return nil, nil
}
