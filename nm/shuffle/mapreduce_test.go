package shuffle

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
	"github.com/bobbin-yarn/bobbin/protocols/writable"
)

var testApp = ids.App{Cluster: 1700000000000, Number: 7}

// node is a shuffle server with two disks and one job.
type node struct {
	*MapReduce
	t      testing.TB
	disks  []string
	signer job
}

func startNode(t testing.TB, options Options) *node {
	t.Helper()
	n := &node{t: t, disks: []string{t.TempDir(), t.TempDir()}, signer: job{secret: &tokens.Key{Secret: []byte("secret")}}}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	n.must(err)
	options.Listener, options.Log = listener, slog.New(slog.DiscardHandler)
	options.LocalDirs = func() []string { return n.disks }
	n.MapReduce = NewMapReduce(options)
	t.Cleanup(func() { n.must(n.Close()) })
	n.must(n.StartApp(testApp, "ann", tokens.AppendToken(nil, &pb.Token{Password: n.signer.secret.Secret})))
	return n
}

func (n *node) must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

func (n *node) path(disk int, name string) string {
	path := filepath.Join(n.disks[disk], "usercache/ann/appcache", testApp.String(), "output", name)
	n.must(os.MkdirAll(filepath.Dir(path), 0o700))
	return path
}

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
	n := startNode(t, Options{})
	random := rand.NewChaCha8([32]byte{1})
	sizes := []int{0, 1, 8 << 10, smallRange, smallRange + 1, gatherSize + 3}
	var maps []string
	written := map[string][][]byte{}
	for i := range 40 {
		id := fmt.Sprintf("attempt_m_%d", i)
		for range 3 {
			part := make([]byte, sizes[rand.New(random).IntN(len(sizes))])
			if i == 20 {
				part = make([]byte, stride+5)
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
	n := startNode(t, Options{})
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
	n.StopApp(testApp)
	if got := n.do(n.request(good)); got.status != http.StatusUnauthorized || n.indexes.room != indexCacheBytes {
		t.Errorf("after the job's end: status %d, %d bytes of indexes", got.status, indexCacheBytes-n.indexes.room)
	}
}

func TestKeepAliveAndTheConnectionLimit(t *testing.T) {
	n := startNode(t, Options{MaxConnections: 1})
	n.writeMap("m", []byte("x"))
	if got := n.do(n.request("reduce=0&map=m&keepAlive=true")); got.closed || got.header.Get("Keep-Alive") != "timeout=5" {
		t.Errorf("asked to keep the connection, got %+v", got)
	}
	second, err := net.Dial("tcp", n.options.Listener.Addr().String())
	n.must(err)
	defer second.Close()
	n.must(n.request("reduce=0&map=m").Write(second))
	text, err := io.ReadAll(second)
	n.must(err)
	if !bytes.Contains(text, []byte(" 429 ")) || !bytes.Contains(text, []byte("Retry-After: 1000")) {
		t.Errorf("a second connection got %s", text)
	}
}

func TestIndexCacheDropsTheLeastRecentlyUsed(t *testing.T) {
	cache := newCache[mapIndex](2 * (entryOverhead + 1))
	var loaded string
	for _, task := range "abacab" {
		_, _ = cache.get(taskKey{"job", string(task)}, func() (mapIndex, error) {
			loaded += string(task)
			return []byte{0}, nil
		})
	}
	if loaded != "abcb" {
		t.Errorf("loaded %s", loaded)
	}
}

func TestFetchersShareFewOpenFilesAndAJobsEndClosesThem(t *testing.T) {
	n := startNode(t, Options{})
	const room = 2
	n.files = newCache[openFile](room)
	for _, id := range "abcde" {
		n.writeMap(string(id), []byte{byte(id), '!'})
	}
	var fetchers sync.WaitGroup
	for range 8 {
		fetchers.Go(func() {
			for range 50 {
				if got := n.do(n.request("reduce=0&map=a,b,c,d,e")); !regexp.MustCompile("a!.*b!.*c!.*d!.*e!$").Match(got.body) {
					t.Errorf("got %d %q", got.status, got.body)
				}
			}
		})
	}
	fetchers.Wait()
	openOutputs := func() (count int) {
		links, _ := filepath.Glob("/proc/self/fd/*")
		for _, link := range links {
			if target, _ := os.Readlink(link); strings.HasPrefix(target, n.disks[1]) && strings.HasSuffix(target, mapDataName) {
				count++
			}
		}
		return count
	}
	before := openOutputs()
	if n.StopApp(testApp); before != room || openOutputs() != 0 {
		t.Errorf("%d files were open before the job's end, and %d after", before, openOutputs())
	}
}

func FuzzMapIndex(f *testing.F) {
	f.Add(encodeIndex([]byte("ab"), []byte("c"))[:2*mapEntrySize], int64(3))
	f.Fuzz(func(t *testing.T, entries []byte, size int64) {
		size &= 1<<63 - 1
		index, err := parseMapIndex(binary.BigEndian.AppendUint64(entries, uint64(crc32.ChecksumIEEE(entries))), size)
		for i := 0; err == nil && i < len(index)/mapEntrySize; i++ {
			if p, _ := index.partition(i); uint64(p.offset)+uint64(p.storedLength) > uint64(size) {
				t.Errorf("accepted %+v in %d bytes", p, size)
			}
		}
	})
}

func FuzzFetch(f *testing.F) {
	f.Add("job=j&reduce=1&map=a,b&map=%2e%2e")
	f.Fuzz(func(t *testing.T, query string) {
		request, _ := parseFetch(query)
		for _, id := range request.maps {
			if filepath.Dir(filepath.Join("output", id)) != "output" || request.reduce < 0 {
				t.Errorf("accepted map %q, reduce %d", id, request.reduce)
			}
		}
	})
}

func BenchmarkFetch(b *testing.B) {
	for _, size := range []int{8 << 10, 8 << 20} {
		b.Run(fmt.Sprintf("20x%dKiB", size>>10), func(b *testing.B) {
			n := startNode(b, Options{KeepAlive: true})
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
