package conf

import (
	"slices"
	"strings"
)

// executorRules cover what stock's LinuxContainerExecutor does and Bobbin does not.
var executorRules = []rule{
	refuse(NodeManager, `NM.runtime.linux.allowed-runtimes`, "only the default runtime is supported").onlyIf(func(_ *Config, s Setting) bool {
		return !slices.ContainsFunc(SplitList(s.Value), func(name string) bool { return strings.EqualFold(name, "default") })
	}),
	tell(NodeManager, `NM.runtime.linux.allowed-runtimes`, "containers that ask for any runtime but the default one are refused"),
	refuse(NodeManager, `NM.runtime.linux.sandbox-mode`, "Java containers are not put in a sandbox"),
	refuse(NodeManager, `NM.network-tagging-handler.enabled`, "containers' packets are not tagged").onlyIf(is("true")),
	tell(NodeManager, `NM.linux-container-executor.cgroups.mount`, "cgroups are used where the system has mounted them"),
	// These only detail the above, or plug-ins that draw their own warning.
	{keys: keys(`NM.runtime.linux.* NM.resource-plugins.fpga.* NM.resource-plugins.gpu.docker-plugin*`)},
	{keys: keys(`NM.network-tagging-handler.enabled NM.resource.disk.enabled NM.resource.network.enabled`), when: is("false")},
}
