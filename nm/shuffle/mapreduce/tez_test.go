package mapreduce

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/protocols/writable"
)

func startTez(t *testing.T) *node {
	n := startNode(t, Settings{Tez: true})
	n.folder = "dag_1/output"
	return n
}

// readTez reads a reply as Tez's fetchers do, into "map/partition=data" for each partition.
func readTez(t *testing.T, got reply) (parts []string) {
	t.Helper()
	if got.status != http.StatusOK {
		t.Fatalf("got %d %s", got.status, got.body)
	}
	r := writable.NewReader(got.body)
	for count := r.VLong(); r.Err() == nil; count = r.VLong() {
		var lengths []int64
		for range count {
			id, stored, _, partition := r.Text(), r.VLong(), r.VLong(), r.VLong()
			parts, lengths = append(parts, fmt.Sprintf("%s/%d=", id, partition)), append(lengths, max(stored, 0))
		}
		for i, length := range lengths {
			parts[len(parts)-len(lengths)+i] += string(r.Fixed(length))
		}
	}
	return parts
}

func TestTezFetchesRangesOfPartitions(t *testing.T) {
	n := startTez(t)
	n.writeMap("a", []byte("zero"), nil, []byte("two"), []byte("three"), nil)
	n.writeMap("b", nil, nil, nil, nil, nil)
	for query, want := range map[string]string{
		"reduce=2&map=a":     "a/2=two",
		"reduce=1-4&map=a":   "a/1= a/2=two a/3=three a/4=",
		"reduce=0-2&map=b,a": "b/0= b/1= b/2= a/0=zero a/1= a/2=two",
	} {
		if got := strings.Join(readTez(t, n.do(n.request("dag=1&"+query))), " "); got != want {
			t.Errorf("%s: got %s", query, got)
		}
	}
	if bytes, blocks := n.Stats().Bytes.Load(), n.Stats().Blocks.Load(); bytes != 18 || blocks != 11 {
		t.Errorf("counted %d bytes in %d blocks", bytes, blocks)
	}
	for query, want := range map[string]string{
		"reduce=0&map=a":                    "not a DAG's number",
		"dag=1/../dag_1&reduce=0&map=a":     "not a DAG's number",
		"dag=1&reduce=3-2&map=a":            `"3-2"`,
		"dag=1&reduce=0-2147483647&map=a":   "has 5 partitions",
		"dag=1&vertexAction=delete&vertex=": "not a vertex's number",
		"dag=1&taskAttemptAction=delete":    "names no task attempt",
	} {
		if got := n.do(n.request(query)); got.status == http.StatusOK || !strings.Contains(string(got.body), want) {
			t.Errorf("%s: got %d %s", query, got.status, got.body)
		}
	}
}

func TestTezIsToldWhichOutputIsLost(t *testing.T) {
	n := startTez(t)
	n.writeMap("good", []byte("data"))
	n.writeMap("corrupt", []byte("data"))
	n.must(os.Truncate(n.path(0, "corrupt/"+mapIndexName), 5))
	for _, lost := range []string{"absent", "corrupt"} {
		got := readTez(t, n.do(n.request("dag=1&reduce=0&map=good,"+lost+",good")))
		if len(got) != 2 || got[0] != "good/0=data" || !strings.HasPrefix(got[1], "DISK_ERROR_EXCEPTION: map "+lost) {
			t.Errorf("got %q", got)
		}
	}
}

func TestAnUnsignedDeletionEarnsNoSignature(t *testing.T) {
	n := startNode(t, Settings{Tez: true, UnsignedDeletion: true})
	n.folder = "dag_1/output"
	n.writeMap("a", []byte("data"))
	for query, want := range map[string]int{"reduce=0&map=a": http.StatusUnauthorized, "dagAction=delete": http.StatusOK} {
		request := n.request("dag=1&" + query)
		request.Header.Set("UrlHash", "by another key")
		if got := n.do(request); got.status != want || got.header.Get("ReplyHash") != "" {
			t.Errorf("%s: got %+v", query, got)
		}
	}
	if _, err := os.Stat(n.disks.Path(1, "dag_1")); err == nil {
		t.Error("the DAG's folder is still there")
	}
}

func TestTezDeletesOnlyWhatItNames(t *testing.T) {
	n := startTez(t)
	const prefix = "attempt_1700000000000_0007_1_"
	for _, id := range []string{"00_000000_1_10003", "00_000000_10_10003", "01_000000_0_10003", "010_000000_0_10003"} {
		n.writeMap(prefix+id, []byte("data"))
	}
	n.must(os.WriteFile(n.disks.Path(0, "dag_10/kept"), nil, 0o600))
	fetch := "dag=1&reduce=0&map=" + prefix + "00_000000_10_10003"
	n.do(n.request(fetch))
	unsigned := n.request("dag=1&dagAction=delete")
	if unsigned.Header.Del("UrlHash"); n.do(unsigned).status != http.StatusUnauthorized {
		t.Error("an unsigned deletion was not refused")
	}
	for _, step := range []struct{ query, left string }{
		{"taskAttemptAction=delete&map=" + prefix + "00_000000_1", "00_000000_10_10003 010_000000_0_10003 01_000000_0_10003"},
		{"vertexAction=delete&vertex=01", "00_000000_10_10003 010_000000_0_10003"},
		{"dagAction=delete", ""},
		{"dagAction=delete", ""},
	} {
		got := n.do(n.request("dag=1&" + step.query))
		var left []string
		for disk := range 2 {
			paths, _ := filepath.Glob(n.disks.Path(disk, "dag_1") + "/output/*")
			for _, path := range paths {
				left = append(left, strings.TrimPrefix(filepath.Base(path), prefix))
			}
		}
		if slices.Sort(left); got.status != http.StatusOK || strings.Join(slices.Compact(left), " ") != step.left {
			t.Errorf("%s: got %d %s, and left %q", step.query, got.status, got.body, left)
		}
	}
	if _, err := os.Stat(n.disks.Path(0, "dag_10/kept")); err != nil || n.disks.OpenFiles() != 0 {
		t.Errorf("%d files are open; another DAG's file: %v", n.disks.OpenFiles(), err)
	}
	if got := readTez(t, n.do(n.request(fetch))); !strings.HasPrefix(got[0], "DISK_ERROR") {
		t.Errorf("after the deletion, got %q", got)
	}
}
