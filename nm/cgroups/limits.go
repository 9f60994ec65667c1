package cgroups

import (
	"fmt"
	"strconv"

	"github.com/bobbin-yarn/bobbin/conf"
)

// Limits are a container's grant.
type Limits struct{ MemoryMB, VCores int64 }

// A policy turns grants into settings.
type policy struct {
	nodeVCores int64
	nodeCPUs   float64 // what all containers may use together
	capped     bool    // that is less than the machine has
	strictCPU  bool

	enforceMemory bool
	softShare     float64
	swappiness    int
}

func policyFrom(cfg *conf.Config, vcores int64, cpus int) policy {
	percent := min(100, conf.PhysicalCPUPercentage.Get(cfg))
	return policy{
		nodeVCores: vcores, nodeCPUs: float64(cpus*percent) / 100, capped: percent < 100, strictCPU: conf.CgroupsStrictCPU.Get(cfg),
		enforceMemory: conf.MemoryEnforced.Get(cfg), softShare: conf.CgroupsSoftLimit.Get(cfg) / 100, swappiness: conf.CgroupsSwappiness.Get(cfg),
	}
}

func number(file string, n int64) setting {
	return setting{file: file, value: strconv.FormatInt(n, 10)}
}

// cpuSettings keep within the kernel's bounds on a weight.
func (p policy) cpuSettings(v2 bool, l Limits) []setting {
	weight := number("cpu.shares", min(max(1024*l.VCores, 2), 1<<18))
	if v2 {
		weight = number("cpu.weight", min(max(100*l.VCores, 1), 10_000))
	}
	if !p.strictCPU {
		return []setting{weight}
	}
	cpus := p.nodeCPUs * float64(max(1, l.VCores)) / float64(p.nodeVCores)
	return append(quota(v2, cpus, l.VCores < p.nodeVCores), weight)
}

// quota keeps the kernel's own period, so that a throttled process waits 100 ms at most.
func quota(v2 bool, cpus float64, limited bool) []setting {
	const period, least = 100_000, 1000 // microseconds
	allowed := max(least, int64(cpus*period))
	switch {
	case v2 && limited:
		return []setting{{file: "cpu.max", value: fmt.Sprint(allowed, period)}}
	case v2:
		return []setting{{"cpu.max", "max", true}}
	case limited:
		return []setting{number("cpu.cfs_period_us", period), number("cpu.cfs_quota_us", allowed)}
	}
	return []setting{{"cpu.cfs_quota_us", "-1", true}}
}

func (p policy) memorySettings(v2 bool, l Limits) []setting {
	hard := l.MemoryMB << 20
	soft := int64(float64(l.MemoryMB)*p.softShare) << 20
	if !v2 {
		return []setting{number("memory.limit_in_bytes", hard), number("memory.soft_limit_in_bytes", soft), number("memory.swappiness", int64(p.swappiness))}
	}
	settings := []setting{number("memory.max", hard), number("memory.low", soft)}
	if p.swappiness == 0 { // version 2 has no degrees of it
		settings = append(settings, setting{"memory.swap.max", "0", true})
	}
	return settings
}
