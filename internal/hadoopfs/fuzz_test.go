package hadoopfs

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/conf/conftest"
)

func FuzzKMSAddress(f *testing.F) {
	f.Add("kms://https@a;b:9600/kms#x")
	pool := NewPool(conftest.New(f, nil))
	defer pool.Close()
	f.Fuzz(func(t *testing.T, uri string) {
		if k, err := pool.newKMS(uri, Identity{}); err == nil && (len(k.addrs) == 0 || k.scheme != "http" && k.scheme != "https") {
			t.Errorf("%q leads to %q by %q", uri, k.addrs, k.scheme)
		}
	})
}

// cannedReply answers every request, and connects to nothing.
type cannedReply struct {
	status int
	body   string
}

func (c cannedReply) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: c.status, Body: io.NopCloser(strings.NewReader(c.body))}, nil
}

func FuzzWebRefusal(f *testing.F) {
	f.Add(uint8(4), `{"RemoteException": {"javaClassName": "java.io.FileNotFoundException", "message": "gone\n\tat x"}}`)
	f.Add(uint8(103), `{"error": {"message": "$InvalidToken"}}`)
	f.Fuzz(func(t *testing.T, status uint8, body string) {
		_, err := roundTrip(cannedReply{http.StatusBadRequest + int(status), body}, &http.Request{URL: new(url.URL)})
		if refusal(err) == nil {
			t.Errorf("%q passed for a success", body)
		}
	})
}
