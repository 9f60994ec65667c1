package stock

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

// FetchSeaweedFS returns the program of an S3-compatible server: the one on the PATH, or else conda-forge's.
func FetchSeaweedFS(ctx context.Context) (string, error) {
	if weed, err := exec.LookPath("weed"); err == nil {
		return weed, nil
	}
	const version = "seaweedfs=4.18"
	dir, err := Cached("seaweedfs", version, func(dir string) error {
		return run(ctx, "micromamba", "create", "-q", "-y", "-p", filepath.Join(dir, "env"), "-c", "conda-forge", version)
	})
	if err != nil {
		return "", fmt.Errorf("put SeaweedFS's weed on the PATH, or install micromamba: %w", err)
	}
	return filepath.Join(dir, "env/bin/weed"), nil
}

// FetchConnectors returns a folder with Hadoop's connectors for s3a: and gs:, which is 700 MB.
func FetchConnectors(ctx context.Context) (string, error) {
	return MavenAlone(ctx, "connectors", append(HadoopArtifacts("", "aws"), "software.amazon.awssdk:bundle:2.29.52",
		"software.amazon.s3.analyticsaccelerator:analyticsaccelerator-s3:1.2.1", "com.google.cloud.bigdataoss:gcs-connector:4.0.4:shaded")...)
}
