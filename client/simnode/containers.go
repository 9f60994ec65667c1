package simnode

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

// The exit codes that a NodeManager gives to the containers it kills.
const (
	exitKilledByMaster = -105
	exitKilledByRM     = -106
)

type container struct {
	id      ids.Container
	grant   *pb.ContainerTokenIdentifier
	size    resource.Vector
	ends    time.Time           // zero if it runs until it is stopped
	status  *pb.ContainerStatus // replaced at each change, since a call may be sending it
	revoked bool                // the ResourceManager has taken it off its books
	told    bool                // the ResourceManager has heard of its end
}

func (k *container) done() bool { return k.status.GetState() == pb.ContainerState_C_COMPLETE }

func (k *container) set(state pb.ContainerState, sub pb.ContainerSubState, exit int32, diagnostics string, size *pb.Resource) {
	k.status = &pb.ContainerStatus{
		ContainerId: k.grant.GetContainerId(), State: &state, ContainerSubState: &sub, ExitStatus: &exit,
		Diagnostics: &diagnostics, Capability: size, ExecutionType: k.grant.ExecutionType,
	}
}

func (k *container) resize(types resource.Types, size resource.Vector) {
	if k.status == nil || !k.done() {
		k.size = size
		k.set(pb.ContainerState_C_RUNNING, pb.ContainerSubState_CSS_RUNNING, int32(pb.ContainerExitStatus_INVALID), "", types.Proto(size))
	}
}

// finish reports whether the container was still running.
func (k *container) finish(exit int32, diagnostics string) bool {
	if k.done() {
		return false
	}
	k.set(pb.ContainerState_C_COMPLETE, pb.ContainerSubState_CSS_DONE, exit, diagnostics, k.status.GetCapability())
	return true
}

func (n *Node) find(id ids.Container) *container {
	for _, k := range n.containers {
		if k.id == id {
			return k
		}
	}
	return nil
}

// Start checks a container's token as a NodeManager does, and runs the container for that
// long, after which it exits with 0. With no length it runs until it is finished or killed.
func (n *Node) Start(token *pb.Token, length time.Duration) (ids.Container, error) {
	grant := new(pb.ContainerTokenIdentifier)
	if err := proto.Unmarshal(token.GetIdentifier(), grant); err != nil {
		return ids.Container{}, yarnerr.General.Errorf("this is no container token: %v", err)
	}
	k, now := &container{id: ids.ContainerFromProto(grant.GetContainerId()), grant: grant}, time.Now()
	k.resize(n.opts.Types, n.opts.Types.FromProto(grant.GetResource()))
	if length > 0 {
		k.ends = now.Add(length)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	var fault string
	switch {
	case !tokens.Find(grant.GetMasterKeyId(), n.containerKeys[:]...).Signed(token):
		fault = "its token's signature is wrong"
	case grant.GetNmHostAddr() != n.ID().String():
		fault = "it was granted on " + grant.GetNmHostAddr()
	case grant.GetExpiryTimeStamp() < now.UnixMilli():
		fault = "its token has expired"
	case n.find(k.id) != nil:
		fault = "it has been started before"
	default:
		n.containers, n.apps[k.id.App()] = append(n.containers, k), struct{}{}
		return k.id, nil
	}
	return k.id, yarnerr.General.Errorf("node %s refuses %s: %s", n.ID(), k.id, fault)
}

// Finish ends a container, for the next heartbeat to report. It returns false if the container wasn't running.
func (n *Node) Finish(id ids.Container, exit int32, diagnostics string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	k := n.find(id)
	return k != nil && k.finish(exit, diagnostics)
}

// Running lists the containers that run, oldest first.
func (n *Node) Running() []ids.Container {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.finishDue()
	var running []ids.Container
	for _, k := range n.containers {
		if !k.done() {
			running = append(running, k.id)
		}
	}
	return running
}

func (n *Node) finishDue() {
	now := time.Now()
	for _, k := range n.containers {
		if !k.ends.IsZero() && !k.ends.After(now) {
			k.finish(0, "")
		}
	}
}

// kill ends the containers and applications that a reply names.
func (n *Node) kill(resp *pb.NodeHeartbeatResponse) (killed []ids.Container) {
	revoke := func(k *container) {
		if k.revoked = true; k.finish(exitKilledByRM, "Container killed by the ResourceManager") {
			killed = append(killed, k.id)
		}
	}
	for _, id := range resp.GetContainersToCleanup() {
		if k := n.find(ids.ContainerFromProto(id)); k != nil {
			revoke(k)
		}
	}
	for _, id := range resp.GetApplicationsToCleanup() {
		app := ids.AppFromProto(id)
		delete(n.apps, app)
		for _, k := range n.containers {
			if k.id.App() == app {
				revoke(k)
			}
		}
	}
	return killed
}

// checkFill adds up the containers of an answered report, less those that the answer revoked.
// The ResourceManager had all of them on its books when the report arrived, the finished ones too.
func (n *Node) checkFill(sent *report) error {
	var used resource.Vector
	for _, k := range sent.containers {
		if !k.revoked {
			used = used.Plus(k.size)
		}
	}
	if capacity := n.opts.Capacity; used[resource.Memory] > capacity[resource.Memory] || !n.opts.MemoryOnly && !used.Within(capacity) {
		return fmt.Errorf("node %s is %w: it has %s and was given %s", n.ID(), ErrOverfilled, n.opts.Types.Format(capacity), n.opts.Types.Format(used))
	}
	return nil
}

// forget drops the ended containers that no later registration has to report.
func (n *Node) forget(sent *report, acknowledged []*pb.ContainerId) {
	for i, k := range sent.containers {
		k.told = sent.request.GetNodeStatus().GetContainersStatuses()[i].GetState() == pb.ContainerState_C_COMPLETE
	}
	for _, id := range acknowledged {
		if k := n.find(ids.ContainerFromProto(id)); k != nil {
			k.revoked = true
		}
	}
	n.containers = slices.DeleteFunc(n.containers, func(k *container) bool { return k.told && k.revoked })
}
