package check

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/nm/health"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// advise finds settings that are valid, and hurt on any YARN. Either daemon's files may be missing.
func (c *checker) advise(rm resourceManager, nm *conf.Config) {
	if nm != nil && !conf.NMServices.IsSet(nm) && !conf.NMLocalDirs.IsSet(nm) && !conf.NodeMemoryMB.IsSet(nm) {
		c.Untried = append(c.Untried, "recovery, memory and queue limits: these files describe no node, so they may be a client's")
		return
	}
	if rm.cfg != nil {
		c.adviseOnRecovery(rm.cfg)
	}
	if nm == nil {
		return
	}
	c.adviseOnNodeRecovery(nm)
	c.adviseOnMemoryChecks(nm)
	if auth.Secure(nm) && conf.NMLocalDirs.IsSet(nm) && conf.NMExecutor.Get(nm) != conf.LinuxExecutor {
		c.warn(nm, conf.NMExecutor.Name(), "containers run as the NodeManager's user, and can read its keytab", "Use LinuxContainerExecutor.")
	}
	if rm.queues == nil {
		return
	}
	if !conf.NodeMemoryMB.IsSet(nm) && !c.Live {
		c.Untried = append(c.Untried, "allocation and queue limits: these files give no node's size, so use --live on a node")
		return
	}
	if node, err := health.NodeResource(nm, rm.queues.Types); err == nil { // an error is a blocker already
		c.adviseOnLargestAsk(rm, node)
		c.adviseOnQueues(rm, nm, node)
	}
}

func (c *checker) adviseOnRecovery(cfg *conf.Config) {
	if !conf.RMRecovery.Get(cfg) {
		event := "restart"
		if conf.RMHAEnabled.Get(cfg) {
			event = "failover"
		}
		c.warn(cfg, conf.RMRecovery.Name(), "it is off, so a ResourceManager's "+event+" ends every job", "Set it, and %s.", conf.RMStoreClass.Name())
	}
}

func (c *checker) adviseOnNodeRecovery(cfg *conf.Config) {
	dir := hadoopfs.ParseLocation(conf.NMRecoveryDir.Get(cfg)).Path
	switch {
	case !conf.NMRecovery.Get(cfg):
		c.warn(cfg, conf.NMRecovery.Name(), "it is off, so a NodeManager's restart kills its containers",
			"Set it and recovery.supervised, and give %s a port.", conf.NMAddress.Name())
	case !conf.NMSupervised.Get(cfg):
		c.warn(cfg, conf.NMSupervised.Name(), "it is off, so containers outlive a crash but not a planned restart", "Set it to true.")
	case strings.HasPrefix(filepath.Clean(dir), "/tmp/"):
		c.warn(cfg, conf.NMRecoveryDir.Name(), "it is under /tmp, which many hosts sweep", "Name a folder that stays.")
	}
}

// adviseOnMemoryChecks speaks only where the operator asked for a check.
func (c *checker) adviseOnMemoryChecks(cfg *conf.Config) {
	for _, check := range []conf.Key[bool]{conf.PhysicalMemoryCheck, conf.VirtualMemoryCheck} {
		switch {
		case !check.IsSet(cfg) || !check.Get(cfg) || conf.CgroupsMemory.Get(cfg) && conf.NMExecutor.Get(cfg) == conf.LinuxExecutor:
		case !conf.ContainerMonitorEnabled.Get(cfg):
			c.warn(cfg, check.Name(), "it has no effect, as the monitor is off", "Remove %s.", conf.ContainerMonitorEnabled.Name())
		case conf.MemoryEnforced.Get(cfg):
			c.warn(cfg, check.Name(), "it has no effect in Hadoop 3.4, which leaves limits to cgroups even where there are none",
				"Set %s to false.", conf.MemoryEnforced.Name())
		}
	}
}

func (c *checker) adviseOnLargestAsk(rm resourceManager, node resource.Vector) {
	for _, kind := range []struct {
		index       int
		unit        string
		least, most conf.Key[int]
		offer       conf.Key[int]
	}{
		{resource.Memory, "MB", conf.MinAllocationMB, conf.MaxAllocationMB, conf.NodeMemoryMB},
		{resource.VCores, "vcores", conf.MinAllocationVCores, conf.MaxAllocationVCores, conf.NodeVCores},
	} {
		least, most, offer := rm.queues.MinAllocation[kind.index], rm.queues.MaxAllocation[kind.index], node[kind.index]
		switch counted := kind.index < rm.queues.Calculator.Kinds() || rm.queues.Scheduler == queueconf.Fair; {
		case least > offer:
			c.warn(rm.cfg, kind.least.Name(), fmt.Sprintf("it is %d %s and a node offers %d, so the node is turned away", least, kind.unit, offer),
				"Lower it, or raise %s.", kind.offer.Name())
		case most > offer && counted && kind.most.IsSet(rm.cfg):
			c.warn(rm.cfg, kind.most.Name(), fmt.Sprintf("it is %d %s and a node offers %d, so larger asks fail or wait", most, kind.unit, offer),
				"Lower it, unless other nodes are larger.")
		}
	}
}
