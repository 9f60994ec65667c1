package conf

import (
	"fmt"
	"regexp"
	"time"
)

// The classes of stock's that choose how containers run.
const (
	DefaultExecutor = "org.apache.hadoop.yarn.server.nodemanager.DefaultContainerExecutor"
	LinuxExecutor   = "org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor"
	CgroupsHandler  = "org.apache.hadoop.yarn.server.nodemanager.util.CgroupsLCEResourcesHandler"
)

const linuxExecutor = "yarn.nodemanager.linux-container-executor."

// Whom containers run as. All but the first count only with LinuxExecutor.
var (
	NMExecutor      = Enum("yarn.nodemanager.container-executor.class", DefaultExecutor, LinuxExecutor)
	NMExecutorPath  = String(linuxExecutor+"path", "")
	NMExecutorGroup = String(linuxExecutor+"group", "")
	NMLimitUsers    = Bool(linuxExecutor+"nonsecure-mode.limit-users", true)
	NMLocalUser     = String(linuxExecutor+"nonsecure-mode.local-user", "nobody")
	NMUserPattern   = String(linuxExecutor+"nonsecure-mode.user-pattern", `^[_.A-Za-z0-9][-@_.A-Za-z0-9]{0,255}?[$]?$`, checkPattern)
	NMRuntime       = String("yarn.nodemanager.runtime.linux.type", "")
)

// Containers' cgroups, which also need LinuxExecutor.
var (
	CgroupsHandlerClass = Enum(linuxExecutor+"resources-handler.class",
		"org.apache.hadoop.yarn.server.nodemanager.util.DefaultLCEResourcesHandler", CgroupsHandler)
	CgroupsHierarchy     = String(linuxExecutor+"cgroups.hierarchy", "/hadoop-yarn")
	CgroupsMountPath     = String(linuxExecutor+"cgroups.mount-path", "")
	CgroupsStrictCPU     = Bool(linuxExecutor+"cgroups.strict-resource-usage", false)
	CgroupsDeleteTimeout = Duration(linuxExecutor+"cgroups.delete-timeout-ms", time.Second, time.Millisecond)
	CgroupsDeleteDelay   = Duration(linuxExecutor+"cgroups.delete-delay-ms", 20*time.Millisecond, time.Millisecond, AtLeast(time.Duration(0)))
	CgroupsCPU           = Bool("yarn.nodemanager.resource.cpu.enabled", false)
	CgroupsMemory        = Bool("yarn.nodemanager.resource.memory.enabled", false)
	CgroupsSoftLimit     = Float("yarn.nodemanager.resource.memory.cgroups.soft-limit-percentage", 90, Between(0.0, 100))
	CgroupsSwappiness    = Int("yarn.nodemanager.resource.memory.cgroups.swappiness", 0, Between(0, 100))
)

// The node's GPUs.
var (
	NMResourcePlugins = List("yarn.nodemanager.resource-plugins", "")
	NMPluginsFailFast = Bool("yarn.nodemanager.resource-plugins.fail-fast", true)
	GPUDevices        = List("yarn.nodemanager.resource-plugins.gpu.allowed-gpu-devices", "auto")
	GPUDiscoveryPath  = String("yarn.nodemanager.resource-plugins.gpu.path-to-discovery-executables", "")
)

func checkPattern(text string) error {
	if _, err := regexp.Compile(text); err != nil {
		return fmt.Errorf("%q is not a pattern in RE2's syntax: %w", text, err)
	}
	return nil
}
