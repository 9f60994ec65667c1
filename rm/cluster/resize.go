package cluster

import (
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/scheduler"
)

// resize follows the changes of one container's size.
type resize struct {
	size      resource.Vector // as metered; the slot's changes first
	expiry    timer           // of an increase that isn't put to use
	confirmed resource.Vector // the size that its node is known to allow
	kind      pb.ContainerUpdateType
	inMail    bool
}

// Resized is a container with a new size and version.
type Resized struct {
	Grant
	Kind pb.ContainerUpdateType
}

const (
	increase = pb.ContainerUpdateType_INCREASE_RESOURCE
	decrease = pb.ContainerUpdateType_DECREASE_RESOURCE
)

// updateContainers takes a master's requests for new sizes, and returns those that it refuses.
func (c *Cluster) updateContainers(a *app, requests []*pb.UpdateContainerRequest) (refused []*pb.UpdateContainerError) {
	if len(requests) == 0 {
		return nil
	}
	updated := map[*container]bool{}
	for _, req := range requests {
		k := a.containers.find(ids.ContainerFromProto(req.GetContainerId()))
		reason, version := "INVALID_CONTAINER_ID", int32(-1)
		if k != nil && k.state != waiting {
			reason, version = c.updateContainer(k, req, updated[k]), k.version
		}
		if reason == "" {
			updated[k] = true
			continue
		}
		refused = append(refused, &pb.UpdateContainerError{Reason: &reason, UpdateRequest: req, CurrentContainerVersion: &version})
	}
	return refused
}

// updateContainer returns stock's name for what is wrong with a request, or "" once it is taken.
func (c *Cluster) updateContainer(k *container, req *pb.UpdateContainerRequest, again bool) string {
	const outOfRange = "RESOURCE_OUTSIDE_ALLOWED_RANGE"
	kind := req.GetUpdateType()
	switch {
	case req.GetContainerVersion() != k.version:
		return "INCORRECT_CONTAINER_VERSION_ERROR"
	case again:
		return "UPDATE_OUTSTANDING_ERROR"
	case kind != increase && kind != decrease:
		if req.GetExecutionType() == pb.ExecutionType_GUARANTEED { // as it already is
			return ""
		}
		return "OPPORTUNISTIC_CONTAINERS_NOT_SUPPORTED"
	}
	asks := []scheduler.Ask{{Place: scheduler.Anywhere, Size: c.cfg.Types.FromProto(req.GetCapability())}}
	if req.Capability == nil || c.normalize(asks, k.app.queue()) != nil {
		return outOfRange
	}
	size := asks[0].Size
	if kind == decrease && !size.Within(k.size()) {
		return outOfRange
	}
	if k.resize == nil {
		k.resize = &resize{size: k.size(), confirmed: k.size()}
	}
	if size = size.Max(k.size()); kind == increase && size != k.size() {
		c.sched.Increase(k.slot, size)
	} else if kind == increase {
		c.setSize(k, increase, size)
	} else {
		c.setSize(k, decrease, asks[0].Size)
	}
	return ""
}

// setSize makes a change that needs no room.
func (c *Cluster) setSize(k *container, kind pb.ContainerUpdateType, size resource.Vector) {
	c.sched.Resize(k.slot, size)
	k.resize.confirmed = k.resize.confirmed.Min(size)
	c.resized(k, kind)
}

func (c *Cluster) increased(k *container) { c.resized(k, increase) }

func (c *Cluster) resized(k *container, kind pb.ContainerUpdateType) {
	k.app.usage.add(c.now, k.slot.Size().Minus(k.size()))
	k.resize.size, k.resize.kind = k.slot.Size(), kind
	if !k.resize.inMail {
		k.resize.inMail = true
		k.app.mail.resized = append(k.app.mail.resized, k)
	}
}

// announceResize gives a resized container its next version. We tell the node
// of a decrease. An increase is the master's to pass on, and lapses if it doesn't.
func (c *Cluster) announceResize(k *container, post *delivery) Resized {
	k.version++
	k.resize.inMail = false
	update := Resized{post.describe(k), k.resize.kind}
	if update.Kind == decrease || c.cfg.AutoUpdate {
		k.resize.confirmed = k.size()
		k.node.orders.Resize = append(k.node.orders.Resize, update)
	}
	c.watchIncrease(k)
	return update
}

// watchIncrease times an increase that the node has not confirmed. Until the
// container runs, the grant itself may expire.
func (c *Cluster) watchIncrease(k *container) {
	switch {
	case k.resize == nil || k.state != running:
	case k.resize.confirmed == k.size():
		c.timers.stop(&k.resize.expiry)
	default:
		c.after(&k.resize.expiry, c.cfg.GrantExpiry, func() { c.setSize(k, decrease, k.resize.confirmed) })
	}
}

// confirmIncrease takes a node's word that a container has grown.
func (c *Cluster) confirmIncrease(n *node, reported *pb.Container) {
	s := n.containers.find(ids.ContainerFromProto(reported.GetId()))
	if s == nil || s.resize == nil {
		return
	}
	k := s.container
	size := c.cfg.Types.FromProto(reported.GetResource())
	k.resize.confirmed = k.resize.confirmed.Max(size).Min(k.size())
	if k.resize.confirmed == k.size() {
		c.watchIncrease(k)
	}
	if !size.Within(k.size()) { // the master used an increase that had been taken back
		n.orders.Resize = append(n.orders.Resize, Resized{k.grant(c.signer(k.app.current())), decrease})
	}
}
