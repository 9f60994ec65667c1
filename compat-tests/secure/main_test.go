// Package secure holds the scenarios of Kerberized clusters. BOBBIN_SECURE=all widens them from
// Bobbin's daemons at privacy to each level of protection and each pairing.
package secure

import (
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

var all = os.Getenv("BOBBIN_SECURE") == "all"

var aggregating = harness.Settings{
	"yarn.log-aggregation-enable":             "true",
	"yarn.nodemanager.delete.debug-delay-sec": "3600", // so that tests can look at containers' files
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("no %q in:\n%s", part, text)
		}
	}
}

// fetch sends a request with an optional JSON body, and headers as names and values in turn.
func fetch(t *testing.T, web *http.Client, method, url, body string, headers ...string) (status int, text string) {
	t.Helper()
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	harness.Check(t, err)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/plain")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := web.Do(req)
	harness.Check(t, err)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	harness.Check(t, err)
	return resp.StatusCode, string(reply)
}
