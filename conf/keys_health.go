package conf

import "time"

// The NodeManager's health scripts.
var (
	HealthScripts        = List("yarn.nodemanager.health-checker.scripts", "script")
	HealthInterval       = Duration("yarn.nodemanager.health-checker.interval-ms", 10*time.Minute, time.Millisecond, AtLeast(time.Millisecond))
	HealthTimeout        = Duration("yarn.nodemanager.health-checker.timeout-ms", 20*time.Minute, time.Millisecond, AtLeast(time.Millisecond))
	HealthBeforeStartup  = Bool("yarn.nodemanager.health-checker.run-before-startup", false)
	HealthScriptPath     = String("yarn.nodemanager.health-checker.*.path", "")
	HealthScriptOptions  = String("yarn.nodemanager.health-checker.*.opts", "")
	HealthScriptInterval = Duration("yarn.nodemanager.health-checker.*.interval-ms", 0, time.Millisecond, AtLeast(time.Duration(0)))
	HealthScriptTimeout  = Duration("yarn.nodemanager.health-checker.*.timeout-ms", 0, time.Millisecond, AtLeast(time.Duration(0)))
)

// The NodeManager's disk checks.
var (
	DiskCheckEnabled       = Bool("yarn.nodemanager.disk-health-checker.enable", true)
	DiskCheckInterval      = Duration("yarn.nodemanager.disk-health-checker.interval-ms", 2*time.Minute, time.Millisecond, AtLeast(time.Millisecond))
	DiskMinHealthy         = Float("yarn.nodemanager.disk-health-checker.min-healthy-disks", 0.25)
	DiskUtilizationChecked = Bool("yarn.nodemanager.disk-health-checker.disk-utilization-threshold.enabled", true)
	DiskMaxUtilization     = Float("yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage", 90)
	DiskUtilizationLow     = Float("yarn.nodemanager.disk-health-checker.disk-utilization-watermark-low-per-disk-percentage", 100)
	DiskFreeSpaceChecked   = Bool("yarn.nodemanager.disk-health-checker.disk-free-space-threshold.enabled", true)
	DiskMinFreeMB          = Int("yarn.nodemanager.disk-health-checker.min-free-space-per-disk-mb", 0)
	DiskMinFreeHighMB      = Int("yarn.nodemanager.disk-health-checker.min-free-space-per-disk-watermark-high-mb", 0)
)
