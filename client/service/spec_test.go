package service

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

const fullFile = `name: shop
queue: web
acl: {view: "*", modify: " ops"}
env: {MODE: 010, HERE: }
files: [spec.go]
components:
  front:
    command: [./serve, --cache, no]
    count: 3
    memory: 2g
    vcores: 2
    resources: {yarn.io/gpu: 1}
    archives: &archives
      - hdfs:///apps/shop.tgz#shop
    ports: [http, admin]
    needs: store
  store:
    command: |
      cd shop
      exec ./store
    archives: *archives
    env: {MODE: ""}
`

func TestAFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	t.Setenv("HERE", "mine")
	files, archives := []string{must(filepath.Abs("spec.go")) + "#spec.go"}, []string{"hdfs:///apps/shop.tgz#shop"}
	want := &Spec{Name: "shop", Queue: "web", View: "*", Modify: " ops", Components: []Component{{
		Name: "front", Command: []string{"./serve", "--cache", "no"}, Count: 3, MemoryMB: 2048, VCores: 2, Resources: []string{"yarn.io/gpu=1"},
		Ports: []string{"http", "admin"}, Needs: []string{"store"}, where: "shop.yaml:7",
		Contents: Contents{[]string{"MODE=010", "HERE=mine"}, files, archives},
	}, {
		Name: "store", Command: []string{"bash", "-c", "cd shop\nexec ./store\n"}, Count: 1, MemoryMB: 512, VCores: 1, where: "shop.yaml:17",
		Contents: Contents{[]string{"MODE=010", "HERE=mine", "MODE="}, files, archives},
	}}}
	for _, text := range []string{fullFile, "\ufeff" + strings.ReplaceAll(fullFile, "\n", "\r\n"), fullFile + "---\n"} {
		if got, err := parse("shop.yaml", []byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v\nwant %+v", got, err, want)
		}
	}
}

func TestEachFaultIsNamedWithItsLine(t *testing.T) {
	const start = "name: a\ncomponents:\n  c:\n    command: x\n"
	for text, want := range map[string]string{
		"":                                       "f is empty",
		"- a":                                    "f:1: the service must be lines of key: value",
		"queue: q":                               "f:1: the service needs name and components",
		"name: a\ncomponents: {}":                "f:2: a service has from 1 to 100 components",
		"name: a\ncomponents:\n  c: {count: 1}":  "f:3: component c needs command",
		"name: a\ncomponents:\n  c: {command: }": "f:3: the command is empty",
		"name: a\n\tqueue: q":                    "f:2: found a tab character",
		"name:\u00a0a\nqueue: q":                 "f:2: mapping values are not allowed in this context; line 1 has a tab or a no-break space",
		"```yaml":                                "f:1: found character that cannot start any token",
		start + "    cuont: 2":                   `f:5: component c has no key "cuont"; its keys are archives, command, count,`,
		start + "    count: -1":                  `f:5: want a whole number from 0 to 1000, not "-1"`,
		start + "    memory: lots":               `f:5: want a number of MiB or a size such as 2g, not "lots"`,
		start + "    memory: 0":                  `f:5: want a number of MiB`,
		start + "    command: y":                 `f:5: "command" is given twice, first in line 4`,
		start + "    needs: [c,\n      d]":       `f:6: no component is called "d"`,
		start + "    ports: [8080]":              `f:5: "8080" is no name`,
		start + "    ports: [a, a]":              `f:5: "a" is given twice`,
		start + "    env: {A-B: 1}":              `f:5: a shell accepts no variable called "A-B"`,
		start + "    env: {NOT_SET_HERE: }":      "f:5: NOT_SET_HERE has no value",
		start + "    env: {A: \"\\0\"}":          "f:5: no program can receive a NUL byte",
		start + "    env: {A: [1]}":              "f:5: want a single value",
		start + "    files: absent":              "absent: no such file",
		start + "    files: a#../b":              `f:5: a cannot appear in the container as "../b"`,
		start + "    files: x:/a\nfiles: y:/a":   `f:5: x:/a cannot appear in the container as "a"`,
		start + "  d: {command: x, count: 1000}": "f:5: the counts add up to more than 1000",
		start + "---\nname: b":                   "f:5: a file describes one service",
		start + "    count: x\n    vcores: 0":    "not \"x\"\nf:6: want a whole number from 1",
		strings.Repeat("#", MaxFileBytes+1):      "f is larger than 64 KiB",
	} {
		_, err := parse("f", []byte(text))
		wantError(t, err, want)
	}
}

func TestTheExampleReads(t *testing.T) {
	dir := t.TempDir()
	check(os.CopyFS(dir, os.DirFS("../../examples/storm")))
	check(os.MkdirAll(dir+"/lib", 0o755))
	if spec, err := ReadFile(dir + "/service.yaml"); err != nil || len(spec.Components) != 3 {
		t.Errorf("got %v, %v", spec, err)
	}
}

func TestEitherJoinsLists(t *testing.T) {
	for lists, want := range map[[2]string]string{
		{"", ""}: " ", {"a g", "b,c"}: "a,b,c g", {" g", " h"}: " g,h", {"a", " *"}: "*",
	} {
		if got := either(lists[:]...); got != want {
			t.Errorf("%q gives %q, want %q", lists, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(fullFile))
	f.Add([]byte("&a {name: *a, components: {c: *a, *a : x}}"))
	f.Fuzz(func(t *testing.T, text []byte) {
		spec, err := parse("f", text)
		if err != nil {
			return
		}
		counts := map[string]int{}
		for _, c := range spec.Components {
			if counts[c.Name] = c.Count; len(c.Command) == 0 || c.MemoryMB < 1 || strings.ContainsRune(fmt.Sprint(c.Command, c.Env), 0) {
				t.Errorf("accepted %+v", c)
			}
		}
		if err := checkCounts(counts); err != nil || len(counts) == 0 || len(counts) != len(spec.Components) {
			t.Errorf("accepted %+v: %v", spec, err)
		}
	})
}
