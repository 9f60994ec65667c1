package health

import (
	"math"
	"runtime"

	"github.com/prometheus/procfs"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/nm/memory"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// What stock offers when it is told nothing.
const (
	fallbackMemoryMB = 8192
	fallbackVCores   = 8
)

type hardware struct {
	memoryMB          int64
	processors, cores int
}

// NodeResource returns what the node offers to containers.
func NodeResource(cfg *conf.Config, types resource.Types) (resource.Vector, error) {
	return nodeResource(cfg, types, detect)
}

func nodeResource(cfg *conf.Config, types resource.Types, detect func() hardware) (resource.Vector, error) {
	offer := resource.Of(fallbackMemoryMB, fallbackVCores)
	if conf.DetectHardware.Get(cfg) {
		offer = detect().offer(cfg)
	}
	if mb := conf.NodeMemoryMB.Get(cfg); mb != -1 {
		offer[resource.Memory] = int64(mb)
	}
	if vcores := conf.NodeVCores.Get(cfg); vcores != -1 {
		offer[resource.VCores] = int64(vcores)
	}
	for name, text := range conf.NodeResourceAmount.All(cfg) {
		key := conf.NodeResourceAmount.For(name)
		i, known := types.Index(name)
		if !known {
			return offer, key.Errorf(cfg, "%s does not list this resource", conf.ResourceTypes.Name())
		}
		amount, err := types.All()[i].ParseAmount(text)
		if err != nil {
			return offer, key.Errorf(cfg, "%w", err)
		}
		if amount != 0 {
			offer[i] = amount
		}
	}
	if offer[resource.Memory] < 0 {
		return offer, conf.SystemReservedMB.Errorf(cfg, "that is more memory than the node has")
	}
	return offer, nil
}

func (h hardware) offer(cfg *conf.Config) resource.Vector {
	memoryMB := h.memoryMB * 8 / 10
	if reserved := conf.SystemReservedMB.Get(cfg); reserved != -1 {
		memoryMB = h.memoryMB - int64(reserved)
	}
	cpus := h.cores
	if conf.CountLogicalCores.Get(cfg) {
		cpus = h.processors
	}
	share := float64(min(100, conf.PhysicalCPUPercentage.Get(cfg))) / 100
	return resource.Of(memoryMB, max(1, int64(math.Round(float64(cpus)*share*conf.VCoresPerCore.Get(cfg)))))
}

func detect() hardware {
	h := hardware{memoryMB: memory.Capacity() >> 20, processors: runtime.NumCPU(), cores: runtime.NumCPU()}
	fs, _ := procfs.NewDefaultFS()
	cpus, _ := fs.CPUInfo() // where it names no cores, each processor counts as one
	cores := map[[2]string]bool{}
	for _, cpu := range cpus {
		if cpu.CoreID != "" {
			cores[[2]string{cpu.PhysicalID, cpu.CoreID}] = true
		}
	}
	if len(cores) > 0 {
		h.cores = min(h.processors, len(cores))
	}
	return h
}
