package safeopen_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/bobbin-yarn/bobbin/internal/safeopen"
)

// plantedFolder returns a configured folder, itself a link, in which a user has planted traps.
func plantedFolder(t *testing.T) string {
	t.Helper()
	base := t.TempDir()
	in := func(name string) string { return filepath.Join(base, name) }
	if err := errors.Join(
		os.MkdirAll(in("disk/app"), 0o700),
		os.WriteFile(in("disk/app/stdout"), []byte("hello"), 0o600),
		os.WriteFile(in("outside"), []byte("secret"), 0o600),
		os.Symlink("disk", in("configured")),
		os.Symlink("stdout", in("disk/app/link")),
		os.Symlink("app", in("disk/alias")),
		syscall.Mkfifo(in("disk/app/pipe"), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	return in("configured")
}

func TestOpensAUsersFile(t *testing.T) {
	file, err := safeopen.Open(plantedFolder(t), "app/stdout", os.Getuid())
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if content, _ := io.ReadAll(file); string(content) != "hello" || file.Size != 5 {
		t.Errorf("read %q of size %d", content, file.Size)
	}
}

func TestRefusesTraps(t *testing.T) {
	root := plantedFolder(t)
	for _, path := range []string{"app/link", "alias/stdout", "app/pipe", "app", "../outside", "app/../../outside", root + "/app/stdout", ""} {
		if _, err := safeopen.Open(root, path, os.Getuid()); !errors.Is(err, safeopen.ErrUnsafe) {
			t.Errorf("%q: got %v, want a refusal", path, err)
		}
	}
	if _, err := safeopen.Open(root, "app/stdout", os.Getuid()+1); !errors.Is(err, safeopen.ErrUnsafe) {
		t.Errorf("another owner's file: got %v, want a refusal", err)
	}
	if _, err := safeopen.Open(root, "app/absent", os.Getuid()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: got %v", err)
	}
}

func TestListsAFolderRepeatedly(t *testing.T) {
	dir, err := safeopen.OpenDir(plantedFolder(t), "app")
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	for range 2 {
		if names, err := dir.Names(); err != nil || !slices.Equal(names, []string{"link", "pipe", "stdout"}) {
			t.Errorf("got %v, %v", names, err)
		}
	}
}
