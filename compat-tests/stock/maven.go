package stock

import (
	"context"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const copyDependencies = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"

type pom struct {
	XMLName      xml.Name   `xml:"project"`
	ModelVersion string     `xml:"modelVersion"`
	GroupID      string     `xml:"groupId"`
	ArtifactID   string     `xml:"artifactId"`
	Version      string     `xml:"version"`
	Dependencies []artifact `xml:"dependencies>dependency"`
}

type artifact struct {
	GroupID    string `xml:"groupId"`
	ArtifactID string `xml:"artifactId"`
	Version    string `xml:"version"`
	Classifier string `xml:"classifier,omitempty"`
}

// Maven returns a cached folder of the jars named "group:artifact:version[:classifier]" and all that they depend on.
func Maven(ctx context.Context, name string, coordinates ...string) (string, error) {
	return Cached(name, coordinates, func(dir string) error { return copyJars(ctx, dir, coordinates) })
}

// MavenAlone is Maven without the dependencies.
func MavenAlone(ctx context.Context, name string, coordinates ...string) (string, error) {
	return Cached(name+"-alone", coordinates, func(dir string) error {
		return copyJars(ctx, dir, coordinates, "-DexcludeTransitive=true")
	})
}

func copyJars(ctx context.Context, dir string, coordinates []string, flags ...string) error {
	project := pom{ModelVersion: "4.0.0", GroupID: "bobbin", ArtifactID: "fetch", Version: "1"}
	for _, c := range coordinates {
		parts := strings.Split(c, ":")
		if len(parts) != 3 && len(parts) != 4 {
			return fmt.Errorf("%q is not group:artifact:version[:classifier]", c)
		}
		parts = append(parts, "")
		project.Dependencies = append(project.Dependencies, artifact{parts[0], parts[1], parts[2], parts[3]})
	}
	text, err := xml.Marshal(project)
	if err != nil {
		return err
	}
	work, err := os.MkdirTemp("", "bobbin-maven-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	file := filepath.Join(work, "pom.xml")
	if err := os.WriteFile(file, text, 0o644); err != nil {
		return err
	}
	return run(ctx, "mvn", append([]string{"-B", "-q", "-f", file, copyDependencies, "-DoutputDirectory=" + dir}, flags...)...)
}
