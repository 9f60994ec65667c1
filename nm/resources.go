package nm

import (
	"maps"
	"slices"

	"github.com/bobbin-yarn/bobbin/localizer"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

type resourceList = []*pb.StringLocalResourceMap

func byName(list resourceList) map[string]*pb.LocalResource {
	resources := make(map[string]*pb.LocalResource, len(list))
	for _, entry := range list {
		resources[entry.GetKey()] = entry.GetValue()
	}
	return resources
}

// expect marks resources as pending. The caller holds c.mu.
func (c *container) expect(list resourceList) {
	c.setLocalization(list, pb.LocalizationState_L_PENDING, nil)
}

func (c *container) setLocalization(list resourceList, state pb.LocalizationState, diagnostics *string) {
	for _, entry := range list {
		c.resources[entry.GetKey()] = &pb.LocalizationStatus{ResourceKey: new(entry.GetKey()), LocalizationState: &state, Diagnostics: diagnostics}
	}
}

// fetch localizes resources, and holds them until the container ends.
func (c *container) fetch(list resourceList) (*localizer.Lease, error) {
	owner := localizer.Owner{User: c.app.user, App: c.app.id, Credentials: c.node.withSystemCredentials(c.app, c.credentials)}
	lease, err := c.node.cache.Localize(c.life, owner, byName(list))
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leases = append(c.leases, lease)
	return lease, nil
}

// settle records the outcome of a fetch for a version.
func (c *container) settle(v *version, list resourceList, lease *localizer.Lease, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		c.setLocalization(list, pb.LocalizationState_L_FAILED, new(err.Error()))
		return
	}
	c.setLocalization(list, pb.LocalizationState_L_COMPLETED, nil)
	maps.Copy(v.links, lease.Paths)
}

// localize fetches what a version's launch context lists.
func (c *container) localize(v *version) error {
	list := v.context.GetLocalResources()
	lease, err := c.fetch(list)
	if err == nil {
		c.mu.Lock()
		v.counters = lease.Counters()
		c.mu.Unlock()
	}
	c.settle(v, list, lease, err)
	return err
}

// localizeMore brings further resources to a running container. Each succeeds
// or fails by itself, and no failure ends the container.
func (c *container) localizeMore(list resourceList) error {
	if err := localizer.Check(byName(list)); err != nil {
		return err
	}
	c.expect(list)
	c.want(list)
	return nil
}

// want is called with c.mu held.
func (c *container) want(list resourceList) {
	current := c.current
	for _, entry := range list {
		c.wanted[entry.GetKey()] = entry
		c.fetchers.Go(func() { c.addResource(current, entry) })
	}
}

func (c *container) addResource(v *version, entry *pb.StringLocalResourceMap) {
	list := resourceList{entry}
	lease, err := c.fetch(list)
	if err == nil {
		err = c.node.executor.Link(c.app.user, c.workDir(), lease.Paths)
	}
	c.settle(v, list, lease, err)
	if err != nil && c.life.Err() == nil {
		c.note(err.Error() + "\n")
	}
	c.mu.Lock()
	delete(c.wanted, entry.GetKey())
	c.mu.Unlock()
	c.save()
}

func (c *container) localizationStatuses() *pb.ContainerLocalizationStatuses {
	c.mu.Lock()
	defer c.mu.Unlock()
	statuses := &pb.ContainerLocalizationStatuses{ContainerId: c.id.Proto()}
	for _, name := range slices.Sorted(maps.Keys(c.resources)) {
		statuses.LocalizationStatuses = append(statuses.LocalizationStatuses, c.resources[name])
	}
	return statuses
}
