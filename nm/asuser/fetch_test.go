package asuser

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/localizer"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fetchThrough has a worker in this process fetch a path as if it were remote.
func fetchThrough(ctx context.Context, t testing.TB, files localizer.Files, path string, kind pb.LocalResourceType) (localizer.Job, outcome) {
	t.Helper()
	info, err := os.Stat(path)
	check(t, err)
	job := localizer.Job{LocalDir: t.TempDir(), ID: "1", Resource: localizer.Resource{
		Source: hadoopfs.Location{Scheme: "hdfs", Path: path}, Timestamp: info.ModTime().UnixMilli(), Type: kind, Visibility: pb.LocalResourceVisibility_PRIVATE,
	}}
	control, theirs, err := socketPair(syscall.SOCK_SEQPACKET)
	check(t, err)
	defer control.Close()
	fd, err := syscall.Dup(int(theirs.Fd()))
	check(t, errors.Join(err, theirs.Close()))
	go func() { _ = work(fd) }()
	out, err := (&worker{control: control}).call(ctx, order{Fetch: &fetchOrder{job, true}}, files)
	check(t, err)
	return job, out
}

func TestFoldersCrossWhole(t *testing.T) {
	random, source := rand.NewChaCha8([32]byte{9}), t.TempDir()
	want, total := map[string][]byte{}, 0
	for i, size := range []int{0, 1, 4096, contentFrame - 1, contentFrame, 3*contentFrame + 7} {
		name := filepath.Join(strings.Repeat("d/", i), "f")
		want[name], total = make([]byte, size), total+size
		_, _ = random.Read(want[name])
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(source, name)), 0o755))
		check(t, os.WriteFile(filepath.Join(source, name), want[name], 0o644))
	}
	job, out := fetchThrough(t.Context(), t, hadoopfs.LocalDisk(), source, pb.LocalResourceType_FILE)
	if out != (outcome{Size: int64(total)}) {
		t.Fatalf("got %+v, want %d bytes", out, total)
	}
	for name, content := range want {
		if got, err := os.ReadFile(filepath.Join(job.Dir(), filepath.Base(source), name)); err != nil || !bytes.Equal(got, content) {
			t.Errorf("%s has %d bytes of %d: %v", name, len(got), len(content), err)
		}
	}
}

func TestAWorkerMayStopReadingEarly(t *testing.T) {
	var archive bytes.Buffer
	check(t, tar.NewWriter(&archive).Close())
	for name, c := range map[string]struct {
		start  []byte
		failed bool
	}{"padded.tar": {archive.Bytes(), false}, "bad.tgz": {[]byte("not gzip at all"), true}} {
		path := filepath.Join(t.TempDir(), name)
		check(t, os.WriteFile(path, append(c.start, make([]byte, 16<<20)...), 0o644))
		if _, out := fetchThrough(t.Context(), t, hadoopfs.LocalDisk(), path, pb.LocalResourceType_ARCHIVE); strings.Contains(out.Error, "unpacking") != c.failed {
			t.Errorf("%s gives %+v", name, out)
		}
	}
}

// withContent is the local disk, but every file reads as the one reader.
type withContent struct {
	localizer.Files
	content io.Reader
}

type fileWithContent struct {
	hadoopfs.File
	content io.Reader
}

func (f fileWithContent) Read(p []byte) (int, error) { return f.content.Read(p) }

func (w withContent) Open(ctx context.Context, path string) (hadoopfs.File, error) {
	file, err := w.Files.Open(ctx, path)
	return fileWithContent{file, w.content}, err
}

type cancelling func()

func (c cancelling) Read(p []byte) (int, error) {
	c()
	return len(p), nil
}

func TestABrokenOrCancelledFetchLeavesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	check(t, os.WriteFile(path, nil, 0o644))
	ctx, cancel := context.WithCancel(t.Context())
	for _, c := range []struct {
		rest io.Reader
		want string
	}{{iotest.ErrReader(io.ErrUnexpectedEOF), "unexpected EOF"}, {cancelling(cancel), "canceled"}} {
		files := withContent{hadoopfs.LocalDisk(), io.MultiReader(bytes.NewReader(make([]byte, 1<<20)), c.rest)}
		job, out := fetchThrough(ctx, t, files, path, pb.LocalResourceType_FILE)
		if left, _ := os.ReadDir(job.LocalDir); !strings.Contains(out.Error, c.want) || len(left) > 0 {
			t.Errorf("got %+v with %v left, want %s", out, left, c.want)
		}
	}
}

func BenchmarkRemoteFetch(b *testing.B) {
	path := filepath.Join(b.TempDir(), "f")
	check(b, os.WriteFile(path, make([]byte, 64<<20), 0o644))
	b.SetBytes(64 << 20)
	for b.Loop() {
		job, _ := fetchThrough(b.Context(), b, hadoopfs.LocalDisk(), path, pb.LocalResourceType_FILE)
		check(b, os.RemoveAll(job.Dir()))
	}
}

func FuzzReadReport(f *testing.F) {
	var seed bytes.Buffer
	check(f, send(&seed, report{Question: askOpen, Path: "/a"}))
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		if r, err := readReport(bytes.NewReader(data)); err == nil && len(r.Path)+len(r.Error) > 3*min(len(data), maxReport) {
			t.Errorf("read %+v", r)
		}
	})
}
