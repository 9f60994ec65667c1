package queues

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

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
	parted                  int // trials that end where use agrees, but another application has started
	states, identical       int
	cut                     map[string]int // trials, by the reason for which they end early
	bound                   map[string]int // trials, by a limit that held something back in them
}

// newScore returns a score that is printed when t and its subtests end.
func newScore(t *testing.T) *score {
	s := &score{bound: map[string]int{}, cut: map[string]int{}}
	t.Cleanup(func() {
		t.Logf("%d of %d trials agree at every step, and %d until another application starts. Stock refuses %d more. %d of %d states are identical.\nCut short: %v\nTrials in which a limit bound: %v",
			s.agreed, s.trials, s.parted, s.refused, s.identical, s.states, s.cut, s.bound)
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
	ours, err := startRig(t, bobbinManager{}, tr.setup)
	harness.Check(t, err)
	if queues := ours.queues(); !slices.Equal(queues, wanted.Queues) {
		t.Fatalf("Bobbin has the queues %v, and stock %v", queues, wanted.Queues)
	}
	bound, identical := map[string]bool{}, 0
	var wrong []string
	var got outcome
	played := 0
	for ; played < len(wanted.Steps) && wrong == nil; played++ {
		step := wanted.Steps[played]
		ours.do(step)
		got = ours.approach(step.Outcome, tr.preempts)
		if wrong = step.Outcome.disagreements(got); got.equal(step.Outcome) {
			identical++
		}
		ours.noteLimits(bound)
	}

	s.Lock()
	defer s.Unlock()
	s.states, s.identical = s.states+played, s.identical+identical
	if wrong != nil {
		if wanted.Steps[played-1].Outcome.useThatIsOff(got) == nil {
			s.parted++
		}
		report := t.Errorf
		if isKnownDifference(t) {
			report = t.Logf
		}
		report("at step %d Bobbin has %s\n%s", played-1, strings.Join(wrong, "; "), wanted.describe(played))
		return
	}
	s.agreed++
	if wanted.Cut != "" {
		s.cut[wanted.Cut]++
	}
	for limit := range bound {
		s.bound[limit]++
	}
}

// isKnownDifference looks for the trial in a list of those that disagree. They count as such, and fail no run.
func isKnownDifference(t *testing.T) bool {
	list, err := os.ReadFile("testdata/differences.txt")
	harness.Check(t, err)
	return slices.Contains(strings.Fields(string(list)), strings.TrimPrefix(t.Name(), "TestSeededTrees/"))
}

// approach returns Bobbin's outcome once it has stopped changing. Its timers run by themselves, so
// the further it is from the wanted outcome, the longer it gets to move.
func (r *rig) approach(wanted outcome, preempts bool) outcome {
	var last outcome
	since := time.Now()
	for deadline := since.Add(2 * time.Minute); time.Now().Before(deadline); {
		began := time.Now()
		r.beat()
		r.round()
		now := r.outcome()
		if !now.equal(last) {
			last, since = now, began
		}
		var patience time.Duration
		switch {
		case wanted.disagreements(now) != nil:
			patience = 1000 * preemptionInterval
		case !wanted.equal(now):
			patience = 50 * preemptionInterval
		case preempts:
			patience = 4 * preemptionInterval
		}
		quiet := began.Sub(since)
		if quiet >= patience {
			return now
		}
		time.Sleep(min(patience-quiet, 2*preemptionInterval+quiet/2))
	}
	r.t.Fatalf("Bobbin does not come to rest: %v", last)
	return last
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
