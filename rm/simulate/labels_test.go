package simulate

import (
	"strings"
	"testing"
)

var gpuQueues = []string{
	"yarn.node-labels.enabled=true", "user-limit-factor=-1", "root.etl.accessible-node-labels.gpu.capacity=100", "root.adhoc.accessible-node-labels=spot",
}

func TestLabelledNodesServeOnlyTheirJobs(t *testing.T) {
	labelled := func(queue string) string {
		return strings.Replace(slsJob(queue, 0, 50, 10), "{", `{"job.label.expression": "gpu", `, 1)
	}
	gpu := []Label{{Name: "gpu", Nodes: 1}}
	result := replayLabelled(t, labelled("etl")+slsJob("adhoc", 0, 50, 10)+labelled("adhoc"), 3, gpu, gpuQueues...)
	want(t, "the peak on the label", result.Queues["root.etl"].PeakMB(), 10240)
	want(t, "the peak elsewhere", result.Queues["root.adhoc"].PeakMB(), 20480)
	want(t, "whether a queue without the label refuses it", strings.Contains(result.Queues["root.adhoc"].Trouble, "permission to access"), true)

	result = replayLabelled(t, slsJob("etl", 0, 50, 10), 3, gpu, append(gpuQueues, "root.etl.default-node-label-expression=gpu")...)
	want(t, "the peak under the queue's default label", result.Queues["root.etl"].PeakMB(), 10240)
	result = replayLabelled(t, slsJob("adhoc", 0, 50, 10), 3, []Label{{Name: "gpu", Nodes: 1, Shared: true}}, gpuQueues...)
	want(t, "the peak beside a shared label", result.Queues["root.adhoc"].PeakMB(), 30720)
	result = replayOn(t, labelled("etl"), 3, gpuQueues...)
	want(t, "the peak where no node has a label", result.Queues["root.etl"].PeakMB(), 30720)
}

func TestLabelsMustFitTheCluster(t *testing.T) {
	for words, labels := range map[string][]Label{
		"more nodes than the 3": {{Name: "a", Nodes: 2}, {Name: "b", Nodes: 2}},
		"given twice":           {{Name: "a"}, {Name: "a", Shared: true}},
		"a=-1 is not":           {{Name: "a", Nodes: -1}},
	} {
		if err := CheckLabels(labels, 3); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%v gives the error %v, want one with %q", labels, err, words)
		}
	}
}
