// Package conftest builds configurations for tests.
package conftest

import (
	"path/filepath"
	"testing"

	"github.com/bobbin-yarn/bobbin/conf"
)

// New returns a configuration of values over the defaults, with no files.
func New(t testing.TB, values map[string]string) *conf.Config {
	t.Helper()
	cfg, err := conf.FromMap(values)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

// Dir writes values as the yarn-site.xml of a new folder, and returns the folder.
func Dir(t testing.TB, values map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	if err := conf.WriteSite(filepath.Join(dir, "yarn-site.xml"), values); err != nil {
		t.Fatal(err)
	}
	return dir
}
