package compat

import (
	"archive/zip"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/compat-tests/stock"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/conf/conftest"
)

func defaultsInJar(t *testing.T, module, name string) []conf.Setting {
	jars, _ := filepath.Glob(filepath.Join(harness.Hadoop(t).Lib(), "*hadoop-"+module+"-"+stock.HadoopVersion+".jar"))
	if len(jars) != 1 {
		t.Fatalf("jars of %s: %v", module, jars)
	}
	jar, err := zip.OpenReader(jars[0])
	harness.Check(t, err)
	defer jar.Close()
	text, err := fs.ReadFile(jar, name)
	harness.Check(t, err)
	cfg, err := conf.LoadFile(harness.WriteFile(t, filepath.Join(t.TempDir(), name), string(text)))
	harness.Check(t, err)
	return cfg.Prefixed("")
}

func TestDefaultsAreThoseOfStocksJars(t *testing.T) {
	t.Parallel()
	ours, stocks := conftest.New(t, nil), map[string]string{}
	for module, name := range map[string]string{
		"common": "core-default.xml", "hdfs": "hdfs-default.xml", "mapreduce-client-core": "mapred-default.xml", "yarn-common": "yarn-default.xml",
	} {
		for _, s := range defaultsInJar(t, module, name) {
			want := strings.Join(strings.Fields(s.Raw), " ")
			got, _ := ours.Lookup(s.Key)
			if got.Key != s.Key || strings.Contains(s.Key, "%s") {
				continue // a deprecated name, or a template
			}
			if stocks[s.Key] = want; want != "" && got.Raw != want {
				t.Errorf("%s defaults to %q, and in %s to %q", s.Key, got.Raw, name, want)
			}
		}
	}
	if len(stocks) < 1000 {
		t.Errorf("found only %d defaults", len(stocks))
	}
	for _, d := range conf.Declared() {
		if want := stocks[d.Name]; want != "" && !d.Means(want) {
			t.Errorf("the typed key %s defaults to %q, and in stock to %q", d.Name, d.Default, want)
		}
	}
}
