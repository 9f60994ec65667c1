package queues

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

// A trial is a setup and a history to play on it.
type trial struct {
	setup
	preempts bool
	history  func(*recorder)
}

// A score is what trials have shown.
type score struct {
	sync.Mutex
	trials, agreed, refused int
	states, identical       int
	circles                 int            // states at which preemption was stopped in a circle
	cut                     map[string]int // trials, by the reason for which they end early
	bound                   map[string]int // trials, by a limit that held something back in them
}

// newScore returns a score that is printed when t and its subtests end.
func newScore(t *testing.T) *score {
	s := &score{bound: map[string]int{}, cut: map[string]int{}}
	t.Cleanup(func() {
		t.Logf("%d of %d trials agree at every step. Stock refuses %d more. %d of %d states in those are identical, and %d lie on a circle.\nCut short: %v\nTrials in which a limit bound: %v",
			s.agreed, s.trials, s.refused, s.identical, s.states, s.circles, s.cut, s.bound)
	})
	return s
}

// run plays the trial on stock, and then beside other trials on Bobbin.
func (s *score) run(t *testing.T, stock *stockManager, tr trial) {
	wanted := record(t, stock, tr)
	if wanted.Refusal != "" {
		t.Logf("stock refuses it: %s", wanted.Refusal)
		s.refused++
		return
	}
	s.trials++
	t.Parallel()
	ours, err := startRig(t, &bobbinManager{}, tr.setup)
	harness.Check(t, err)
	if queues := ours.queues(); !slices.Equal(queues, wanted.Queues) {
		t.Fatalf("Bobbin has the queues %v, and stock %v", queues, wanted.Queues)
	}
	bound, identical := map[string]bool{}, 0
	for i, step := range wanted.Steps {
		got, err := ours.play(step, tr.preempts)
		harness.Check(t, err)
		if wrong := step.Outcome.disagreements(got); wrong != nil {
			t.Fatalf("at step %d Bobbin has %s\n%s", i, strings.Join(wrong, "; "), wanted.describe(i+1))
		}
		if got.equal(step.Outcome) {
			identical++
		}
		ours.noteLimits(bound)
	}

	s.Lock()
	defer s.Unlock()
	s.agreed++
	s.states, s.identical, s.circles = s.states+len(wanted.Steps), s.identical+identical, s.circles+ours.circles
	if wanted.Cut != "" {
		s.cut[wanted.Cut]++
	}
	for limit := range bound {
		s.bound[limit]++
	}
}

// describe tells the story of so many steps.
func (r *recording) describe(steps int) string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(r.Settings)) {
		fmt.Fprintf(&text, "%s=%s\n", strings.TrimPrefix(key, capacityKeys), r.Settings[key])
	}
	for _, file := range r.Files {
		fmt.Fprintf(&text, "%.2000s\n", file)
	}
	for i, step := range r.Steps[:steps] {
		fmt.Fprintf(&text, "%d. %v; stock then has %v\n", i, step, step.Outcome)
	}
	return text.String()
}
