package compat

import (
	"bytes"
	"fmt"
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
	const rows = 1_000_000 // of 100 bytes
	c := harness.Shared(t)
	dir := c.HDFS.TempDir(t)
	generated := jobs.MapReduce(t, c, "teragen", "-Dmapreduce.job.maps=2", fmt.Sprint(rows), dir+"/in")
	sorted := jobs.MapReduce(t, c, "terasort", "-Dmapreduce.job.reduces=2", dir+"/in", dir+"/sorted")
	if got := sorted["Reduce shuffle bytes"]; got < rows*100 {
		t.Errorf("only %d bytes went through the shuffle", got)
	}
	jobs.MapReduce(t, c, "teravalidate", dir+"/sorted", dir+"/report")
	// Any row out of order would add a line to the report.
	if got, want := c.HDFS.Read(t, dir+"/report/part-r-00000"), fmt.Sprintf("checksum\t%x\n", generated["CHECKSUM"]); got != want {
		t.Errorf("teravalidate reports %q, want %q", got, want)
	}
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
