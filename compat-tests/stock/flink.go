package stock

import (
	"context"
	"os"
	"path/filepath"
)

// FlinkVersion is the Flink release that the scenarios run.
const FlinkVersion = "2.3.0"

// FetchFlink returns a folder of the jars that a streaming job needs, downloading them on first use.
// Flink's own jar is not published to Maven, but PyPI has it.
func FetchFlink(ctx context.Context) (lib string, err error) {
	_, dir, err := FetchPython(ctx, "apache-flink-libraries", FlinkVersion)
	if err != nil {
		return "", err
	}
	// The client uploads all of the folder for each job, so the jars for SQL and Scala stay out.
	wanted := []string{"flink-dist-*", "flink-connector-files-*", "log4j-api-*", "log4j-core-*", "log4j-slf4j-impl-*"}
	home, err := Cached("flink", append(wanted, dir), func(home string) error {
		if err := os.Mkdir(filepath.Join(home, "lib"), 0o755); err != nil {
			return err
		}
		for _, pattern := range wanted {
			jars, _ := filepath.Glob(filepath.Join(dir, "pyflink/lib", pattern)) // the pattern is well formed
			for _, jar := range jars {
				if err := os.Link(jar, filepath.Join(home, "lib", filepath.Base(jar))); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return filepath.Join(home, "lib"), err
}
