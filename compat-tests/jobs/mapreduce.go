// Package jobs runs stock Hadoop's and Spark's programs on a cluster and checks what they produce.
// The scenarios and the benchmark share it.
package jobs

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

var (
	counterLine   = regexp.MustCompile(`(?m)^\t\t(.+)=(-?\d+)$`)
	fetchWarnings = regexp.MustCompile(`(?m)^.* (WARN|ERROR) \[fetcher.*$`)
)

// MapReduce is RunMapReduce for a job of the examples jar.
func MapReduce(t harness.T, c *harness.Cluster, args ...string) map[string]int64 {
	t.Helper()
	return RunMapReduce(t, c, c.Example(args...))
}

// RunMapReduce runs a job's client and returns its counters. The job must succeed on its first attempt,
// in containers of its own, with no failed or killed task. Unless the nodes recover, no fetch may fail either.
func RunMapReduce(t harness.T, c *harness.Cluster, client harness.Cmd) map[string]int64 {
	t.Helper()
	result := client.Run(t)
	app := result.App(t)
	c.RequireSuccess(t, app)
	counters := map[string]int64{}
	for _, match := range counterLine.FindAllStringSubmatch(result.Stderr, -1) {
		value, err := strconv.ParseInt(match[2], 10, 64)
		harness.Check(t, err)
		counters[match[1]] = value
	}
	if counters["Launched map tasks"] == 0 || !strings.Contains(result.Stderr, "uber mode : false") {
		t.Fatalf("the job launched no task:\n%s", result.Stderr)
	}
	for _, name := range []string{"Failed map tasks", "Failed reduce tasks", "Killed map tasks", "Killed reduce tasks"} {
		if counters[name] != 0 {
			t.Fatalf("%s=%d:\n%s", name, counters[name], result.Stderr)
		}
	}
	if c.Settings["yarn.nodemanager.recovery.enabled"] == "true" {
		return counters
	}
	if counters["Failed Shuffles"] != 0 {
		t.Fatalf("a fetch failed:\n%s", result.Stderr)
	}
	for container, log := range c.ContainerLogs(app, "syslog*") { // a retried fetch is in no counter
		if warning := fetchWarnings.FindString(log); warning != "" {
			t.Fatalf("%s: %s", container, warning)
		}
	}
	return counters
}

// WordCount counts the words of that many files with two reducers.
func WordCount(t harness.T, c *harness.Cluster, files int) {
	t.Helper()
	dir := c.HDFS.TempDir(t)
	want := WriteWords(t, c.HDFS, dir+"/in", files)
	counters := MapReduce(t, c, "wordcount", "-Dmapreduce.job.reduces=2", dir+"/in", dir+"/out")
	if got := counters["Shuffled Maps "]; got != int64(2*files) {
		t.Fatalf("the reducers fetched %d map outputs, want %d", got, 2*files)
	}
	CheckCounts(t, c.HDFS.Read(t, dir+"/out/part-r-00000")+c.HDFS.Read(t, dir+"/out/part-r-00001"), want)
}

// TeraSort generates, sorts and validates that many rows of 100 bytes.
func TeraSort(t harness.T, c *harness.Cluster, rows int64) {
	t.Helper()
	dir := c.HDFS.TempDir(t)
	generated := MapReduce(t, c, "teragen", "-Dmapreduce.job.maps=2", fmt.Sprint(rows), dir+"/in")
	sorted := MapReduce(t, c, "terasort", "-Dmapreduce.job.reduces=2", dir+"/in", dir+"/sorted")
	if got := sorted["Reduce shuffle bytes"]; got < rows*100 {
		t.Fatalf("only %d bytes went through the shuffle", got)
	}
	MapReduce(t, c, "teravalidate", dir+"/sorted", dir+"/report")
	// Any row out of order would add a line to the report.
	if got, want := c.HDFS.Read(t, dir+"/report/part-r-00000"), fmt.Sprintf("checksum\t%x\n", generated["CHECKSUM"]); got != want {
		t.Fatalf("teravalidate reports %q, want %q", got, want)
	}
}

// WriteWords fills dir with text and returns how often each word occurs.
func WriteWords(t harness.T, fs *harness.HDFS, dir string, files int) map[string]int {
	t.Helper()
	counts := map[string]int{}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range files {
		var text []byte
		for range 2000 {
			a, b := fmt.Sprint("word", random.IntN(500)), fmt.Sprint("größe", random.IntN(50))
			text = fmt.Appendln(text, a, b)
			counts[a]++
			counts[b]++
		}
		fs.Write(t, fmt.Sprintf("%s/%d.txt", dir, i), text)
	}
	return counts
}

// CheckCounts fails the test unless output has one line of "word count" for each wanted word.
func CheckCounts(t harness.T, output string, want map[string]int) {
	t.Helper()
	got := map[string]int{}
	for line := range strings.Lines(output) {
		var word string
		var count int
		_, err := fmt.Sscan(line, &word, &count)
		harness.Check(t, err)
		got[word] += count
	}
	if lines := strings.Count(output, "\n"); lines != len(want) || !maps.Equal(got, want) {
		t.Fatalf("%d lines of counts %v, want %v", lines, got, want)
	}
}
