package health

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bobbin-yarn/bobbin/conf/conftest"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// nmSettings reads "key=value key=value", with keys below yarn.nodemanager.
func nmSettings(text string) map[string]string {
	values := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		values["yarn.nodemanager."+key] = value
	}
	return values
}

type node struct {
	*Checker
	changed chan struct{}
}

func start(t *testing.T, settings string, localDirs ...string) node {
	t.Helper()
	cfg := conftest.New(t, nmSettings("disk-health-checker.interval-ms=5 disk-health-checker.disk-utilization-threshold.enabled=false "+settings))
	n := node{changed: make(chan struct{}, 100)}
	var err error
	n.Checker, err = New(t.Context(), cfg, localDirs, []string{t.TempDir()}, func() { n.changed <- struct{}{} }, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(n.Close)
	return n
}

func (n node) await(t *testing.T, healthy bool, report string) {
	t.Helper()
	for s := n.Status(); s.GetIsNodeHealthy() != healthy || s.GetHealthReport() != report; s = n.Status() {
		select {
		case <-n.changed:
		case <-time.After(time.Minute):
			t.Fatalf("status = %v, want %v %q", s, healthy, report)
		}
	}
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path+".new", []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(path+".new", path); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFailedDiskLeavesAndComesBack(t *testing.T) {
	dir := t.TempDir()
	a, b := filepath.Join(dir, "a", "local"), write(t, filepath.Join(dir, "b"), "")
	n := start(t, "", a, b)
	n.await(t, true, "1/2 local-dirs have errors:  [ "+b+" : Not a directory: "+b+" ] ")
	if got := n.ReadableLocalDirs(); !slices.Equal(got, []string{a}) || n.DisksError() != nil {
		t.Errorf("usable = %v, %v", got, n.DisksError())
	}
	if err := os.Remove(b); err != nil {
		t.Fatal(err)
	}
	n.await(t, true, "")
	if got := n.LocalDirs(); !slices.Equal(got, []string{a, b}) {
		t.Errorf("good = %v", got)
	}
}

func TestFullDisksMakeTheNodeUnhealthyButStayReadable(t *testing.T) {
	n := start(t, "disk-health-checker.min-free-space-per-disk-mb=999999999999", t.TempDir())
	if n.Status().GetIsNodeHealthy() || len(n.LocalDirs())+len(n.LogDirs()) > 0 || len(n.ReadableLocalDirs())+len(n.ReadableLogDirs()) != 2 {
		t.Errorf("status = %v, good = %v", n.Status(), n.LocalDirs())
	}
	if err := n.DisksError(); err == nil || !strings.Contains(err.Error(), "Most of the disks failed. 1/1 local-dirs usable space is below") {
		t.Errorf("DisksError = %v", err)
	}
}

func TestFullDiskReturnsOnlyBelowTheLowWatermark(t *testing.T) {
	p := newDiskPolicy(conftest.New(t, nmSettings("disk-health-checker.disk-utilization-watermark-low-per-disk-percentage=80")))
	f := newFolders("local-dirs", []string{"/d"})
	for _, step := range []struct {
		used   uint64
		reason string
	}{{85, ""}, {90, ""}, {91, "used space above threshold of 90.0%"}, {85, "used space above threshold of 80.0%"}, {80, ""}} {
		p.measure = func(string) space { return space{usable: 100 - step.used, total: 100} }
		if f = f.check(t.Context(), p); f.all[0].reason != step.reason {
			t.Errorf("at %d%%: %q, want %q", step.used, f.all[0].reason, step.reason)
		}
	}
}

func TestHungDiskFailsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, release := newDiskPolicy(conftest.New(t, nil)), make(chan struct{})
		p.measure = func(path string) space {
			if path == "/hung" {
				<-release
			}
			return space{usable: 1, total: 1}
		}
		f := newFolders("local-dirs", []string{"/hung", "/fine"}).check(t.Context(), p).check(t.Context(), p)
		if got := f.paths(good); !slices.Equal(got, []string{"/fine"}) {
			t.Errorf("good = %v", got)
		}
		close(release)
		if got := f.check(t.Context(), p).paths(good); len(got) != 2 {
			t.Errorf("after it answers, good = %v", got)
		}
	})
}

