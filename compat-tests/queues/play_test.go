package queues

import (
	"slices"
)

// play takes either ResourceManager through a step, and returns the state in which it comes to rest.
// Stock grants when nodes call and Bobbin when asked, so two events at once would be a race.
func (r *rig) play(s step, preempts bool) (outcome, error) {
	r.do(s)
	r.manager.catchUp(r.t)
	r.untilStill(r.turn)
	var failure error
	if preempts {
		r.untilStill(func() {
			if failure == nil {
				failure = r.preempt()
			}
		})
	}
	return r.outcome(), failure
}

func (r *rig) preempt() error {
	before := r.outcome()
	err := r.manager.preempt(r.t)
	if r.turn(); !before.equal(r.outcome()) {
		r.untilStill(r.turn)
	}
	return err
}

// turn has the nodes call until there are no more grants, and then the masters.
func (r *rig) turn() {
	for more := true; more; more = r.manager.grantedMore(r.t) {
		r.beat()
	}
	r.round()
}

// untilStill repeats an action until it has changed nothing twice in a row.
// Preemption may go in circles instead, and is then stopped where the first closes.
func (r *rig) untilStill(action func()) {
	seen := []outcome{r.outcome()}
	for still := 0; still < 2; {
		action()
		switch now := r.outcome(); {
		case now.equal(seen[len(seen)-1]):
			still++
		case slices.ContainsFunc(seen, now.equal):
			r.circles++
			return
		default:
			seen, still = append(seen, now), 0
		}
	}
}
