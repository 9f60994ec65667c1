package conf

// commonRenames holds the old names that every Hadoop program translates.
var commonRenames = map[string]string{
	"dfs.df.interval":                   "fs.df.interval",
	"dfs.nfs.exports.allowed.hosts":     "nfs.exports.allowed.hosts",
	"dfs.umaskmode":                     "fs.permissions.umask-mode",
	"fs.default.name":                   "fs.defaultFS",
	"hadoop.configured.node.mapping":    "net.topology.configured.node.mapping",
	"topology.node.switch.mapping.impl": "net.topology.node.switch.mapping.impl",
	"topology.script.file.name":         "net.topology.script.file.name",
	"topology.script.number.args":       "net.topology.script.number.args",
}

// yarnRenames holds those that YARN and its HDFS client add.
var yarnRenames = map[string]string{
	"dfs.block.size":                                        "dfs.blocksize",
	"dfs.federation.nameservice.id":                         "dfs.nameservice.id",
	"dfs.federation.nameservices":                           "dfs.nameservices",
	"dfs.socket.timeout":                                    "dfs.client.socket-timeout",
	"dfs.write.packet.size":                                 "dfs.client-write-packet-size",
	"hadoop.http.rmwebapp.scheduler.page.class":             "yarn.http.rmwebapp.scheduler.page.class",
	"yarn.client.max-nodemanagers-proxies":                  "yarn.client.max-cached-nodemanagers-proxies",
	"yarn.resourcemanager.display.per-user-apps":            "yarn.webapp.filter-entity-list-by-user",
	"yarn.resourcemanager.system-metrics-publisher.enabled": "yarn.system-metrics-publisher.enabled",
	"yarn.resourcemanager.zk-acl":                           "hadoop.zk.acl",
	"yarn.resourcemanager.zk-address":                       "hadoop.zk.address",
	"yarn.resourcemanager.zk-auth":                          "hadoop.zk.auth",
	"yarn.resourcemanager.zk-num-retries":                   "hadoop.zk.num-retries",
	"yarn.resourcemanager.zk-retry-interval-ms":             "hadoop.zk.retry-interval-ms",
	"yarn.resourcemanager.zk-timeout-ms":                    "hadoop.zk.timeout-ms",
}

// currentName translates a deprecated key. A file read by itself belongs to no
// program, so only the common names apply to it.
func (c *Config) currentName(key string) string {
	if name, ok := commonRenames[key]; ok {
		return name
	}
	if name, ok := yarnRenames[key]; ok && !c.alone {
		return name
	}
	return key
}
