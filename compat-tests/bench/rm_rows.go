package main

import "github.com/bobbin-yarn/bobbin/compat-tests/harness"

var _ = add(group{"allocations", 1, allocations})

func allocations(t harness.T, s *side) []figure {
	o := run(t, s.RM, headline())
	return []figure{
		{title: "Allocations per RM CPU-second", value: o.perCPUSecond(), moreIsBetter: true},
		{title: "RM resident memory under that load", unit: "MiB", value: o.peakMiB},
	}
}
