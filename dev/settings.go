package dev

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
)

const anyPort = "127.0.0.1:0"

// clientEnv hands the submitting client's Java and Hadoop to its containers,
// since the cluster itself may have been started with neither.
const clientEnv = "JAVA_HOME=${env.JAVA_HOME:-${java.home}}," +
	"HADOOP_COMMON_HOME=${env.HADOOP_COMMON_HOME:-${env.HADOOP_HOME:-}}," +
	"HADOOP_HDFS_HOME=${env.HADOOP_HDFS_HOME:-${env.HADOOP_HOME:-}}," +
	"HADOOP_YARN_HOME=${env.HADOOP_YARN_HOME:-${env.HADOOP_HOME:-}}," +
	"HADOOP_MAPRED_HOME=${env.HADOOP_MAPRED_HOME:-${env.HADOOP_HOME:-}}"

// Without this file, stock clients print nothing of a job's progress.
const log4j = `log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
`

func defaultSettings(dir string) map[string]string {
	return map[string]string{
		"fs.defaultFS":   "file:///",
		"hadoop.tmp.dir": filepath.Join(dir, "tmp"),

		"yarn.resourcemanager.hostname":         "127.0.0.1",
		"bobbin.resourcemanager.proxy-port":     "0",
		"yarn.scheduler.minimum-allocation-mb":  "128",
		"yarn.node-attribute.fs-store.root-dir": "file://" + filepath.Join(dir, "attributes"),

		"yarn.nodemanager.hostname":       "127.0.0.1",
		"yarn.nodemanager.webapp.address": anyPort,
		"yarn.nodemanager.local-dirs":     filepath.Join(dir, "local"),
		"yarn.nodemanager.log-dirs":       filepath.Join(dir, "logs"),
		"yarn.nodemanager.aux-services":   "mapreduce_shuffle",
		// A workstation's disk is often nine tenths full, with room to spare.
		"yarn.nodemanager.disk-health-checker.disk-utilization-threshold.enabled": "false",
		"yarn.nodemanager.disk-health-checker.min-free-space-per-disk-mb":         "100",

		"yarn.scheduler.capacity.root.queues":                 "default",
		"yarn.scheduler.capacity.root.default.capacity":       "100",
		"yarn.scheduler.capacity.maximum-am-resource-percent": "0.5",

		"mapreduce.framework.name":          "yarn",
		"mapreduce.shuffle.port":            "0",
		"mapreduce.map.env":                 clientEnv,
		"mapreduce.reduce.env":              clientEnv,
		"yarn.app.mapreduce.am.env":         clientEnv,
		"yarn.app.mapreduce.am.staging-dir": filepath.Join(dir, "staging"),
		// No history server runs, so a client that comes late must ask the ResourceManager.
		"mapreduce.jobhistory.address": "",
	}
}

// writeConf puts each setting in the file where stock clients look for it.
func writeConf(dir string, settings map[string]string) error {
	files := map[string]map[string]string{"core-site.xml": {}, "mapred-site.xml": {}, "yarn-site.xml": {}, "capacity-scheduler.xml": {}}
	for key, value := range settings {
		files[fileFor(key)][key] = value
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	err := os.WriteFile(filepath.Join(dir, "log4j.properties"), []byte(log4j), 0o644)
	for name, values := range files {
		err = errors.Join(err, conf.WriteSite(filepath.Join(dir, name), values))
	}
	return err
}

func fileFor(key string) string {
	switch {
	case strings.HasPrefix(key, "mapreduce."), strings.HasPrefix(key, "yarn.app.mapreduce."):
		return "mapred-site.xml"
	case strings.HasPrefix(key, "yarn.scheduler.capacity."):
		return "capacity-scheduler.xml"
	case strings.HasPrefix(key, "yarn."), strings.HasPrefix(key, "bobbin."):
		return "yarn-site.xml"
	}
	return "core-site.xml"
}
