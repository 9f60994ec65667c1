package scheduler

import "github.com/bobbin-yarn/bobbin/protocols/resource"

// A tally is what an application, a user or a queue holds and asks for. Each
// change is passed up to the tally that contains it.
type tally struct {
	up *tally

	containers, reservations, asked int

	used     resource.Vector // reservations included, as stock's limits count them
	pending  resource.Vector // likewise
	reserved resource.Vector
}

// add books n times the other tally here and above.
func (t *tally) add(other *tally, n int) {
	t.addUsed(&other.used, n, n*other.containers)
	t.addPending(&other.pending, n, n*other.asked)
	t.addReserved(&other.reserved, n, n*other.reservations)
}

func (t *tally) addUsed(size *resource.Vector, times, containers int) {
	for ; t != nil; t = t.up {
		addTimes(&t.used, size, times)
		t.containers += containers
	}
}

func (t *tally) addPending(size *resource.Vector, times, asked int) {
	for ; t != nil; t = t.up {
		addTimes(&t.pending, size, times)
		t.asked += asked
	}
}

func (t *tally) addReserved(size *resource.Vector, times, reservations int) {
	for ; t != nil; t = t.up {
		addTimes(&t.reserved, size, times)
		t.reservations += reservations
	}
}

// allocated is what containers hold.
func (t *tally) allocated() resource.Vector { return t.used.Minus(t.reserved) }

func addTimes(sum, v *resource.Vector, times int) {
	for i, amount := range v {
		if amount != 0 { // most kinds are unused, and the far end of a sum stays out of the cache
			sum[i] += amount * int64(times)
		}
	}
}
