package unpack

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var modified = time.Unix(1_600_000_000, 0)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tarOf makes an archive from lines: "dir/", "link -> target", "link => target"
// for a hard link, or the name of a file, which then holds its name.
func tarOf(script string) []byte {
	var buf bytes.Buffer
	w := tar.NewWriter(&buf)
	for line := range strings.SplitSeq(script, "\n") {
		h := &tar.Header{Name: line, Size: int64(len(line)), ModTime: modified}
		if name, target, ok := strings.Cut(line, " -> "); ok {
			h = &tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
		} else if name, target, ok := strings.Cut(line, " => "); ok {
			h = &tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: target}
		} else if strings.HasSuffix(line, "/") {
			h.Size = 0
		}
		if w.WriteHeader(h) == nil && h.Size > 0 {
			_, _ = io.WriteString(w, line)
		}
	}
	_ = w.Close()
	return buf.Bytes()
}

func zipOf(t testing.TB, names ...string) []byte {
	var buf bytes.Buffer
	w := zip.NewWriter(&buf)
	for _, name := range names {
		f, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: modified})
		must(t, err)
		_, _ = io.WriteString(f, name) // a folder takes none
	}
	must(t, w.Close())
	return buf.Bytes()
}

// sandbox returns a folder to unpack into. When the test ends, it checks that
// the folder around it, and the file "victim" there, are as they were.
func sandbox(t *testing.T) *os.Root {
	outer := t.TempDir()
	victim := filepath.Join(outer, "victim")
	must(t, os.WriteFile(victim, []byte("intact"), 0o600))
	must(t, os.Mkdir(filepath.Join(outer, "dest"), 0o700))
	root, err := os.OpenRoot(filepath.Join(outer, "dest"))
	must(t, err)
	t.Cleanup(func() {
		must(t, root.Close())
		entries, _ := os.ReadDir(outer)
		content, _ := os.ReadFile(victim)
		if info, _ := os.Stat(victim); len(entries) != 2 || string(content) != "intact" || info.ModTime().Equal(modified) {
			t.Errorf("the archive reached outside: %v, victim holds %q", entries, content)
		}
	})
	return root
}

func wantFile(t *testing.T, root *os.Root, name, content string) {
	t.Helper()
	got, err := root.ReadFile(name)
	must(t, err)
	if info, _ := root.Stat(name); string(got) != content || !info.ModTime().Equal(modified) {
		t.Errorf("%s holds %q of %v, want %q", name, got, info.ModTime(), content)
	}
}

func unzip(ctx context.Context, root *os.Root, archive []byte) error {
	return Zip(ctx, root, bytes.NewReader(archive), int64(len(archive)), func(string) bool { return true })
}

func TestTarKeepsLinksAndTimes(t *testing.T) {
	root := sandbox(t)
	script := "./\nlib/a\nlib64 -> lib\nlib64/b\nhard => lib/a\nlib/a => lib/a\n/rooted\nbin/python -> /usr/bin/python3\nempty/"
	must(t, Tar(t.Context(), root, bytes.NewReader(tarOf(script))))
	wantFile(t, root, "lib/b", "lib64/b")
	wantFile(t, root, "hard", "lib/a")
	wantFile(t, root, "rooted", "/rooted")
	if target, err := root.Readlink("bin/python"); target != "/usr/bin/python3" {
		t.Errorf("link points at %q: %v", target, err)
	}
}

var escapes = []string{
	"../victim",
	"a/../../new",
	"out -> ..\nout/victim",
	"out -> ..\nout/new/",
	"hard => ../victim",
	"out -> ..\nhard => out/victim",
	"a/\na -> ..\na/victim",
}

func TestTarCannotEscape(t *testing.T) {
	for _, script := range escapes {
		if err := Tar(t.Context(), sandbox(t), bytes.NewReader(tarOf(script))); err == nil {
			t.Errorf("%q was accepted", script)
		}
	}
}

func TestLaterEntryReplacesALink(t *testing.T) {
	root := sandbox(t)
	must(t, Tar(t.Context(), root, bytes.NewReader(tarOf("f -> ../victim\nf"))))
	wantFile(t, root, "f", "f")
}

func TestTarGzipChecksItsSum(t *testing.T) {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	_, _ = w.Write(tarOf("f"))
	must(t, w.Close())
	padded := append(buf.Bytes(), make([]byte, 512)...)
	must(t, TarGzip(t.Context(), sandbox(t), bytes.NewReader(padded)))
	padded[buf.Len()-5]++
	if err := TarGzip(t.Context(), sandbox(t), bytes.NewReader(padded)); err == nil {
		t.Error("a wrong checksum was accepted")
	}
}

func TestZip(t *testing.T) {
	root := sandbox(t)
	must(t, unzip(t.Context(), root, zipOf(t, "d/", "d/e/f", "g")))
	wantFile(t, root, "d/e/f", "d/e/f")
	wantFile(t, root, "g", "g")
	for _, bad := range [][]byte{zipOf(t, "../victim"), []byte("not a zip"), zipOf(t, "a")[:40]} {
		if err := unzip(t.Context(), sandbox(t), bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

// brief stops an input that expands to gigabytes.
func brief(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func FuzzTar(f *testing.F) {
	for _, script := range escapes {
		f.Add(script, tarOf(script))
	}
	f.Fuzz(func(t *testing.T, script string, raw []byte) {
		// Mutated bytes seldom pass a header's checksum, so the script does the searching.
		_ = Tar(brief(t), sandbox(t), bytes.NewReader(tarOf(script)))
		_ = Tar(brief(t), sandbox(t), bytes.NewReader(raw))
	})
}

func FuzzZip(f *testing.F) {
	f.Add(zipOf(f, "d/", "d/f", "../victim"))
	f.Fuzz(func(t *testing.T, raw []byte) { _ = unzip(brief(t), sandbox(t), raw) })
}
