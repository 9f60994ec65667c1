package logformat

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/conf/conftest"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/internal/logformat/internal/tfile"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

var header = Header{
	App: ids.App{Cluster: 1700000000000, Number: 10042}, Node: ids.Node{Host: "n1", Port: 45},
	User: "ann", ACLs: map[string]string{"VIEW_APP": "bob staff"},
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t testing.TB, root, format string, more map[string]string) *Store {
	settings := map[string]string{
		conf.LogRoot.Name(): root, conf.LogFormats.Name(): format, conf.LogFormatClass.For("IFile").Name(): ifileClass,
	}
	maps.Copy(settings, more)
	cfg := conftest.New(t, settings)
	s, err := NewStore(cfg, hadoopfs.NewPool(cfg))
	must(t, err)
	return s
}

// text is a log, by its container's counter.
type text struct {
	container     int64
	name, content string
}

func logsOf(texts ...text) Logs {
	return func(yield func(Log, error) bool) {
		for _, x := range texts {
			id := header.App.Attempt(1).Container(0, x.container)
			if !yield(Log{id, x.name, int64(len(x.content)), time.Now(), strings.NewReader(x.content)}, nil) {
				return
			}
		}
	}
}

func collect(texts *[]text) func(Log) error {
	return func(log Log) error {
		content, err := io.ReadAll(log.Content)
		*texts = append(*texts, text{log.Container.Counter(), log.Name, string(content)})
		return err
	}
}

func readAll(t *testing.T, s *Store, owner string, want func(ids.Container) bool) (texts []text) {
	t.Helper()
	files, err := s.Find(t.Context(), hadoopfs.Identity{}, header.App, owner)
	must(t, err)
	for _, f := range files {
		must(t, f.Read(t.Context(), want, collect(&texts)))
	}
	return texts
}

func eachFormat(t *testing.T, more map[string]string, test func(*testing.T, *Store)) {
	for _, format := range []string{"TFile", "IFile"} {
		for _, compression := range []string{"none", "gz"} {
			settings := map[string]string{conf.LogCompression.Name(): compression}
			maps.Copy(settings, more)
			t.Run(format+"/"+compression, func(t *testing.T) { test(t, newStore(t, t.TempDir(), format, settings)) })
		}
	}
}

func TestRandomLogsComeBackWhole(t *testing.T) {
	source := rand.NewChaCha8([32]byte{1})
	var texts, even []text
	for i := range int64(40) {
		content := make([]byte, (1<<rand.New(source).IntN(20))-1)
		_, _ = source.Read(content)
		texts = append(texts, text{1 + i/3, fmt.Sprint("é😀", i), string(content)})
		if texts[i].container%2 == 0 {
			even = append(even, texts[i])
		}
	}
	eachFormat(t, nil, func(t *testing.T, s *Store) {
		must(t, s.NewUploader(header, hadoopfs.Identity{}, false).Upload(t.Context(), logsOf(texts...)))
		if !slices.Equal(readAll(t, s, "ann", nil), texts) {
			t.Error("the logs differ")
		}
		if !slices.Equal(readAll(t, s, "", func(c ids.Container) bool { return c.Counter()%2 == 0 }), even) {
			t.Error("the chosen containers' logs differ")
		}
	})
}

func TestFailedUploadHidesNothingAndShowsNothing(t *testing.T) {
	eachFormat(t, nil, func(t *testing.T, s *Store) {
		u := s.NewUploader(header, hadoopfs.Identity{}, true)
		want := []text{{1, "a", "one"}, {1, "a", "two"}, {2, "b", "three"}}
		must(t, u.Upload(t.Context(), logsOf(want[0])))
		must(t, u.Upload(t.Context(), logsOf(want[1])))
		noise := io.LimitReader(rand.NewChaCha8([32]byte{}), 1<<20)
		short := func(yield func(Log, error) bool) {
			yield(Log{Container: header.App.Attempt(1).Container(0, 1), Size: 2 << 20, Content: noise}, nil)
		}
		if err := u.Upload(t.Context(), short); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("got %v", err)
		}
		must(t, u.Upload(t.Context(), logsOf(want[2])))
		if got := readAll(t, s, "ann", nil); !slices.Equal(got, want) {
			t.Errorf("got %v", got)
		}
	})
}

func TestRollingKeepsFewFiles(t *testing.T) {
	eachFormat(t, map[string]string{conf.LogFilesPerApp.Name(): "2"}, func(t *testing.T, s *Store) {
		u, want := s.NewUploader(header, hadoopfs.Identity{}, true), []text{{1, "a", "1"}, {1, "a", "2"}, {1, "a", "3"}}
		for _, x := range want {
			must(t, u.Upload(t.Context(), logsOf(x)))
		}
		wantFiles := 1
		if !s.formats[0].indexed {
			want, wantFiles = want[1:], 2
		}
		files, _ := os.ReadDir(s.formats[0].appDir(bucketed, "ann", header.App).Path)
		if got := readAll(t, s, "ann", nil); !slices.Equal(got, want) || len(files) != wantFiles {
			t.Errorf("got %v in %v", got, files)
		}
	})
}

