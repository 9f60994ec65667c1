package nm_test

import (
	"fmt"
	"testing"

	"github.com/bobbin-yarn/bobbin/nm"
)

func TestStateIsSetAsideOnlyOnAnEmptyNode(t *testing.T) {
	t.Parallel()
	m := newRecovering(t, nil).back().master(1)
	id := m.startSleeper()
	refusal := func() string {
		_, err := nm.SetAside(m.cfg)
		return fmt.Sprint(err)
	}
	wantText(t, refusal(), "stop the NodeManager first")
	m.restart(func() { wantText(t, refusal(), id.String(), "bobbin drain") })
	if err := m.stopContainer(id); err != nil {
		t.Fatal(err)
	}
	m.awaitNoContainers()
	m.down()

	m.write("state/yarn-nm-state/CURRENT", "")
	wantText(t, fmt.Sprint(m.relaunch()), "bobbin nodemanager set-aside")
	for _, want := range []int{2, 0} {
		if moved := must(nm.SetAside(m.cfg)); len(moved) != want || len(m.glob("state/*-nm-state")) > 0 {
			t.Fatalf("%q were moved, want %d", moved, want)
		}
	}
	m.back()
}
