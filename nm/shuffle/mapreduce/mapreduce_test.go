package mapreduce

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/nm/shuffle/internal/shuffletest"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
	"github.com/bobbin-yarn/bobbin/protocols/writable"
)

// node is a shuffle server with two disks and one job.
type node struct {
	*Server
	disks  *shuffletest.Node
	t      testing.TB
	folder string // of the maps' folders
	signer job
}

func startNode(t testing.TB, settings Settings) *node {
	t.Helper()
	n := &node{t: t, disks: shuffletest.New(t), folder: "output", signer: job{secret: &tokens.Key{Secret: []byte("secret")}}}
	n.Server = New(n.disks.Options(), settings)
	t.Cleanup(func() { n.must(n.Close()) })
	n.must(n.StartApp(shuffletest.App, shuffletest.User, tokens.AppendToken(nil, &pb.Token{Password: n.signer.secret.Secret})))
	return n
}

func (n *node) must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

func (n *node) path(disk int, name string) string { return n.disks.Path(disk, n.folder+"/"+name) }

func encodeIndex(partitions ...[]byte) []byte {
	var index []byte
	offset := 0
	for _, p := range partitions {
		for _, field := range []int{offset, 2 * len(p), len(p)} {
			index = binary.BigEndian.AppendUint64(index, uint64(field))
		}
		offset += len(p)
	}
	return binary.BigEndian.AppendUint64(index, uint64(crc32.ChecksumIEEE(index)))
}

// writeMap puts a map's data and index on different disks, as a task may.
func (n *node) writeMap(id string, partitions ...[]byte) {
	n.must(os.WriteFile(n.path(0, id+"/"+mapIndexName), encodeIndex(partitions...), 0o600))
	n.must(os.WriteFile(n.path(1, id+"/"+mapDataName), bytes.Join(partitions, nil), 0o600))
}

