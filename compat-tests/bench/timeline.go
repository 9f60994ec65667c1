package main

import "github.com/bobbin-yarn/bobbin/compat-tests/harness"

// The headline load, with every container's events going to a stock timeline server on the same machine.
// What the server cannot take in time, stock's RM queues and Bobbin's drops.
var _ = add(group{"timeline", 7, func(t harness.T, s *side) []figure {
	load := headline()
	load.settings = harness.TimelineSettings(t)
	harness.StartTimelineServer(t, harness.PlainHadoop(t), load.settings)
	o := run(t, s.RM, load)
	return []figure{
		{title: "Allocations per RM CPU-second, publishing to a timeline server", value: o.perCPUSecond(), moreIsBetter: true},
		{title: "Allocations a second, publishing", value: o.Rate(), moreIsBetter: true},
		{title: "RM resident memory, publishing", unit: "MiB", value: o.peakMiB},
	}
}})
