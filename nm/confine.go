package nm

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/bobbin-yarn/bobbin/nm/cgroups"
	"github.com/bobbin-yarn/bobbin/nm/gpu"
	"github.com/bobbin-yarn/bobbin/nm/launch"
	"github.com/bobbin-yarn/bobbin/nm/memory"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// A confinement is what one launch of a container is held to.
type confinement struct {
	cgroups []string
	gpus    gpu.Share
}

// confine takes the container's GPUs and makes its cgroup, which last until unconfine.
func (c *container) confine() (to confinement, err error) {
	i := c.node.isolation
	if i.gpus != nil {
		var count int64
		if index, known := c.node.settings.types.Index(gpu.Resource); known {
			count = c.node.settings.types.FromProto(c.granted())[index]
		}
		if to.gpus, err = i.gpus.Acquire(c.life, c.id, int(count)); err != nil {
			return to, err
		}
	}
	c.confining.Lock()
	defer c.confining.Unlock()
	to.cgroups, err = i.cgroups.Create(c.id.String(), c.limits())
	return to, err
}

// describe adds a confinement to a launch.
func (i isolation) describe(to confinement, spec *launch.Spec, request *launch.Request) {
	spec.Cgroups = to.cgroups
	if i.gpus == nil {
		return
	}
	if spec.GPUs = to.gpus.String(); i.asUser != nil {
		spec.DeniedGPUs = to.gpus.Others
	}
	request.NodeEnv = append(request.NodeEnv, launch.Variable{Name: gpu.Variable, Value: to.gpus.Visible(i.asUser != nil)})
}

func (c *container) granted() *pb.Resource {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.grant.GetResource()
}

func (c *container) limits() cgroups.Limits {
	size := c.granted()
	return cgroups.Limits{MemoryMB: size.GetMemory(), VCores: int64(size.GetVirtualCores())}
}

// applyGrant brings the cgroup, if there is one yet, up to a new size.
func (c *container) applyGrant() {
	c.confining.Lock()
	defer c.confining.Unlock()
	if err := c.node.isolation.cgroups.Update(c.id.String(), c.limits()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		c.node.log.Warn("could not change a container's limits", "container", c.id, "error", err)
	}
}

// readCgroup notes the peak of a command that has ended. If it failed after the
// kernel killed for the memory limit, that becomes the cause of the container's end.
func (c *container) readCgroup(process *launch.Process) {
	code := process.ExitCode()
	usage := c.node.isolation.cgroups.Usage(c.id.String(), code == 137 || code == launch.NoExitCode)
	c.peak.earlier.Store(max(c.peak.earlier.Load(), (usage.Peak+1<<20-1)>>20))
	if !usage.Killed || code == 0 {
		return
	}
	status, reason := memory.KilledByKernel(c.id, process.PID(), c.limits().MemoryMB)
	k := memoryKill(status, reason)
	if end := c.explainExit(code); code > 0 && !end.signalled() { // the victim was another of its processes
		k.reason += strings.Join(end.entries, "")
	}
	c.stop(k)
}

func memoryKill(status int32, reason string) kill {
	first, _, _ := strings.Cut(reason, "\n")
	return kill{status, reason, "was killed for its use of memory: " + first}
}

// unconfine is for a container whose processes have ended.
func (c *container) unconfine() {
	i := c.node.isolation
	if i.gpus != nil {
		i.gpus.Release(c.id)
	}
	if err := i.cgroups.Remove(c.id.String()); err != nil {
		c.node.log.Warn("could not remove a container's cgroup", "container", c.id, "error", err)
	}
}
