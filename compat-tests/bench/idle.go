package main

import (
	"time"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

var _ = add(group{"idle", 21, idleCPU})

// idleCPU counts in the kernel's ticks, which are 10 ms each.
func idleCPU(t harness.T, s *side) []figure {
	c := s.cluster()
	time.Sleep(5 * time.Second) // for a JVM to finish compiling its start
	rm, nm := stat(t, c.RM).CPUTime(), stat(t, c.NMs[0].Daemon).CPUTime()
	time.Sleep(10 * time.Second)
	return []figure{
		{title: "Idle RM with one node, CPU time in 10 s", unit: "ms", value: 1000 * (stat(t, c.RM).CPUTime() - rm)},
		{title: "Idle NM, CPU time in 10 s", unit: "ms", value: 1000 * (stat(t, c.NMs[0].Daemon).CPUTime() - nm)},
	}
}
