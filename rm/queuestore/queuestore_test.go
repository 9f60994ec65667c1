package queuestore

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/conf/conftest"
)

const root = conf.CapacityPrefix + "root."

func TestChanges(t *testing.T) {
	before := values{root + "queues": "a, ab", root + "a.capacity": "50", root + "ab.capacity": "50", root + "ab.ordering-policy": "fair"}
	after, err := Change{
		Remove: []string{"root.a"}, Add: []QueueChange{{"root.ab.x", values{"capacity": "100"}}},
		Update: []QueueChange{{"root.ab", values{"capacity": "100", "state": ""}}},
	}.Apply(before)
	want := values{root + "queues": "ab", root + "ab.capacity": "100", root + "ab.queues": "x", root + "ab.x.capacity": "100"}
	if err != nil || !maps.Equal(after, want) || len(before) != 4 {
		t.Errorf("got %v, %v", after, err)
	}
	for text, change := range map[string]Change{
		"Can't remove queue root": {Remove: []string{"root"}},
		"Queue root.b not found":  {Remove: []string{"root.b"}},
		"Can't add existing":      {Add: []QueueChange{{Path: "root.a"}}},
		"Can't add invalid":       {Add: []QueueChange{{Path: "root.b,c"}}},
		"longer than 30 KiB":      {Global: values{root + "x": strings.Repeat("x", 40<<10)}},
	} {
		if _, err := change.Apply(before); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("want %q, got %v", text, err)
		}
	}
}

// The folder fs and the file CONF_STORE were written by Hadoop 3.4.2, and the folder leveldb is the first version of our own format.
func TestStoredFixturesAreReadAndCarriedOn(t *testing.T) {
	for kind, key := range map[string]string{"fs": conf.QueueStoreFolder.Name(), "leveldb": conf.QueueStoreLocal.Name()} {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS(filepath.Join("testdata", kind))); err != nil {
			t.Fatal(err)
		}
		store := Open(conftest.New(t, values{conf.QueueStore.Name(): kind, key: dir, conf.QueueStoreVersions.Name(): "1"}), nil)
		s, err := store.Load(t.Context())
		if err != nil || s.Version != 2 || s.Values[root+"ml.capacity"] != "10" {
			t.Fatalf("%s: %+v, %v", kind, s, err)
		}
		for s.Version < 6 {
			s = Snapshot{values{root + "queues": "<é>", root + "empty": ""}, s.Version + 1}
			if err := store.Save(t.Context(), s); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := store.Load(t.Context()); err != nil || got.Version != 6 || !maps.Equal(got.Values, s.Values) {
			t.Errorf("%s: %+v, %v", kind, got, err)
		}
		if kept, _ := filepath.Glob(dir + "/" + snapshotPrefix + "*"); len(kept) > 2 {
			t.Errorf("%s keeps %v", kind, kept)
		}
	}
}

func FuzzDecodeValues(f *testing.F) {
	stock, err := os.ReadFile("testdata/CONF_STORE")
	if values, _ := decodeValues(stock); err != nil || values[root+"ml.capacity"] != "10" {
		f.Fatalf("stock's node holds %v, %v", values, err)
	}
	f.Add(stock)
	f.Fuzz(func(t *testing.T, data []byte) {
		if values, err := decodeValues(data); err == nil && len(data) < maxValueBytes/3 {
			if again, err := decodeValues(encodeValues(values)); err != nil || len(again) > len(values) {
				t.Errorf("%v became %v, %v", values, again, err)
			}
		}
	})
}
