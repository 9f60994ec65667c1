package cluster

import (
	"testing"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

func numberedRun(n int, exit int32) ContainerRun {
	return ContainerRun{ID: ids.Container{Number: int64(n)}, Exit: exit}
}

func TestSuccessesDoNotPushOutAFailure(t *testing.T) {
	var all histories
	h := new(pastRuns)
	all.add(h, numberedRun(0, 1))
	const last = 3 * keptPerApp
	for n := 1; n <= last; n++ {
		all.add(h, numberedRun(n, 0))
	}
	for n, want := range map[int]bool{0: true, last - keptPerApp: false, last - keptPerApp + 1: true, last: true} {
		if _, kept := h.find(numberedRun(n, 0).ID); kept != want {
			t.Errorf("container %d is kept: %v, want %v", n, kept, want)
		}
	}
}

func TestHistoriesAreBoundedTogether(t *testing.T) {
	var all histories
	apps := make([]pastRuns, 300)
	for i := range apps {
		for n := range 700 {
			all.add(&apps[i], numberedRun(n, 0))
		}
	}
	kept := 0
	for i := range apps {
		kept += apps[i].len()
	}
	if first, last := &apps[0], &apps[len(apps)-1]; kept != all.runs || kept > keptInAll || first.len() != 0 || first.ended != 700 || last.len() != 700 {
		t.Errorf("%d runs are kept and %d counted; the first application has %d and the last %d", kept, all.runs, first.len(), last.len())
	}
}
