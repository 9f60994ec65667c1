package harness

import (
	"path/filepath"
	"slices"
	"strings"
)

// LoneRM lays out an RM with no HDFS and no nodes, on Hadoop's default intervals, for the caller to start.
// A JVM logs warnings only. flags go to the JVM or to Bobbin.
func LoneRM(t T, kind Kind, settings Settings, flags ...string) *Daemon {
	t.Helper()
	dir := TempDir(t, "rm")
	settings = freeAddresses(t, rmPorts...).With(OwnAttributes(dir), Settings{
		"yarn.resourcemanager.hostname": "localhost",
		"hadoop.tmp.dir":                filepath.Join(dir, "tmp"),
	}, settings)
	return &Daemon{Kind: kind, Dir: dir, Settings: settings, ports: rmPorts, command: func(t T, d *Daemon) Cmd {
		cmd := DaemonCmd(t, PlainHadoop(t), kind, ResourceManager, d.ConfDir())
		if kind == Bobbin {
			cmd.Args = append(cmd.Args, flags...)
			return cmd
		}
		WriteFile(t, filepath.Join(d.ConfDir(), "log4j.properties"), strings.Replace(log4jProperties, "INFO", "WARN", 1))
		cmd.Args = slices.Insert(cmd.Args, 1, flags...)
		return cmd
	}}
}
