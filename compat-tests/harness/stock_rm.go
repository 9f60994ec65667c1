package harness

import (
	"context"
	_ "embed"
	"path/filepath"
)

//go:embed serialrm/SerialResourceManager.java
var serialRMSource string

// serialRM runs stock's RM without the race that the class describes, which a busy machine would lose now and then.
func (c *Cluster) serialRM(t T, d *Daemon) Cmd {
	t.Helper()
	source := filepath.Join(d.Dir, "serialrm")
	WriteFile(t, filepath.Join(source, "SerialResourceManager.java"), serialRMSource)
	jar, err := PlainHadoop(t).CompileForJava8(context.Background(), source)
	Check(t, err)
	return Cmd{Args: c.Hadoop.Java("SerialResourceManager"), Env: c.Hadoop.Env(d.ConfDir(), jar)}
}

// OwnAttributes keeps an RM's node attributes in its own folder. The default is one folder for the whole host.
func OwnAttributes(dir string) Settings {
	return Settings{"yarn.node-attribute.fs-store.root-dir": "file://" + dir + "/attributes"}
}
