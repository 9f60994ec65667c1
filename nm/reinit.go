package nm

import (
	"errors"
	"fmt"
	"maps"

	"github.com/bobbin-yarn/bobbin/localizer"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// A version is a launch context and the links to its localized resources.
type version struct {
	context  *pb.ContainerLaunchContext
	links    map[string]string // guarded by the container's mutex
	counters string            // what localizing it took; empty until then
}

// newVersion starts from the links of the version before it: a new launch
// context need list only the resources that changed.
func newVersion(context *pb.ContainerLaunchContext, inherited map[string]string) *version {
	v := &version{context: context, links: map[string]string{}}
	maps.Copy(v.links, inherited)
	return v
}

// A change replaces a container's running command.
type change struct {
	next     *version
	fallback *version // what a later rollback returns to, if anything
}

// whileRunning calls an operation with c.mu held, unless the command is not
// running or is about to be replaced. The operations are restart, reinitialize,
// rollback, commit and localizeMore.
func (c *container) whileRunning(name string, operation func(*container) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if state := c.stateLocked(); state != running {
		return fmt.Errorf("Cannot perform %s on [%s]. Current state is [%s, isReInitializing=%t]. Container Execution Type is [%s].",
			name, c.id, state, c.changing, c.grant.GetExecutionType())
	}
	return operation(c)
}

// beginChange is called with c.mu held.
func (c *container) beginChange(entry string) {
	c.state, c.changing = reinitializing, true
	c.diagnostics.add(entry)
}

// pursue hands a change to the container's goroutine once its resources are
// there. The caller holds c.mu.
func (c *container) pursue(next change) {
	if c.pending = &next; next.next.counters != "" {
		c.changes <- next
	} else {
		c.fetchers.Go(func() { c.prepare(next) })
	}
}

func (c *container) restart() error {
	c.beginChange("Container will be Restarted.\n")
	c.pursue(change{c.current, c.previous})
	return nil
}

// reinitialize runs the container anew from another launch context. The old
// command runs on until the new one's resources are there.
func (c *container) reinitialize(context *pb.ContainerLaunchContext, autoCommit bool) error {
	if err := localizer.Check(byName(context.GetLocalResources())); err != nil {
		return err
	}
	c.beginChange("Container will be Re-initialized.\n")
	upgrade := change{next: newVersion(context, c.current.links)}
	if !autoCommit {
		upgrade.fallback = c.current
	}
	c.expect(context.GetLocalResources())
	c.pursue(upgrade)
	return nil
}

func (c *container) prepare(upgrade change) {
	err := c.localize(upgrade.next)
	defer c.save()
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.life.Err() != nil || c.state == done:
	case err == nil:
		c.changes <- upgrade
	default:
		c.diagnostics.add("Container aborting re-initialization.. " + err.Error() + "\n")
		if c.changing, c.pending = false, nil; c.state == reinitializing {
			c.state = running
		}
	}
}

func (c *container) rollback() error {
	if c.previous == nil {
		return errors.New("Nothing to rollback to !!")
	}
	c.beginChange("Container upgrade will be Rolled-back.\n")
	c.pursue(change{next: c.previous})
	return nil
}

func (c *container) commit() error {
	if c.previous == nil {
		return errors.New("Nothing to Commit !!")
	}
	c.previous = nil
	return nil
}

// autoRollback returns the way back from an uncommitted version that failed, if there is one.
func (c *container) autoRollback(end ending) *change {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.previous == nil || c.changing {
		return nil
	}
	for _, entry := range end.entries {
		c.diagnostics.add(entry)
	}
	c.beginChange("Container Re-init Auto Rolled-Back.\n")
	return &change{next: c.previous}
}

// apply makes a change current, with a fresh count of retries.
func (c *container) apply(change change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current, c.previous, c.changing, c.pending = change.next, change.fallback, false, nil
	c.retries, c.launched = retries{policy: change.next.context.GetContainerRetryContext()}, false
}