func (n *node) request(query string) *http.Request {
	uri := "/mapOutput?job=job_1700000000000_0007&" + query
	r, err := http.NewRequest(http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d%s", binary.BigEndian.Uint32(n.Metadata()), uri), nil)
	n.must(err)
	r.Header.Set("Name", "mapreduce")
	r.Header.Set("Version", "1.0.0")
	r.Header.Set("UrlHash", n.signer.hash(r.URL.Port()+uri))
	return r
}

type reply struct {
	status int
	header http.Header
	closed bool
	body   []byte
}

func (n *node) do(r *http.Request) reply {
	n.t.Helper()
	response, err := http.DefaultClient.Do(r)
	n.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	n.must(err)
	return reply{response.StatusCode, response.Header, response.Close, body}
}

func TestFetchesGiveBackWhatMapsWrote(t *testing.T) {
	n := startNode(t, Settings{})
	random := rand.NewChaCha8([32]byte{1})
	sizes := []int{0, 1, 8 << 10, 32 << 10, 32<<10 + 1, 256<<10 + 3}
	var maps []string
	written := map[string][][]byte{}
	for i := range 40 {
		id := fmt.Sprintf("attempt_m_%d", i)
		for range 3 {
			part := make([]byte, sizes[rand.New(random).IntN(len(sizes))])
			if i == 20 {
				part = make([]byte, 4<<20+5)
			}
			_, _ = random.Read(part)
			written[id] = append(written[id], part)
		}
		n.writeMap(id, written[id]...)
		maps = append(maps, id)
	}
	for reduce := range 3 {
		request := n.request(fmt.Sprintf("reduce=%d&map=%s", reduce, strings.Join(maps, ",")))
		got := n.do(request)
		if got.status != http.StatusOK || got.header.Get("ReplyHash") != n.signer.hash(request.Header.Get("UrlHash")) {
			t.Fatalf("status %d, headers %v", got.status, got.header)
		}
		r := writable.NewReader(got.body)
		for _, want := range maps {
			id, stored, raw, partition := r.Text(), r.VLong(), r.VLong(), r.VLong()
			if id != want || raw != 2*stored || partition != int64(reduce) || !bytes.Equal(r.Fixed(stored), written[want][reduce]) {
				t.Fatalf("reduce %d, %s: got %s with %d of %d bytes for reduce %d", reduce, want, id, stored, raw, partition)
			}
		}
		if r.Err() != nil || r.Fixed(1) != nil {
			t.Fatalf("the reply doesn't end after its last map: %v", r.Err())
		}
	}
}

func TestABadFetchFailsAlone(t *testing.T) {
	n := startNode(t, Settings{})
	for _, id := range []string{"good", "corrupt", "short", "linked"} {
		n.writeMap(id, []byte("payload"))
	}
	corrupt := encodeIndex([]byte("payload"))
	corrupt[15]++
	n.must(errors.Join(
		os.WriteFile(n.path(0, "corrupt/"+mapIndexName), corrupt, 0o600),
		os.Truncate(n.path(1, "short/"+mapDataName), 3),
		os.Remove(n.path(1, "linked/"+mapDataName)),
		os.Symlink("../good/"+mapDataName, n.path(1, "linked/"+mapDataName)),
	))
	const good = "reduce=0&map=good"
	for _, c := range []struct {
		query, header, value string
		status               int
		cause                string
	}{
		{good, "UrlHash", n.request("reduce=1&map=good").Header.Get("UrlHash"), 401, "not signed"},
		{good, "UrlHash", "", 401, "not signed"},
		{good, "Version", "2.0.0", 400, "Incompatible shuffle request version"},
		{query: "reduce=0", status: 400, cause: "at least one map"},
		{query: "reduce=3-5&map=good", status: 400, cause: `"3-5"`},
		{query: "reduce=0&map=../output/good", status: 400, cause: "not a task attempt"},
		{query: "reduce=1&map=good", status: 500, cause: "has 1 partitions"},
		{query: good + ",absent", status: 500, cause: "absent/file.out is in no local folder"},
		{query: "reduce=0&map=corrupt", status: 500, cause: "checksum"},
		{query: "reduce=0&map=short", status: 500, cause: "outside its 3 bytes"},
		{query: "reduce=0&map=linked", status: 500, cause: "is a link"},
		{query: good, status: 200, cause: "payload"},
	} {
		request := n.request(c.query)
		if c.header != "" {
			request.Header.Set(c.header, c.value)
		}
		if got := n.do(request); got.status != c.status || !bytes.Contains(got.body, []byte(c.cause)) {
			t.Errorf("%+v: got %d %q", c, got.status, got.body)
		}
	}
	n.StopApp(shuffletest.App)
	if got := n.do(n.request(good)); got.status != http.StatusUnauthorized {
		t.Errorf("after the job's end: status %d", got.status)
	}
}

func TestKeepAliveAndTheConnectionLimit(t *testing.T) {
	n := startNode(t, Settings{MaxConnections: 1})
	n.writeMap("m", []byte("x"))
	if got := n.do(n.request("reduce=0&map=m&keepAlive=true")); got.closed || got.header.Get("Keep-Alive") != "timeout=5" {
		t.Errorf("asked to keep the connection, got %+v", got)
	}
	second, err := net.Dial("tcp", n.Listener.Addr().String())
	n.must(err)
	defer second.Close()
	n.must(n.request("reduce=0&map=m").Write(second))
	text, err := io.ReadAll(second)
	n.must(err)
	if !bytes.Contains(text, []byte(" 429 ")) || !bytes.Contains(text, []byte("Retry-After: 1000")) {
		t.Errorf("a second connection got %s", text)
	}
}

func TestWhatIsNotAFetchIsRefusedByCause(t *testing.T) {
	n := startNode(t, Settings{})
	for request, want := range map[string]string{
		"nonsense\r\n\r\n":                               " 400 ",
		"POST /mapOutput HTTP/1.1\r\n\r\n":               " 405 ",
		"GET /" + strings.Repeat("x", maxRequestBytes-5): "over the limit of 65536 bytes",
	} {
		conn, err := net.Dial("tcp", n.Listener.Addr().String())
		n.must(err)
		_, err = io.WriteString(conn, request)
		n.must(err)
		if got, _ := io.ReadAll(conn); !bytes.Contains(got, []byte(want)) {
			t.Errorf("%.20q got %q", request, got)
		}
		n.must(conn.Close())
	}
	if got := n.Stats().Failures.Load(); got != 3 {
		t.Errorf("counted %d failures", got)
	}
}

func FuzzMapIndex(f *testing.F) {
	f.Add(encodeIndex([]byte("ab"), []byte("c"))[:2*mapEntrySize], int64(3))
	f.Fuzz(func(t *testing.T, entries []byte, size int64) {
		size &= 1<<63 - 1
		index, err := parseMapIndex(binary.BigEndian.AppendUint64(entries, uint64(crc32.ChecksumIEEE(entries))), size)
		for i := 0; err == nil && i < len(index)/mapEntrySize; i++ {
			if p := index.partition(i); uint64(p.offset)+uint64(p.storedLength) > uint64(size) {
				t.Errorf("accepted %+v in %d bytes", p, size)
			}
		}
	})
}

func FuzzFetch(f *testing.F) {
	f.Add("job=j&reduce=1&map=a,b&map=%2e%2e", false)
	f.Add("job=j&dag=1&reduce=1-4&map=a,b", true)
	f.Add("job=j&dag=1&vertexAction=delete&vertex=01", true)
	f.Fuzz(func(t *testing.T, query string, tez bool) {
		request, err := parseRequest(query, tez)
		if err == nil && (!filepath.IsLocal(request.folder) || filepath.Clean(request.folder) != request.folder) {
			t.Errorf("accepted folder %q", request.folder)
		}
		for _, id := range request.maps {
			if filepath.Dir(filepath.Join("output", id)) != "output" || request.first < 0 || request.last < request.first {
				t.Errorf("accepted map %q, reduce %d", id, request.first)
			}
		}
	})
}

func BenchmarkFetch(b *testing.B) {
	for _, size := range []int{8 << 10, 8 << 20} {
		b.Run(fmt.Sprintf("20x%dKiB", size>>10), func(b *testing.B) {
			n := startNode(b, Settings{KeepAlive: true})
			var maps []string
			for i := range 20 {
				maps = append(maps, fmt.Sprint("m", i))
				n.writeMap(maps[i], make([]byte, size))
			}
			request := n.request("reduce=0&map=" + strings.Join(maps, ","))
			b.SetBytes(int64(20 * size))
			for b.Loop() {
				response, err := http.DefaultClient.Do(request)
				n.must(err)
				_, err = io.Copy(io.Discard, response.Body)
				n.must(errors.Join(err, response.Body.Close()))
			}
		})
	}
}
