package labels

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/conf/conftest"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/rm/nodestore"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const (
	mirror, editLog               = "nodelabel.mirror", "nodelabel.editlog"
	writing, newMirror, oldMirror = mirror + ".writing", mirror + ".new", mirror + ".old"
)

type store struct {
	nodestore.Store
	central bool
}

func (s *store) path(name string) string { return s.Dir.Join(name).Path }

func (s *store) Load(ctx context.Context) (*Table, error) {
	table := NewTable()
	return table, s.Store.Load(ctx, Stored{table, s.central})
}

func (s *store) Save(ctx context.Context, table *Table) error {
	return s.Store.Save(ctx, Stored{Table: table})
}

func storeOf(t testing.TB, files map[string][]byte) *store {
	dir := t.TempDir()
	for name, data := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	s := &store{nodestore.Store{Dir: hadoopfs.ParseLocation("file://" + dir), Name: StoreName}, true}
	var err error
	s.Files, err = hadoopfs.NewPool(conftest.New(t, nil)).FileSystem(s.Dir, hadoopfs.Identity{})
	must(t, err)
	return s
}

// stockFile returns a file of Hadoop 3.4.2's. The mirror has gpu and old, with a=old. The
// edits add spot(exclusive=false), set b=gpu, set b:45454=spot, and remove old.
func stockFile(t testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	must(t, err)
	return data
}

func wantTable(t *testing.T, s *store, want string) *Table {
	t.Helper()
	table, err := s.Load(t.Context())
	must(t, err)
	if got := fmt.Sprint(table.Exclusive, table.Nodes()); got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	return table
}

const edited = "map[gpu:true spot:false] map[b:0:gpu b:45454:spot]"

func TestStocksFilesAreRead(t *testing.T) {
	image, edits := stockFile(t, mirror), stockFile(t, editLog)
	for name, c := range map[string]struct {
		files map[string][]byte
		want  string
	}{
		"none":                {nil, "map[] map[]"},
		"whole":               {map[string][]byte{mirror: image, editLog: edits}, edited},
		"between two renames": {map[string][]byte{oldMirror: image, writing: {9}, editLog: edits}, edited},
		"not appendable":      {map[string][]byte{newMirror: image, mirror: {0, 0}}, "map[gpu:true old:true] map[a:0:old]"},
		"last edit cut short": {map[string][]byte{mirror: image, editLog: edits[:len(edits)-2]}, "map[gpu:true old:true spot:false] map[a:0:old b:0:gpu b:45454:spot]"},
	} {
		t.Run(name, func(t *testing.T) {
			s := storeOf(t, c.files)
			table := wantTable(t, s, c.want)
			must(t, s.Save(t.Context(), table))
			wantTable(t, s, c.want)
			must(t, s.Save(t.Context(), NewTable()))
			wantTable(t, s, "map[] map[]")
		})
	}
}

func TestEditsThatTheMirrorHoldsChangeNothing(t *testing.T) {
	s := storeOf(t, map[string][]byte{mirror: stockFile(t, mirror), editLog: stockFile(t, editLog)})
	must(t, s.Save(t.Context(), wantTable(t, s, edited)))
	must(t, os.WriteFile(s.path(editLog), stockFile(t, editLog), 0o600))
	wantTable(t, s, edited)
	s.central = false
	wantTable(t, s, "map[gpu:true spot:false] map[]")
}

func TestADamagedFileIsNamedAndLeftAlone(t *testing.T) {
	for name, data := range map[string][]byte{mirror: stockFile(t, mirror)[:9], editLog: {0, 0, 0, 7, 0}} {
		s := storeOf(t, map[string][]byte{name: data})
		if _, err := s.Load(t.Context()); !errors.Is(err, nodestore.ErrDamaged) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
		if left, _ := os.ReadFile(s.path(name)); string(left) != string(data) {
			t.Errorf("%s was changed", name)
		}
	}
}

func TestANodesOwnLabelOverridesItsHosts(t *testing.T) {
	s := storeOf(t, nil)
	table := wantTable(t, s, "map[] map[]")
	must(t, table.Add(&pb.AddToClusterNodeLabelsRequest{DeprecatedNodeLabels: []string{"gpu"}}))
	host, exempt, other := ids.Node{Host: "a"}, ids.Node{Host: "a", Port: 1}, ids.Node{Host: "a", Port: 2}
	must(t, table.Replace(&pb.ReplaceLabelsOnNodeRequest{NodeToLabels: Entries(map[ids.Node]string{host: "gpu", exempt: ""})}))
	must(t, s.Save(t.Context(), table))
	table = wantTable(t, s, "map[gpu:true] map[a:0:gpu a:1:]")
	if table.Of(exempt) != "" || table.Of(other) != "gpu" {
		t.Errorf("got %q and %q", table.Of(exempt), table.Of(other))
	}
	must(t, table.Replace(&pb.ReplaceLabelsOnNodeRequest{NodeToLabels: Entries(map[ids.Node]string{host: "gpu"})}))
	if table.Of(exempt) != "gpu" {
		t.Error("a new label for the host left a node exempt")
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(stockFile(f, mirror), stockFile(f, editLog))
	f.Fuzz(func(t *testing.T, image, edits []byte) {
		s := storeOf(t, map[string][]byte{mirror: image, editLog: edits})
		if table, err := s.Load(t.Context()); err == nil {
			must(t, s.Save(t.Context(), table))
			wantTable(t, s, fmt.Sprint(table.Exclusive, table.Nodes()))
		}
	})
}
