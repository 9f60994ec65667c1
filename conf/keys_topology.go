package conf

// How a host's rack is found.
var (
	TopologyMapping = String("net.topology.node.switch.mapping.impl", "org.apache.hadoop.net.ScriptBasedMapping")
	TopologyScript  = String("net.topology.script.file.name", "")
	TopologyTable   = String("net.topology.table.file.name", "")

	// The script gets one host at a time, which is within any limit.
	_ = Int("net.topology.script.number.args", 100, AtLeast(1))
)
