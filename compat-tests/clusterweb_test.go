package compat

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

// The values of these fields belong to one process, build or moment, so only their types are compared.
var unstableField = regexp.MustCompile(`(?i)\.id$|startedOn|version|utilized|SchedulerBusy|QueueSize`)

func TestClusterInfoAndMetricsMatchStock(t *testing.T) {
	t.Parallel()
	reference := harness.Start(t, harness.Options{Nodes: 1, Pairing: harness.Pairing{RM: harness.Stock, NMs: harness.Current().NMs}})
	c := harness.Start(t, harness.Options{Nodes: 1})
	for _, path := range []string{"/ws/v1/cluster", "/ws/v1/cluster/info", "/ws/v1/cluster/metrics"} {
		// Stock counts a node before its scheduler has added the node's room.
		reference.AwaitMetric(t, "totalMB", 16384)
		c.AwaitMetric(t, "totalMB", 16384)
		got, want := jsonFields(t, c.WebURL()+path), jsonFields(t, reference.WebURL()+path)
		all := maps.Clone(got)
		maps.Copy(all, want)
		for _, name := range slices.Sorted(maps.Keys(all)) {
			if got[name] != want[name] {
				t.Errorf("%s: %s is [%s], and [%s] on stock", path, name, got[name], want[name])
			}
		}
	}
}

// jsonFields describes each leaf of a JSON reply by its path.
func jsonFields(t *testing.T, url string) map[string]string {
	t.Helper()
	fields := map[string]string{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		fields[path] = fmt.Sprintf("%T", value)
		switch value := value.(type) {
		case map[string]any:
			for name, child := range value {
				walk(path+"."+name, child)
			}
		case []any:
			for i, child := range value {
				walk(fmt.Sprintf("%s[%d]", path, i), child)
			}
		default:
			if !unstableField.MatchString(path) {
				fields[path] += fmt.Sprint(" ", value)
			}
		}
	}
	var reply any
	harness.Check(t, harness.GetJSON(url, &reply))
	walk("", reply)
	return fields
}
