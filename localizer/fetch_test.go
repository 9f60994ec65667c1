package localizer

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

const (
	public  = pb.LocalResourceVisibility_PUBLIC
	private = pb.LocalResourceVisibility_PRIVATE
	perApp  = pb.LocalResourceVisibility_APPLICATION
	file    = pb.LocalResourceType_FILE
	archive = pb.LocalResourceType_ARCHIVE
	pattern = pb.LocalResourceType_PATTERN
)

var ann = Owner{User: "ann", App: ids.App{Cluster: 1, Number: 1}}

type resources = map[string]*pb.LocalResource

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// node is a cache on one local folder, and a public folder of sources.
type node struct {
	*Cache
	t              *testing.T
	local, sources string
}

func newNode(t *testing.T, adjust func(*Options)) *node {
	cfg, err := conf.FromMap(nil)
	must(t, err)
	n := &node{t: t, local: t.TempDir(), sources: t.TempDir()}
	must(t, os.Chmod(n.sources, 0o755))
	must(t, os.Chmod(filepath.Dir(n.sources), 0o755))
	options := FromConfig(cfg, NewFetcher(hadoopfs.NewPool(cfg)), func() []string { return []string{n.local} }, slog.New(slog.DiscardHandler)).options
	if adjust != nil {
		adjust(&options)
	}
	n.Cache = New(options)
	t.Cleanup(n.Close)
	return n
}

func (n *node) put(name, content string, kind pb.LocalResourceType, visibility pb.LocalResourceVisibility) *pb.LocalResource {
	path := filepath.Join(n.sources, name)
	must(n.t, hadoopfs.MkdirAllExact(filepath.Dir(path), 0o755))
	must(n.t, os.WriteFile(path, []byte(content), 0o600))
	must(n.t, os.Chmod(path, 0o644))
	return n.describe(name, kind, visibility)
}

func (n *node) describe(name string, kind pb.LocalResourceType, visibility pb.LocalResourceVisibility) *pb.LocalResource {
	source := hadoopfs.Location{Scheme: "file", Path: filepath.Join(n.sources, name)}
	info, err := os.Stat(source.Path)
	must(n.t, err)
	return &pb.LocalResource{Resource: source.Proto(), Timestamp: new(info.ModTime().UnixMilli()), Type: &kind, Visibility: &visibility}
}

func (n *node) get(owner Owner, r *pb.LocalResource) *Lease {
	n.t.Helper()
	lease, err := n.Localize(n.t.Context(), owner, resources{"r": r})
	must(n.t, err)
	return lease
}

// tree lists what is below dir, with modes.
func tree(dir string) (lines []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && name != "." {
			if info, err := entry.Info(); err == nil {
				lines = append(lines, info.Mode().String()+" "+name)
			}
		}
		return nil
	})
	return lines
}

func (n *node) entriesOnDisk() []string {
	return slices.DeleteFunc(tree(n.local), func(line string) bool { return !strings.Contains(line, "filecache/") })
}

func jarOf(t *testing.T, names ...string) string {
	var buf bytes.Buffer
	w := zip.NewWriter(&buf)
	for _, name := range names {
		_, err := w.Create(name)
		must(t, err)
	}
	must(t, w.Close())
	return buf.String()
}

