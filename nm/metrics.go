package nm

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/bobbin-yarn/bobbin/internal/audit"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/internal/httpd/monitor"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// endings counts the containers that have ended since the start.
type endings struct{ completed, failed, killed atomic.Int64 }

// account counts a container's end, and logs it as stock's audit does.
func (c *container) account(end ending) {
	entry := audit.Entry{Daemon: audit.NM, User: c.app.user, Target: "ContainerImpl", Details: []any{"APPID", c.id.App(), "CONTAINERID", c.id}}
	switch all := &c.node.endings; {
	case end.status == 0:
		all.completed.Add(1)
		entry.Operation = "Container Finished - Succeeded"
	case c.life.Err() != nil || end.signalled():
		all.killed.Add(1)
		entry.Operation = "Container Finished - Killed"
	default:
		all.failed.Add(1)
		entry.Operation, entry.Failure = "Container Finished - Failed", errors.New("Container failed with state: EXITED_WITH_FAILURE")
	}
	entry.Log(c.node.log)
}

// auditRequest logs a master's call about a container, and passes its error on.
func (n *node) auditRequest(ctx context.Context, operation string, id ids.Container, err error) error {
	audit.Entry{
		Daemon: audit.NM, Operation: operation, Target: "ContainerManageImpl", Failure: err, Details: []any{"APPID", id.App(), "CONTAINERID", id},
	}.By(ctx).Log(n.log)
	return err
}

// figures gives the node's state to /jmx, /metrics and /readyz.
type figures struct{ *node }

// census is the node at one moment.
type census struct {
	capacity, allocated resource.Vector
	states              map[state]int
	live, apps          int
	registered          bool
}

func (f figures) census() census {
	types := f.settings.types
	f.mu.Lock()
	defer f.mu.Unlock()
	now := census{capacity: types.FromProto(f.capacity), states: map[state]int{}, registered: f.rmIdentifier != noResourceManager}
	for _, c := range f.containers {
		c.mu.Lock()
		if c.state != done {
			now.live, now.allocated = now.live+1, now.allocated.Plus(types.FromProto(c.grant.GetResource()))
			now.states[c.state]++
		}
		c.mu.Unlock()
	}
	for _, app := range f.apps {
		if app.forgetAt.IsZero() {
			now.apps++
		}
	}
	return now
}

func (f figures) Ready() error {
	if !f.census().registered {
		return errors.New("the node is not registered with a ResourceManager")
	}
	if !f.health.Status().GetIsNodeHealthy() { // its report is at /ws/v1/node/info, for those who may read that
		return errors.New("the node is unhealthy")
	}
	return nil
}

func (f figures) badDirs() (local, logs int) {
	return len(f.settings.localRoots) - len(f.health.LocalDirs()), len(f.settings.logRoots) - len(f.health.LogDirs())
}

func (f figures) Beans(b *monitor.Beans) {
	const memory, cores, gib = resource.Memory, resource.VCores, 1024
	now, ended := f.census(), &f.endings
	free := now.capacity.Minus(now.allocated)
	containers, host := f.memory.Utilization()
	badLocal, badLogs := f.badDirs()
	b.Add("NodeManagerMetrics", "yarn", httpd.Fields{
		"AllocatedContainers", now.live, "AllocatedGB", (now.allocated[memory] + gib - 1) / gib, "AllocatedVCores", now.allocated[cores],
		"AvailableGB", free[memory] / gib, "AvailableVCores", free[cores], "ApplicationsRunning", now.apps,
		"BadLocalDirs", badLocal, "BadLogDirs", badLogs,
		"ContainersLaunched", int64(now.live) + ended.completed.Load() + ended.failed.Load() + ended.killed.Load(),
		"ContainersCompleted", ended.completed.Load(), "ContainersFailed", ended.failed.Load(), "ContainersKilled", ended.killed.Load(),
		"ContainersIniting", now.states[localizing], "ContainersRunning", now.live - now.states[localizing], "ContainersReIniting", now.states[reinitializing],
		"ContainerUsedMemGB", containers.GetPmem() / gib, "ContainerUsedVMemGB", containers.GetVmem() / gib, "ContainerCpuUtilization", containers.GetCpu(),
		"NodeUsedMemGB", host.GetPmem() / gib, "NodeUsedVMemGB", host.GetVmem() / gib, "NodeCpuUtilization", host.GetCpu(),
	})
	f.services.addBeans(b)
}

func (f figures) Metrics(m *monitor.Metrics) {
	now := f.census()
	m.Flag("node_registered", "Whether the node is registered with a ResourceManager.", now.registered)
	m.Flag("node_healthy", "Whether the node's disks and health script pass.", f.health.Status().GetIsNodeHealthy())
	m.Resources("node_resources", "What the node offers.", nil, &f.settings.types, now.capacity)
	m.Resources("node_allocated", "What the node's containers were granted.", nil, &f.settings.types, now.allocated)
	m.Gauge("node_applications", "Applications that have files here.", nil, float64(now.apps))
	const live, ended, bad = "Containers that have not ended.", "Containers that have ended.", "Folders that are full or have failed."
	m.Gauge("node_containers", live, []string{"state", "localizing"}, float64(now.states[localizing]))
	m.Gauge("node_containers", live, []string{"state", "running"}, float64(now.live-now.states[localizing]))
	m.Counter("node_containers_ended_total", ended, []string{"state", "completed"}, float64(f.endings.completed.Load()))
	m.Counter("node_containers_ended_total", ended, []string{"state", "failed"}, float64(f.endings.failed.Load()))
	m.Counter("node_containers_ended_total", ended, []string{"state", "killed"}, float64(f.endings.killed.Load()))
	containers, _ := f.memory.Utilization()
	m.Gauge("node_containers_used_memory_bytes", "Memory that the containers really use.", nil, float64(int64(containers.GetPmem())<<20))
	m.Gauge("node_containers_used_cores", "Cores that the containers really use.", nil, float64(containers.GetCpu()))
	badLocal, badLogs := f.badDirs()
	m.Gauge("node_bad_folders", bad, []string{"kind", "local"}, float64(badLocal))
	m.Gauge("node_bad_folders", bad, []string{"kind", "log"}, float64(badLogs))
	f.services.addMetrics(m)
}
