package hadoopfs

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestQualify(t *testing.T) {
	pool := newPool(t, map[string]string{"fs.defaultFS": "hdfs://nn:9000/"})
	for in, want := range map[string]string{
		"/tmp/logs/":         "hdfs://nn:9000/tmp/logs",
		"hdfs:///a/../b":     "hdfs://nn:9000/b",
		"HDFS://other/a b%":  "hdfs://other/a b%",
		"hdfs://[::1]:1/a:b": "hdfs://[::1]:1/a:b",
		"file:///a":          "file:/a",
	} {
		got, err := pool.Qualify(in)
		if err != nil || got.String() != want || LocationFromProto(got.Proto()) != got {
			t.Errorf("Qualify(%q) = %v, %v; want %s", in, got, err, want)
		}
	}
	if _, err := pool.Qualify("relative"); err == nil {
		t.Error("a relative HDFS path was accepted")
	}
}

func TestUnknownSchemeFailsByName(t *testing.T) {
	_, err := newPool(t, nil).FileSystem(ParseLocation("abfs://bucket/key"), Identity{})
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), `"abfs"`) {
		t.Fatalf("got %v", err)
	}
}

func TestLocalFilesGetExactModes(t *testing.T) {
	ctx, files := t.Context(), defaultFS(t, newPool(t, nil), Identity{})
	dir := filepath.Join(t.TempDir(), "a", "b")
	must(t, files.MkdirAll(ctx, dir, 0o777|fs.ModeSticky))
	w, err := files.Create(ctx, dir+"/tmp", 0o666)
	must(t, err)
	_, err = io.WriteString(w, "text")
	must(t, errors.Join(err, w.Close(), files.Rename(ctx, dir+"/tmp", dir+"/f")))
	if _, err := files.Create(ctx, dir+"/f", 0o666); !errors.Is(err, fs.ErrExist) {
		t.Errorf("creating it again: %v", err)
	}
	parent, err := files.Stat(ctx, filepath.Dir(dir))
	must(t, err)
	list, err := files.List(ctx, dir)
	must(t, err)
	if parent.Mode != fs.ModeDir|fs.ModeSticky|0o777 || len(list) != 1 || list[0].Mode != 0o666 || list[0].Size != 4 {
		t.Errorf("got %+v holding %+v", parent, list)
	}
}

func TestOpeningAFIFODoesNotHang(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	must(t, syscall.Mkfifo(fifo, 0o600))
	if _, err := (localFS{}).Open(t.Context(), fifo); !errors.Is(err, errNotRegular) {
		t.Fatalf("got %v", err)
	}
}

func FuzzParseLocation(f *testing.F) {
	f.Add("hdfs://host:8020/a/b")
	f.Fuzz(func(t *testing.T, text string) {
		l := ParseLocation(text)
		if back := LocationFromProto(l.Proto()); back.Path != l.Path {
			t.Errorf("%+v came back as %+v", l, back)
		}
	})
}