func wantTree(t *testing.T, dir string, want ...string) {
	t.Helper()
	if got := tree(dir); !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestCachesHaveStocksLayoutAndModes(t *testing.T) {
	n := newNode(t, nil)
	for _, visibility := range []pb.LocalResourceVisibility{public, private, perApp} {
		n.get(ann, n.put("f", "text", file, visibility))
	}
	const app = "usercache/ann/appcache/application_1_0001"
	wantTree(t, n.local,
		"drwxr-xr-x filecache", "drwxr-xr-x filecache/1", "-r-xr-xr-x filecache/1/f",
		"drwxr-xr-x usercache", "drwxr-x--- usercache/ann", "drwx--x--- usercache/ann/appcache",
		"drwx--x--- "+app, "drwx--x--- "+app+"/filecache", "drwxr-xr-x "+app+"/filecache/3", "-r-x------ "+app+"/filecache/3/f",
		"drwx--x--- usercache/ann/filecache", "drwxr-xr-x usercache/ann/filecache/2", "-r-x------ usercache/ann/filecache/2/f")
}

func TestTypeAndSuffixDecideWhatIsUnpacked(t *testing.T) {
	n := newNode(t, nil)
	jar := jarOf(t, "Main.class", "lib/dep.jar", "not/lib/x")
	fetched := func(r *pb.LocalResource) string { return filepath.Dir(n.get(ann, r).Paths["r"]) }

	wantTree(t, fetched(n.put("a.jar", jar, file, private)), "-r-x------ a.jar")
	wantTree(t, fetched(n.put("a.war", jar, archive, private)), "-r-x------ a.war")
	wantTree(t, fetched(n.put("A.ZIP", jarOf(t, "archive"), archive, public)), "drwxr-xr-x A.ZIP", "-r-xr-xr-x A.ZIP/archive")

	jobJar := n.put("job.jar", jar, pattern, private)
	jobJar.Pattern = new("(?:classes/|lib/).*")
	wantTree(t, fetched(jobJar),
		"drwx------ job.jar", "-r-x------ job.jar/job.jar", "drwx------ job.jar/lib", "-r-x------ job.jar/lib/dep.jar")

	n.put("dir/sub/f", "", file, private)
	wantTree(t, fetched(n.describe("dir", file, private)), "drwx------ dir", "drwx------ dir/sub", "-r-x------ dir/sub/f")
}

func TestFailureNamesItsCauseAndLeavesNothing(t *testing.T) {
	n := newNode(t, nil)
	changed := n.put("changed", "", file, private)
	*changed.Timestamp--
	missing := n.put("missing", "", file, private)
	secret := n.put("secret", "", file, public)
	shut := n.put("shut/f", "", file, public)
	n.put("mixed/secret", "", file, public)
	must(t, os.Remove(n.sources+"/missing"))
	for name, mode := range map[string]fs.FileMode{"secret": 0o640, "shut": 0o750, "mixed/secret": 0o600} {
		must(t, os.Chmod(filepath.Join(n.sources, name), mode))
	}
	remote := n.put("remote", "", file, private)
	remote.Resource.Scheme = new("abfs")

	for want, r := range map[string]*pb.LocalResource{
		"changed on src filesystem":                          changed,
		"no such file":                                       missing,
		"others may not read " + n.sources + "/secret":       secret,
		"others may not enter " + n.sources + "/shut":        shut,
		"others may not read " + n.sources + "/mixed/secret": n.describe("mixed", file, public),
		`scheme "abfs" is not supported`:                     remote,
		"outside the archive's folder":                       n.put("bad.zip", jarOf(t, "ok", "../x"), archive, private),
		"unexpected EOF":                                     n.put("cut.tar", "short", archive, private),
	} {
		_, err := n.Localize(t.Context(), ann, resources{"r": r})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), r.GetResource().GetFile()) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if left := n.entriesOnDisk(); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestNamesStayInsideTheirFolders(t *testing.T) {
	n := newNode(t, nil)
	r := n.put("f", "", file, private)
	must(t, Check(resources{"a": r, "lib/b": r, "*": r}))
	for _, bad := range []resources{{"": r}, {".": r}, {"/etc/x": r}, {"a/../../x": r}, {"a": r, "./a/b": r}, {"a": nil}, {"a": {Resource: r.Resource}}} {
		if Check(bad) == nil {
			t.Errorf("%v was accepted", bad)
		}
	}
	for _, user := range []string{"", ".", "..", "a/b", "/"} {
		if _, err := n.Localize(t.Context(), Owner{User: user}, resources{"r": r}); err == nil {
			t.Errorf("user %q was accepted", user)
		}
	}
}
