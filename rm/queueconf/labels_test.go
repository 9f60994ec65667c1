package queueconf

import "testing"

func TestBadLabelSettingsNameTheKey(t *testing.T) {
	const good = "root.queues=a; root.a.capacity=100; root.a.queues=x; root.a.x.capacity=100; root.a.accessible-node-labels=gpu; "
	for bad, want := range map[string]string{
		"root.a.x.accessible-node-labels=ssd":             "root.a.x.accessible-node-labels: root.a.x cannot have the label ssd",
		"root.a.x.accessible-node-labels=*":               "root.a.x cannot have the label *",
		"root.a.x.default-node-label-expression=ssd":      "root.a.x may not use its default label ssd",
		"root.a.accessible-node-labels.gpu.capacity=lots": "root.a.accessible-node-labels.gpu.capacity",
		"root.a.accessible-node-labels.gpu.capacity=60":   "root add up to 60, not 100, for the label gpu",
	} {
		_, err := load(good + bad)
		wantError(t, bad, err, want)
	}
}
