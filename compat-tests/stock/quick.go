package stock

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A class-data archive needs its jars first on the classpath, where containers have their working folder. They are
// moved up only if the classpath already names them, so that a wrong classpath still fails.
const quickLauncher = `#!/bin/sh
lib='%s/*'
case "$CLASSPATH" in *"$lib"*) set -- %s -cp "$lib:$CLASSPATH" "$@" ;; esac
exec '%s/bin/java' -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData "$@"
`

// Quick returns the same installation under a JAVA_HOME whose JVMs start sooner and peak lower. On first use it
// calls train, which should run typical daemons and jobs, and archives the classes that they load.
func (h *Hadoop) Quick(ctx context.Context, train func(*Hadoop) error) (*Hadoop, error) {
	release, err := os.ReadFile(filepath.Join(h.JavaHome, "release"))
	if err != nil {
		return nil, err
	}
	quick := *h
	quick.JavaHome, err = Cached("quick-java", []string{quickLauncher, h.Home, h.JavaHome, string(release)}, func(dir string) error {
		quick.JavaHome = dir
		lists, archive := filepath.Join(dir, "lists"), filepath.Join(dir, "hadoop.jsa")
		if err := os.Mkdir(lists, 0o755); err != nil {
			return err
		}
		if err := h.layOutJavaHome(dir); err != nil {
			return err
		}
		if err := h.writeLauncher(dir, fmt.Sprintf("'-XX:DumpLoadedClassList=%s/'$$", lists)); err != nil {
			return err
		}
		if err := train(&quick); err != nil {
			return err
		}
		if err := h.dump(ctx, lists, archive); err != nil {
			return err
		}
		return h.writeLauncher(dir, fmt.Sprintf("'-XX:SharedArchiveFile=%s'", archive))
	})
	return &quick, err
}

// layOutJavaHome makes dir a JAVA_HOME of the same Java version, less its launcher.
func (h *Hadoop) layOutJavaHome(dir string) error {
	if err := os.Mkdir(filepath.Join(dir, "bin"), 0o755); err != nil {
		return err
	}
	return os.Symlink(filepath.Join(h.JavaHome, "release"), filepath.Join(dir, "release"))
}

func (h *Hadoop) writeLauncher(dir, flag string) error {
	return os.WriteFile(filepath.Join(dir, "bin/java"), fmt.Appendf(nil, quickLauncher, h.Lib(), flag, h.JavaHome), 0o755)
}

// dump archives every class that the files in the lists folder name.
func (h *Hadoop) dump(ctx context.Context, lists, archive string) error {
	entries, err := os.ReadDir(lists)
	if err != nil {
		return err
	}
	var merged strings.Builder
	seen := map[string]bool{}
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(lists, entry.Name()))
		if err != nil {
			return err
		}
		for line := range strings.Lines(string(text)) {
			line, whole := strings.CutSuffix(line, "\n") // a killed JVM may leave half a line
			line, _, _ = strings.Cut(line, " id: ")      // ids differ from list to list
			if whole && !seen[line] {
				seen[line] = true
				merged.WriteString(line + "\n")
			}
		}
	}
	all := filepath.Join(lists, "all")
	if err := os.WriteFile(all, []byte(merged.String()), 0o644); err != nil {
		return err
	}
	return run(ctx, filepath.Join(h.JavaHome, "bin/java"),
		"-Xshare:dump", "-XX:SharedClassListFile="+all, "-XX:SharedArchiveFile="+archive, "-cp", h.Lib()+"/*")
}
