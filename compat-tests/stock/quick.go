package stock

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

const quickLauncher = `#!/bin/sh
exec '%s/bin/java' -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData "$@"
`

// Quick returns the same installation under a JAVA_HOME whose JVMs start fast and peak lower.
func (h *Hadoop) Quick(ctx context.Context) (*Hadoop, error) {
	script := fmt.Sprintf(quickLauncher, h.JavaHome)
	dir, err := Cached("quick-java", script, func(dir string) error {
		if err := os.Mkdir(filepath.Join(dir, "bin"), 0o755); err != nil {
			return err
		}
		for _, name := range []string{"release", "bin/javac", "bin/jar"} {
			if err := os.Symlink(filepath.Join(h.JavaHome, name), filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		return os.WriteFile(filepath.Join(dir, "bin/java"), []byte(script), 0o755)
	})
	quick := *h
	quick.JavaHome = dir
	return &quick, err
}
