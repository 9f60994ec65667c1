package nodelogs

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/bobbin-yarn/bobbin/conf/conftest"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

// growingLog serves one file as stock's NodeManager does. The file grows at
// every request, and some answers break off.
type growingLog struct {
	mu     sync.Mutex
	random *rand.Rand
	data   []byte
	still  bool
}

func (g *growingLog) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.still {
		for range g.random.IntN(1 << g.random.IntN(12)) {
			g.data = fmt.Appendf(g.data, "LogLength:%d\n", len(g.data))
		}
	}
	if strings.HasSuffix(r.URL.Path, "/logs") {
		fmt.Fprintf(w, `{"containerLogsInfo":{"containerLogInfo":{"fileName":"a b?","fileSize":"%d"}}}`, len(g.data))
		return
	}
	size, err := strconv.ParseInt(r.FormValue("size"), 10, 64)
	if err != nil || !strings.HasSuffix(r.URL.Path, "/logs/a b?") {
		http.NotFound(w, r)
		return
	}
	start, n := Span(int64(len(g.data)), size)
	fmt.Fprintf(w, "Container: c on n\nLogAggregationType: LOCAL\n===\nLogType:a\nLogLastModifiedTime:now\nLogLength:%d\nLogContents:\n", len(g.data))
	if !g.still && g.random.IntN(4) == 0 {
		fmt.Fprintf(w, "%s", g.data[start:start+n/2])
		return
	}
	fmt.Fprintf(w, "%sEnd of LogType:a.\n***\n\n", g.data[start:start+n])
}

func TestTailCopiesEachByteOnce(t *testing.T) {
	for seed := range uint64(10) {
		log := &growingLog{random: rand.New(rand.NewPCG(seed, 0))}
		server := httptest.NewServer(log)
		var got bytes.Buffer
		tail := NewClient(conftest.New(t, nil), "ann").Container(server.URL, ids.Container{}).Tail(func(File) (io.Writer, int64) { return &got, 0 })
		for range 30 {
			_, _ = tail.Poll(t.Context()) // fails where the answer breaks off
		}
		log.mu.Lock()
		log.still = true
		log.mu.Unlock()
		if _, err := tail.Poll(t.Context()); err != nil || !bytes.Equal(got.Bytes(), log.data) {
			t.Errorf("seed %d: copied %d of %d bytes, error %v", seed, got.Len(), len(log.data), err)
		}
		server.Close()
	}
}

const longList = `{"containerLogsInfo":[
	{"logAggregationType":"LOCAL","containerLogInfo":[{"fileName":"a","fileSize":"1"},{"fileName":"b","fileSize":"2"}]},
	{"logAggregationType":"AGGREGATED","containerLogInfo":{"fileName":"a","fileSize":"3","lastModifiedTime":"then"}},
	{"logAggregationType":"AGGREGATED"}]}`

func TestParseList(t *testing.T) {
	got, err := parseList(strings.NewReader(longList))
	if want := []File{{"a", 1, "", false}, {"b", 2, "", false}, {"a", 3, "then", true}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestConsoleKeepsLinesWhole(t *testing.T) {
	var out strings.Builder
	var console Console
	a, b, bare := console.Lines(&out, "a: "), console.Lines(&out, "b: "), console.Lines(&out, "")
	long := strings.Repeat("x", maxLine+1)
	for _, step := range []struct {
		to   *Lines
		text string
	}{{a, "one\ntw"}, {b, "uno\n\n"}, {a, "o\nthree"}, {b, long}, {b, "y\n"}, {bare, "end"}} {
		fmt.Fprint(step.to, step.text)
	}
	for _, l := range []*Lines{a, b, bare} {
		l.Flush()
	}
	if want := "a: one\nb: uno\nb: \na: two\nb: " + long + "y\na: three\nend"; out.String() != want {
		t.Errorf("got %q", strings.ReplaceAll(out.String(), long, "LONG"))
	}
}

func FuzzAnswers(f *testing.F) {
	f.Add(longList)
	f.Add("LogLength:12\nLogContents:\n")
	f.Fuzz(func(t *testing.T, answer string) {
		_, _ = parseList(strings.NewReader(answer))
		if length, err := readHeader(bufio.NewReader(strings.NewReader(answer))); err == nil && length < 0 {
			t.Errorf("length %d", length)
		}
	})
}
