package stock

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
)

// SparkVersion is the PySpark release that the scenarios run.
const SparkVersion = "4.1.2"

// Spark is a PySpark installation in the cache.
type Spark struct {
	Home   string
	Python string // the interpreter itself, since a version manager's shim would not work in a container
}

// FetchSpark returns the installation, downloading it on first use.
func FetchSpark(ctx context.Context) (*Spark, error) {
	python, dir, err := FetchPython(ctx, "pyspark", SparkVersion)
	return &Spark{Home: filepath.Join(dir, "pyspark"), Python: python}, err
}

// FetchPython returns the interpreter, and a folder in the cache with a package and all that it needs.
// It needs Python 3.10 or later with pip.
func FetchPython(ctx context.Context, name, version string) (python, dir string, err error) {
	out, err := exec.CommandContext(ctx, "python3", "-c", "import sys; print(sys.executable)").Output()
	if err != nil {
		return "", "", err
	}
	python = strings.TrimSpace(string(out))
	dir, err = Cached(name, version, func(dir string) error {
		return run(ctx, python, "-m", "pip", "install", "--quiet", "--no-compile", "--target", dir, name+"=="+version)
	})
	return python, dir, err
}