func TestScriptVerdicts(t *testing.T) {
	for text, want := range map[string]string{
		"#!/bin/sh\necho fine, no ERROR":                "",
		"#!/bin/sh\necho looking; echo ERROR $1 and $2": "looking\nERROR a b and c\n",
		"#!/bin/sh\necho ERROR; exit 1":                 "",
		"#!/bin/sh\necho ERROR >&2":                     "",
		"printf 'ERROR \\377'":                          "ERROR ?",
		"#!/bin/sh\nseq 100000; echo ERROR late":        "ERROR late\n",
	} {
		s := script{timeout: time.Minute}
		s.program.Path, s.program.Args = write(t, filepath.Join(t.TempDir(), "check"), text), []string{"a b", "c"}
		if got := s.run(t.Context()); got != want {
			t.Errorf("%q: %q, want %q", text, got, want)
		}
	}
	slow := script{timeout: 20 * time.Millisecond}
	slow.program.Path = write(t, filepath.Join(t.TempDir(), "check"), "#!/bin/sh\nsleep 600")
	if got := slow.run(t.Context()); got != "Node health script timed out" {
		t.Errorf("a slow script: %q", got)
	}
}

func TestEveryScriptHasASay(t *testing.T) {
	dir := t.TempDir()
	one, two := write(t, filepath.Join(dir, "one"), "ERROR one"), write(t, filepath.Join(dir, "two"), "ERROR two")
	n := start(t, "health-checker.scripts=a,b,gone health-checker.interval-ms=5 health-checker.run-before-startup=true health-checker.gone.path=/nowhere"+
		" health-checker.a.path=/bin/cat health-checker.a.opts="+one+" health-checker.b.path=/bin/cat health-checker.b.opts="+two, dir)
	if s := n.Status(); s.GetIsNodeHealthy() || s.GetHealthReport() != "ERROR one;ERROR two" {
		t.Errorf("at start: %v", s)
	}
	write(t, one, "")
	n.await(t, false, "ERROR two")
	write(t, two, "")
	n.await(t, true, "")
}

func TestWhatTheNodeOffers(t *testing.T) {
	types, err := resource.NewTypes(resource.Type{Name: "disk", Units: "Mi"})
	if err != nil {
		t.Fatal(err)
	}
	const detecting = "resource.detect-hardware-capabilities=true "
	for settings, want := range map[string]string{
		"": "<memory:8192, vCores:8>",
		"resource.memory-mb=100 resource.cpu-vcores=3 resource-type.disk=2Gi": "<memory:100, vCores:3, disk: 2048Mi>",
		"resource.memory-mb=100 resource-type.memory-mb=1Gi":                  "<memory:1024, vCores:8>",
		detecting: "<memory:8000, vCores:4>",
		detecting + "resource.system-reserved-memory-mb=1000 resource.count-logical-processors-as-cores=true": "<memory:9000, vCores:8>",
		detecting + "resource.percentage-physical-cpu-limit=50 resource.pcores-vcores-multiplier=2.5":         "<memory:8000, vCores:5>",
		detecting + "resource.system-reserved-memory-mb=20000":                                                "more memory than the node has",
		"resource-type.gpu=1":     "yarn.resource-types does not list",
		"resource-type.disk=lots": "yarn.nodemanager.resource-type.disk",
	} {
		offer, err := nodeResource(conftest.New(t, nmSettings(settings)), types, func() hardware { return hardware{10000, 8, 4} })
		got := types.Format(offer)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: %s, want %s", settings, got, want)
		}
	}
	if h := detect(); h.memoryMB < 1 || h.cores < 1 || h.cores > h.processors {
		t.Errorf("this machine: %+v", h)
	}
}
