package conf

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// Keys lists in order the keys that are set, and those with a default of stock's.
func (c *Config) Keys() []string {
	keys := slices.Clone(c.keys)
	for key, value := range stockDefaults() {
		if value != "" && !c.IsSet(key) && c.currentName(key) == key {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// Resource names the setting's file as stock's /conf does.
func (s Setting) Resource() string {
	if !s.Default {
		return filepath.Base(cmp.Or(s.Source.File, "programmatically"))
	}
	family, _, _ := strings.Cut(s.Key, ".")
	return cmp.Or(map[string]string{"dfs": "hdfs", "mapreduce": "mapred", "yarn": "yarn"}[family], "core") + "-default.xml"
}
