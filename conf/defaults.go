package conf

import (
	_ "embed"
	"strings"
	"sync"
)

// Hadoop 3.4.2's defaults as key=value lines. A key with no default has an
// empty value.
var (
	//go:embed defaults/core.txt
	coreDefaults string
	//go:embed defaults/hdfs.txt
	hdfsDefaults string
	//go:embed defaults/mapred.txt
	mapredDefaults string
	//go:embed defaults/yarn.txt
	yarnDefaults string
)

var stockDefaults = sync.OnceValue(func() map[string]string {
	defaults := make(map[string]string, 2048)
	for _, file := range []string{coreDefaults, hdfsDefaults, mapredDefaults, yarnDefaults} {
		for line := range strings.Lines(file) {
			key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
			defaults[key] = value
		}
	}
	return defaults
})

// defaultOf returns the unresolved default of a key, or "".
func defaultOf(key string) string {
	if value := stockDefaults()[key]; value != "" {
		return value
	}
	for _, d := range table {
		if d.Name == key {
			return d.Default
		}
	}
	return ""
}
