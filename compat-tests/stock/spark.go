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

// FetchSpark returns the installation, downloading it on first use. It needs Python 3.10 or later with pip.
func FetchSpark(ctx context.Context) (*Spark, error) {
	out, err := exec.CommandContext(ctx, "python3", "-c", "import sys; print(sys.executable)").Output()
	if err != nil {
		return nil, err
	}
	python := strings.TrimSpace(string(out))
	dir, err := Cached("pyspark", SparkVersion, func(dir string) error {
		return run(ctx, python, "-m", "pip", "install", "--quiet", "--no-compile", "--target", dir, "pyspark=="+SparkVersion)
	})
	return &Spark{Home: filepath.Join(dir, "pyspark"), Python: python}, err
}
