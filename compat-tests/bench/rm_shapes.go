package main

import "github.com/bobbin-yarn/bobbin/compat-tests/harness"

var _ = add(group{"shapes", 6, shapes})

// shapes varies the headline scenario, which keeps the cluster full.
func shapes(t harness.T, s *side) (figures []figure) {
	for _, shape := range []struct {
		name   string
		change func(*scenario)
	}{
		{"256 queues, 8 levels deep", func(s *scenario) { s.tree, s.Apps = []int{2, 2, 2, 2, 2, 2, 2, 2}, 256 }},
		{"1,000 users in 2 queues", func(s *scenario) {
			s.tree, s.Apps, s.Users = []int{2}, 1000, 1000
			s.settings = harness.Settings{capacity + "minimum-user-limit-percent": "1"}
		}},
		{"each call naming 100 hosts", func(s *scenario) { s.PreferredHosts = 100 }},
		{"sizes of 1, 2, 3, 5 and 8 GiB", func(s *scenario) {
			s.Sizes, s.NodeMemory, s.Apps = []int64{1024, 2048, 3072, 5120, 8192, 1024, 2048}, 48<<10, 210
		}},
		{"a full cluster with 2,000 applications asking", func(s *scenario) { s.Apps = 2000 }},
	} {
		varied := headline()
		shape.change(&varied)
		if o, ok := try(s.RM, varied); ok {
			figures = append(figures, figure{title: "Allocations per RM CPU-second, " + shape.name, value: o.perCPUSecond(), moreIsBetter: true})
		} else if s.RM == harness.Bobbin {
			t.Fatalf("the RM did not stand %s", shape.name)
		}
	}
	return figures
}
