package compat

import (
	"bytes"
	"io"
	"net/http"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/compat-tests/jobs"
)

func TestWordCount(t *testing.T) {
	t.Parallel()
	jobs.WordCount(t, harness.Shared(t), 3)
}

func TestTeraSort(t *testing.T) {
	t.Parallel()
	jobs.TeraSort(t, harness.Shared(t), 1_000_000)
}

func TestWrongShuffleHashIsRefused(t *testing.T) {
	t.Parallel()
	data := []byte("one partition of a map's output")
	output := jobs.ServeMapOutput(t, harness.Shared(t), 1, 1, data)
	for secret, want := range map[string]int{output.Secret: http.StatusOK, "another job's secret": http.StatusUnauthorized} {
		resp, err := http.DefaultClient.Do(output.Request(t, secret, 0, 0))
		harness.Check(t, err)
		body, err := io.ReadAll(resp.Body)
		harness.Check(t, err)
		harness.Check(t, resp.Body.Close())
		if resp.StatusCode != want || bytes.Contains(body, data) != (want == http.StatusOK) {
			t.Errorf("signed with %q: %s, %q; want status %d", secret, resp.Status, body, want)
		}
	}
}
