package compat

import (
	"archive/zip"
	"bytes"
	"flag"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/compat-tests/stock"
)

var updateKeys = flag.Bool("update-keys", false, "rewrite check/stock-keys.txt")

var (
	keyLike     = regexp.MustCompile(`^(yarn|hadoop|mapreduce|mapred|dfs|fs|ipc|io|net|ha|security|ssl|topology)(\.[A-Za-z0-9][\w-]*)+$`)
	defaultName = regexp.MustCompile(`<name>\s*([^<\s]+)\s*</name>`)
	protoName   = regexp.MustCompile(`^hadoop\.(yarn|common|hdfs|mapreduce)\.(\w+\.)*[A-Z]`)
)

// constants yields the short strings of a class file: a tag of 1, two bytes of length, and the text.
func constants(class []byte) (all []string) {
	for found := true; found; {
		if _, class, found = bytes.Cut(class, []byte{1, 0}); len(class) > 0 && int(class[0]) < len(class) {
			if text := class[1 : 1+int(class[0])]; bytes.IndexByte(text, '.') > 0 && keyLike.Match(text) && !protoName.Match(text) {
				all = append(all, string(text))
			}
		}
	}
	return all
}

func keysInJar(t *testing.T, path string, keys map[string]bool) {
	jar, err := zip.OpenReader(path)
	harness.Check(t, err)
	defer jar.Close()
	for _, f := range jar.File {
		isDefaults := strings.HasSuffix(f.Name, "-default.xml")
		if !isDefaults && (!strings.HasSuffix(f.Name, ".class") || strings.Contains(f.Name, "Protos")) {
			continue
		}
		data, err := fs.ReadFile(jar, f.Name)
		harness.Check(t, err)
		if !isDefaults {
			for _, key := range constants(data) {
				keys[key] = true
			}
			continue
		}
		for _, match := range defaultName.FindAllSubmatch(data, -1) {
			keys[string(match[1])] = true
		}
	}
}

func TestCheckKnowsTheKeysInStocksJars(t *testing.T) {
	t.Parallel()
	jars, _ := filepath.Glob(filepath.Join(harness.Hadoop(t).Lib(), "*hadoop-*-"+stock.HadoopVersion+".jar"))
	keys := map[string]bool{}
	for _, jar := range jars {
		keysInJar(t, jar, keys)
	}
	const list = "../check/stock-keys.txt"
	want := strings.Join(slices.Sorted(maps.Keys(keys)), "\n") + "\n"
	if *updateKeys {
		harness.Check(t, os.WriteFile(list, []byte(want), 0o644))
	}
	got, err := os.ReadFile(list)
	harness.Check(t, err)
	if string(got) != want || len(keys) < 2000 {
		t.Errorf("%s does not list the %d keys of the jars; run this test with -update-keys", list, len(keys))
	}
}
