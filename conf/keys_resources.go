package conf

// The cluster's custom resources, by name.
var (
	ResourceTypes     = List("yarn.resource-types", "")
	ResourceTypeUnits = String("yarn.resource-types.*.units", "")
)

// What a node offers. -1 leaves the amount to detection or to stock's fallback.
var (
	NodeMemoryMB          = Int("yarn.nodemanager.resource.memory-mb", -1, AtLeast(-1))
	NodeVCores            = Int("yarn.nodemanager.resource.cpu-vcores", -1, AtLeast(-1))
	NodeResourceAmount    = String("yarn.nodemanager.resource-type.*", "")
	DetectHardware        = Bool("yarn.nodemanager.resource.detect-hardware-capabilities", false)
	SystemReservedMB      = Int("yarn.nodemanager.resource.system-reserved-memory-mb", -1, AtLeast(-1))
	CountLogicalCores     = Bool("yarn.nodemanager.resource.count-logical-processors-as-cores", false)
	VCoresPerCore         = Float("yarn.nodemanager.resource.pcores-vcores-multiplier", 1, AtLeast(0.001))
	PhysicalCPUPercentage = Int("yarn.nodemanager.resource.percentage-physical-cpu-limit", 100, AtLeast(1))
)
