package hadoopfs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

var content = bytes.Repeat([]byte("0123456789"), 10_000)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// cutting breaks the connection after so many bytes of the body.
type cutting struct {
	http.ResponseWriter
	left int
}

func (c *cutting) Write(p []byte) (int, error) {
	n, err := c.ResponseWriter.Write(p[:min(len(p), c.left)])
	if c.left -= n; n < len(p) {
		c.ResponseWriter.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	}
	return n, err
}

// serveInPieces serves content as a careful server does, but breaks each reply.
func serveInPieces(w http.ResponseWriter, r *http.Request, etag string) {
	w.Header().Set("ETag", `"`+etag+`"`)
	http.ServeContent(&cutting{w, 15_000}, r, "", time.UnixMilli(5000), bytes.NewReader(content))
}

func fetch(t *testing.T, url string, settings map[string]string) ([]byte, error) {
	t.Helper()
	if settings == nil {
		settings = map[string]string{}
	}
	settings["dfs.client.retry.window.base"] = "1"
	l := ParseLocation(url)
	files, err := newPool(t, settings).FileSystem(l, Identity{})
	if err != nil {
		return nil, err
	}
	file, err := files.Open(t.Context(), l.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

func TestBrokenDownloads(t *testing.T) {
	once := func(w http.ResponseWriter, n int32) io.Writer { return &cutting{w, int(n) * 60_000} }
	for name, c := range map[string]struct {
		serve func(w http.ResponseWriter, r *http.Request, n int32)
		want  string // in the error
	}{
		"with ranges": {serve: func(w http.ResponseWriter, r *http.Request, _ int32) { serveInPieces(w, r, "v") }},
		"without ranges": {serve: func(w http.ResponseWriter, _ *http.Request, n int32) {
			w.Header().Set("ETag", `"v"`)
			_, _ = once(w, n).Write(content)
		}},
		"without a version or a size": {serve: func(w http.ResponseWriter, _ *http.Request, n int32) { _, _ = once(w, n).Write(content) }},
		"busy, then moved": {serve: func(w http.ResponseWriter, r *http.Request, n int32) {
			switch {
			case n == 1:
				w.WriteHeader(http.StatusServiceUnavailable)
			case r.URL.Path != "/new":
				http.Redirect(w, r, "/new", http.StatusFound)
			default:
				serveInPieces(w, r, "v")
			}
		}},
		"changed": {func(w http.ResponseWriter, r *http.Request, n int32) { serveInPieces(w, r, fmt.Sprint(n)) }, "changed"},
		"changed without a version": {func(w http.ResponseWriter, _ *http.Request, n int32) {
			_, _ = once(w, n).Write(append([]byte{byte(n)}, content...))
		}, "changed"},
		"always broken": {func(w http.ResponseWriter, _ *http.Request, _ int32) { _, _ = once(w, 1).Write(content) }, "unexpected EOF"},
		"missing":       {func(w http.ResponseWriter, r *http.Request, _ int32) { http.NotFound(w, r) }, "404"},
		"going in circles": {func(w http.ResponseWriter, r *http.Request, _ int32) {
			http.Redirect(w, r, "/", http.StatusFound)
		}, "too many"},
	} {
		var requests atomic.Int32
		got, err := fetch(t, serve(t, func(w http.ResponseWriter, r *http.Request) { c.serve(w, r, requests.Add(1)) })+"/f", nil)
		if c.want == "" && (err != nil || !bytes.Equal(got, content)) || c.want != "" && !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %d bytes and %v, want %q", name, len(got), err, c.want)
		}
	}
}

func TestASilentServerTimesOut(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	if _, err := fetch(t, url+"/f", map[string]string{"dfs.client.socket-timeout": "20"}); !strings.Contains(fmt.Sprint(err), "was silent for 20ms") {
		t.Errorf("got %v", err)
	}
}

func TestWebHostsAreLimited(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "http://"+strings.Replace(r.Host, "127.0.0.1", "localhost", 1), http.StatusFound)
	})
	_, err := fetch(t, url+"/f", map[string]string{"bobbin.resources.web-hosts": "127.0.*"})
	if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "localhost is not in bobbin.resources.web-hosts") {
		t.Errorf("a redirection to an unlisted host gives %v", err)
	}
	// Only the text is judged here: nothing is dialled.
	for address, refused := range map[string]bool{"169.254.7.7:80": true, "[::ffff:169.254.7.7]:80": true, "[fe80::7%1]:80": true, "[fd00:ec2::7]:80": true, "127.0.0.1:80": false} {
		if err := checkWebAddress(address); (err != nil) != refused {
			t.Errorf("%s gives %v", address, err)
		}
	}
}

func TestWebHDFSResumesOnAnotherNode(t *testing.T) {
	var url string
	var excluded atomic.Bool
	url = serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case query.Get("op") == "GETFILESTATUS":
			fmt.Fprintf(w, `{"FileStatus": {"type": "FILE", "length": %d}}`, len(content))
		case r.URL.Path != "/datanode":
			excluded.Store(query.Has("excludedatanodes"))
			http.Redirect(w, r, url+"/datanode?"+r.URL.RawQuery, http.StatusTemporaryRedirect)
		default:
			var offset int
			_, _ = fmt.Sscan(query.Get("offset"), &offset)
			_, _ = (&cutting{w, 30_000}).Write(content[offset:])
		}
	})
	if got, err := fetch(t, strings.Replace(url, "http", "webhdfs", 1)+"/f", nil); err != nil || !bytes.Equal(got, content) || !excluded.Load() {
		t.Errorf("got %d bytes (%v), and excluded a node: %v", len(got), err, excluded.Load())
	}
}
