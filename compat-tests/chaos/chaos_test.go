// Package chaos runs real daemons under load and seeded faults, records what clients were told and what
// containers did, and checks the promises of recovery against that history.
package chaos

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

func TestMain(m *testing.M) {
	enterMountNamespace()
	harness.Main(m)
}

func number(t *testing.T, variable, fallback string) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(variable), fallback))
	if err != nil || n < 0 {
		t.Fatalf("%s must be a whole number", variable)
	}
	return n
}

func suitable(c *cluster, role harness.Role) []fault {
	return slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return !f.suits(c, role) })
}

// BOBBIN_CHAOS_FAULTS asks for that many faults or a few more. Without it, each kind strikes each role.
// BOBBIN_CHAOS_SEED chooses the faults, their targets and lengths, and the jobs.
func TestPromisesHold(t *testing.T) {
	t.Parallel()
	total, seed := number(t, "BOBBIN_CHAOS_FAULTS", "0"), uint64(number(t, "BOBBIN_CHAOS_SEED", "1"))
	binary, landed := harness.ChaosBinary(t), &tally{counts: map[string]map[harness.Role]int{}}
	stores := []string{zooKeeper, embedded}
	if total > 0 {
		stores = append(stores, files)
	}
	t.Cleanup(func() { fmt.Printf("Faults struck under load, with seed %d:\n%v\n", seed, landed) })
	for i, store := range stores {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			l := startLoad(newCluster(t, binary, store, ""), seed)
			if why := l.nms[0].disk.absent; why != nil {
				fmt.Printf("NOT STRUCK with %s: full disk and power cut (%v)\n", store, why)
			}
			var lanes sync.WaitGroup // so that the faults of the two roles overlap
			for j, role := range []harness.Role{harness.ResourceManager, harness.NodeManager} {
				if total == 0 && store == zooKeeper && role == harness.NodeManager {
					break
				}
				kinds := suitable(l.cluster, role)
				count := max(len(kinds), (total+2*len(stores)-1)/(2*len(stores)))
				lanes.Go(func() { l.torment(role, kinds, count, rand.New(rand.NewPCG(seed, uint64(100+2*i+j))), landed) })
			}
			lanes.Wait()
			l.drain()
			l.audit()
			report(t, l.history.all())
		})
	}
}

func report(t *testing.T, events []event) {
	counts := map[string]int{}
	for _, e := range events {
		counts[e.kind]++
	}
	fmt.Printf("%s: checked %d events, of %d applications and %d containers\n", t.Name(), len(events), counts[accepted], counts[ran])
	violations := check(events, slots)
	for _, v := range violations[:min(len(violations), 5)] {
		t.Errorf("broken: %s: %s\n%s", v.promise, v.why, story(events, v.at))
	}
	if t.Failed() {
		t.Logf("%d violations in all. BOBBIN_TEST_KEEP=1 keeps the history and the daemons' logs", len(violations))
	}
}

// story returns what led up to an event: the latest of the faults and of the events about its subject.
func story(events []event, at int) string {
	var lines []string
	for _, e := range events[:at+1] {
		if e.subject == events[at].subject || e.kind == struck || e.kind == healed {
			lines = append(lines, e.String())
		}
	}
	return strings.Join(lines[max(0, len(lines)-16):], "\n")
}

// With BOBBIN_CHAOS_FAULTS set, every safeguard is taken out in turn.
func TestCheckerNoticesAMissingSafeguard(t *testing.T) {
	t.Parallel()
	type mutant struct {
		without, store string
		role           harness.Role
		fault, promise string
	}
	mutants := []mutant{{"rm-fencing", zooKeeper, harness.ResourceManager, "ZooKeeper expiry", oneActive}}
	if number(t, "BOBBIN_CHAOS_FAULTS", "0") > 0 {
		mutants = append(mutants,
			mutant{"rm-flush", embedded, harness.ResourceManager, "power cut", nothingLost},
			mutant{"rm-flush", files, harness.ResourceManager, "power cut", nothingLost},
			mutant{"nm-flush", embedded, harness.NodeManager, "power cut", startedOnce})
	}
	binary := harness.ChaosBinary(t)
	for _, m := range mutants {
		t.Run(m.without+"/"+m.store, func(t *testing.T) {
			t.Parallel()
			l := startLoad(newCluster(t, binary, m.store, m.without), 1)
			f := faults[slices.IndexFunc(faults, func(f fault) bool { return f.name == m.fault })]
			if !f.suits(l.cluster, m.role) {
				t.Fatalf("cannot strike a %s: %v", f.name, l.nms[0].disk.absent)
			}
			for random, tries := rand.New(rand.NewPCG(1, 1)), 1; tries <= 60 && l.hit(m.role, f, random); tries++ {
				pause(nil, zkTimeout/2)
				l.audit()
				violations := check(l.history.all(), slots)
				if i := slices.IndexFunc(violations, func(v violation) bool { return v.promise == m.promise }); i >= 0 {
					fmt.Printf("Without %s on %s, fault %d (%s) broke %q: %s\n", m.without, m.store, tries, f.name, m.promise, violations[i].why)
					return
				}
			}
			t.Errorf("the checker did not find %q broken, but %v", m.promise, check(l.history.all(), slots))
		})
	}
}