func TestEveryLayoutIsWrittenAndRead(t *testing.T) {
	root := filepath.Join(t.TempDir(), "logs")
	for layout, dir := range map[string]string{"bucketed": "bucket-logs-tfile/0042", "named": "logs-tfile", "plain": "logs"} {
		s := newStore(t, root, "TFile", map[string]string{conf.LogLayout.Name(): layout})
		must(t, s.CreateRoot(t.Context(), func() string { return fmt.Sprint(os.Getgid()) }))
		for range 2 { // as after a restart, which must not overwrite
			must(t, s.NewUploader(header, hadoopfs.Identity{}, false).Upload(t.Context(), logsOf(text{1, "a", layout})))
		}
		file := filepath.Join("ann", dir, header.App.String(), "n1_45")
		for name, want := range map[string]fs.FileMode{".": fs.ModeDir | rootMode, "ann": fs.ModeDir | 0o770, file: 0o640} {
			if info, err := os.Stat(filepath.Join(root, name)); err != nil || info.Mode() != want {
				t.Errorf("%s: %v, %v; want mode %v", name, info, err, want)
			}
		}
	}
	s := newStore(t, root, "IFile,TFile", nil)
	if got := readAll(t, s, "ann", nil); len(got) != 6 {
		t.Errorf("got %v", got)
	}
	if _, err := s.Find(t.Context(), hadoopfs.Identity{}, header.App, "bob"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("another user's logs: %v", err)
	}
}

func TestLayoutFollowsTheInstalledHadoop(t *testing.T) {
	for version, want := range map[string]layout{
		"2.10.2": plain, "3.1.1.3.1.4.0-315": plain, "3.1.4": named, "3.2.0": plain, "3.2.4": named, "3.3.0": bucketed, "tests": bucketed,
	} {
		home := t.TempDir()
		must(t, os.WriteFile(filepath.Join(home, "hadoop-yarn-common-"+version+".jar"), nil, 0o600))
		t.Setenv("HADOOP_YARN_HOME", home)
		cfg, err := conf.Load(t.Context(), conftest.Dir(t, nil), conf.NodeManager)
		must(t, err)
		if got := layoutFor(cfg); got != want {
			t.Errorf("%s: %s, want %s", version, got, want)
		}
	}
}

func TestMemoryDoesNotGrowWithTheLog(t *testing.T) {
	const size = 32 << 20
	eachFormat(t, nil, func(t *testing.T, s *Store) {
		zeros, err := os.Open("/dev/zero")
		must(t, err)
		defer zeros.Close()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		must(t, s.NewUploader(header, hadoopfs.Identity{}, false).Upload(t.Context(), func(yield func(Log, error) bool) {
			yield(Log{Container: header.App.Attempt(1).Container(0, 1), Size: size, Content: zeros}, nil)
		}))
		files, err := s.Find(t.Context(), hadoopfs.Identity{}, header.App, "ann")
		must(t, err)
		var read int64
		must(t, files[0].Read(t.Context(), nil, func(log Log) (err error) {
			read, err = io.Copy(io.Discard, log.Content)
			return err
		}))
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; read != size || used > 4<<20 {
			t.Errorf("read %d bytes, allocating %d", read, used)
		}
	})
}

func FuzzReaders(f *testing.F) {
	for _, compression := range []tfile.Compression{tfile.None, tfile.Zlib} {
		var tf, indexed bytes.Buffer
		logs := logsOf(text{1, "stdout", "hello"}, text{2, "stderr", ""})
		must(f, writeTFile(&tf, header, compression, logs))
		_, err := ifile{}.write(&indexed, header, compression, logs)
		must(f, err)
		f.Add(tf.Bytes())
		f.Add(indexed.Bytes())
	}
	f.Add(encodeGuard("n1_45", 1))
	f.Fuzz(func(t *testing.T, data []byte) {
		all := func(ids.Container) bool { return true }
		visit := func(log Log) error {
			n, err := io.Copy(io.Discard, log.Content)
			if err == nil && n != log.Size {
				t.Errorf("%d bytes of a log of %d, and no error", n, log.Size)
			}
			return err
		}
		_ = readTFile(bytes.NewReader(data), int64(len(data)), time.Time{}, all, visit)
		_ = readIFile(bytes.NewReader(data), int64(len(data)), header.App, all, visit)
		decodeGuard(data)
	})
}
