package conf

import "time"

// How the NodeManager watches its containers' memory.
var (
	ContainerMonitorEnabled  = Bool("yarn.nodemanager.container-monitor.enabled", true)
	ContainerMonitorInterval = Duration("yarn.nodemanager.container-monitor.interval-ms", 3*time.Second, time.Millisecond)
	NodeMonitorInterval      = Duration("yarn.nodemanager.resource-monitor.interval-ms", 3*time.Second, time.Millisecond)
	PhysicalMemoryCheck      = Bool("yarn.nodemanager.pmem-check-enabled", true)
	VirtualMemoryCheck       = Bool("yarn.nodemanager.vmem-check-enabled", true)
	VirtualMemoryRatio       = Float("yarn.nodemanager.vmem-pmem-ratio", 2.1, AtLeast(1.0))

	// MemoryEnforced tells stock that cgroups enforce the grants, so that its
	// monitor kills nothing. It is on by default, with or without cgroups.
	MemoryEnforced = Bool("yarn.nodemanager.resource.memory.enforced", true)

	// MemoryFloorMB is the available memory below which containers over their
	// grants are killed. -1 is a twentieth of the memory, at most 1 GiB.
	MemoryFloorMB = Int("bobbin.nodemanager.memory-floor-mb", -1, Between(-1, 1<<40))
)
