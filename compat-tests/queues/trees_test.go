package queues

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

const (
	preemptionKeys = rmKeys + "monitor.capacity.preemption."
	dayMS          = "86400000"
)

// These turn preemption on, without its waits. Its rounds are run on command.
var (
	capacityPreemption = harness.Settings{
		rmKeys + "scheduler.monitor.enable":     "true",
		preemptionKeys + "monitoring_interval":  dayMS,
		preemptionKeys + "max_wait_before_kill": "0",
	}
	fairPreemption = harness.Settings{
		fairKeys + "preemption":                        "true",
		fairKeys + "update-interval-ms":                dayMS,
		fairKeys + "waitTimeBeforeNextStarvationCheck": "0",
		fairKeys + "waitTimeBeforeKill":                "0",
	}
)

// rarePreemption gives some of Capacity's trials an option that few sites set.
var rarePreemption = [12]harness.Settings{
	5: {
		preemptionKeys + "preemption-to-balance-queue-after-satisfied.enabled":              "true",
		preemptionKeys + "preemption-to-balance-queue-after-satisfied.max-wait-before-kill": "0",
	},
	10: {preemptionKeys + "conservative-drf": "true", preemptionKeys + "intra-queue-preemption.conservative-drf": "false"},
}

// fullSet is the number of seeds in which every kind of limit must bind.
const fullSet = 100

// seeds is as many as $BOBBIN_QUEUE_SEEDS says from $BOBBIN_QUEUE_FIRST_SEED on, or else a few.
func seeds(t *testing.T) (list []int) {
	if !wideRun {
		return []int{4, 5, 6}
	}
	count, err := strconv.Atoi(os.Getenv("BOBBIN_QUEUE_SEEDS"))
	harness.Check(t, err)
	first, err := strconv.Atoi(cmp.Or(os.Getenv("BOBBIN_QUEUE_FIRST_SEED"), "0"))
	harness.Check(t, err)
	for i := range count {
		list = append(list, first+i)
	}
	return list
}

var wideRun = os.Getenv("BOBBIN_QUEUE_SEEDS") != ""

// TestSeededTrees takes each seed's tree through both schedulers, with and without preemption.
func TestSeededTrees(t *testing.T) {
	stock := newStock(t)
	for _, kind := range []struct {
		name       string
		setup      func(*rand.Rand, *treeQueue, bool) setup
		preemption harness.Settings
		limits     []string
	}{
		{"capacity", capacitySetup, nil, capacityLimits}, {"capacity-preempting", capacitySetup, capacityPreemption, append(capacityLimits, "preemption")},
		{"fair", fairSetup, nil, commonLimits}, {"fair-preempting", fairSetup, fairPreemption, append(commonLimits, "preemption")},
	} {
		t.Run(kind.name, func(t *testing.T) {
			total := newScore(t)
			for _, seed := range seeds(t) {
				t.Run(fmt.Sprint(seed), func(t *testing.T) {
					random := rand.New(rand.NewPCG(uint64(seed), 0))
					root := randomTree(random, "root", 0)
					w := randomWorkload(random, root)
					s := kind.setup(random, root, len(w.sizes) > 1)
					if s.settings = s.settings.With(kind.preemption); kind.name == "capacity-preempting" {
						s.settings = s.settings.With(rarePreemption[seed%len(rarePreemption)])
					}
					total.run(t, stock, trial{s, kind.preemption != nil, w.play})
				})
			}
			if total.refused > 0 {
				t.Errorf("stock refuses %d of the trees", total.refused)
			}
			t.Cleanup(func() {
				for _, limit := range kind.limits {
					if total.trials >= fullSet && total.bound[limit] == 0 {
						t.Errorf("the %s binds in no tree", limit)
					}
				}
			})
		})
	}
}

// A treeQueue is a queue of a tree that has only a shape so far.
type treeQueue struct {
	path     string
	children []*treeQueue
}

func (q *treeQueue) name() string { return q.path[strings.LastIndexByte(q.path, '.')+1:] }

func (q *treeQueue) leaves() (paths []string) {
	if q.children == nil {
		return []string{q.path}
	}
	for _, child := range q.children {
		paths = append(paths, child.leaves()...)
	}
	return paths
}

func randomTree(random *rand.Rand, path string, depth int) *treeQueue {
	q := &treeQueue{path: path}
	if depth == 0 || depth < 3 && random.IntN(2+2*depth) == 0 {
		for _, name := range []string{"c", "a", "b"}[:2+random.IntN(2)] {
			// Names differ throughout, since stock's preemption fails on an ambiguous one.
			q.children = append(q.children, randomTree(random, path+"."+strings.TrimPrefix(q.name(), "root")+name, depth+1))
		}
	}
	return q
}

// randomWorkload mixes sizes only on a single node. On several, what fits depends on the choice of
// node, which stock leaves to the order of heartbeats.
func randomWorkload(random *rand.Rand, root *treeQueue) workload {
	w := workload{random: random, users: []string{"ann", "bob", "cy"}, queues: root.leaves(), nodes: 2 + random.IntN(4), priorities: true}
	w.unit = resource.Of(oneOf[int64](random, 1024, 1024, 2048), 1)
	w.sizes = []resource.Vector{w.unit}
	if random.IntN(4) == 0 {
		w.nodes, w.unit = 1, resource.Of(2048, 2)
		w.sizes = []resource.Vector{resource.Of(1024, 1), resource.Of(2048, 1), resource.Of(1024, 2)}
	}
	return w
}

// A capacityTree fills a tree with random settings of the Capacity scheduler.
type capacityTree struct {
	random   *rand.Rand
	settings harness.Settings
}

// maybe sets a key in one case of so many.
func (c capacityTree) maybe(odds int, key string, values ...string) {
	if value := oneOf(c.random, values...); c.random.IntN(odds) == 0 {
		c.settings[capacityKeys+key] = value
	}
}

func capacitySetup(random *rand.Rand, root *treeQueue, mixed bool) setup {
	c := capacityTree{random, harness.Settings{
		"yarn.cluster.max-application-priority":       "5",
		preemptionKeys + "natural_termination_factor": oneOf(random, "0.2", "1"),
		preemptionKeys + "max_ignored_over_capacity":  oneOf(random, "0.1", "0.1", "0.5"),

		preemptionKeys + "intra-queue-preemption.enabled":                 oneOf(random, "false", "false", "true"),
		preemptionKeys + "intra-queue-preemption.preemption-order-policy": oneOf(random, "userlimit_first", "priority_first"),
	}}
	if mixed || random.IntN(4) == 0 {
		c.settings[capacityKeys+"resource-calculator"] = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
	}
	c.maybe(4, "user.ann.max-parallel-apps", "1", "2")
	c.fill(root, oneOf(random, "percent", "percent", "weight", "absolute"), 96)
	return setup{settings: c.settings}
}

// fill divides a queue, which has so many GiB if its kind is absolute.
func (c capacityTree) fill(q *treeQueue, kind string, gib int) {
	if q.children == nil {
		c.fillLeaf(q.path + ".")
		return
	}
	var names []string
	left := 100
	for i, child := range q.children {
		names = append(names, child.name())
		percent := left
		if i < len(q.children)-1 {
			percent = left * (25 + c.random.IntN(40)) / 100
		}
		left -= percent
		own := max(gib*percent/100, 1)
		capacity, maximum := fmt.Sprint(percent), fmt.Sprint(min(percent+c.random.IntN(40), 100))
		switch kind {
		case "weight":
			capacity = fmt.Sprint(1+percent/10, "w")
		case "absolute":
			capacity, maximum = fmt.Sprintf("[memory=%d,vcores=%d]", own<<10, own), fmt.Sprintf("[memory=%d,vcores=%d]", gib<<10, gib)
		}
		c.maybe(1, child.path+".capacity", capacity)
		c.maybe(3, child.path+".maximum-capacity", maximum)
		c.maybe(3, child.path+".priority", "1", "2")
		c.maybe(6, child.path+".disable_preemption", "true")
		c.maybe(6, child.path+".max-parallel-apps", "2", "3")
		c.fill(child, kind, own)
	}
	c.maybe(1, q.path+".queues", strings.Join(names, ","))
	c.maybe(4, q.path+".ordering-policy", "priority-utilization")
}

func (c capacityTree) fillLeaf(prefix string) {
	c.maybe(1, prefix+"user-limit-factor", "0.5", "1", "1.5", "3", "-1", "-1")
	c.maybe(1, prefix+"minimum-user-limit-percent", "20", "35", "50", "100")
	c.maybe(1, prefix+"maximum-am-resource-percent", "0.1", "0.25", "0.5", "1")
	c.maybe(3, prefix+"ordering-policy", "fair")
	c.maybe(5, prefix+"user-settings.bob.weight", "0.5")
	c.maybe(8, prefix+"maximum-applications", "4", "6")
}

func fairSetup(random *rand.Rand, root *treeQueue, mixed bool) setup {
	var file strings.Builder
	maybe := func(odds int, element string, values ...string) {
		if value := oneOf(random, values...); random.IntN(odds) == 0 {
			fmt.Fprintf(&file, "<%s>%s</%[1]s>", element, value)
		}
	}
	policy := oneOf(random, "fair", "fair", "drf")
	if mixed {
		policy = oneOf(random, "fair", "drf", "drf")
	}
	var fill func(q *treeQueue)
	fill = func(q *treeQueue) {
		fmt.Fprintf(&file, "\n<queue name=%q>", q.name())
		maybe(1, "weight", "0.5", "1", "1", "2", "3")
		maybe(4, "minResources", "8192 mb, 4 vcores", "memory-mb=20480, vcores=20")
		maybe(3, "maxResources", "30%", "60% memory, 50% cpu", "24576 mb, 30 vcores")
		maybe(6, "maxRunningApps", "2", "3")
		maybe(6, "allowPreemptionFrom", "false")
		maybe(4, "fairSharePreemptionThreshold", "0.8", "1")
		if q.children == nil {
			maybe(2, "maxAMShare", "0.1", "0.25", "-1")
			maybe(4, "schedulingPolicy", "fifo", "fair")
		}
		for _, child := range q.children {
			fill(child)
		}
		file.WriteString("</queue>")
	}
	file.WriteString("<allocations>")
	maybe(1, "defaultQueueSchedulingPolicy", policy)
	maybe(4, "userMaxAppsDefault", "2", "3")
	maybe(1, "defaultMinSharePreemptionTimeout", "0")
	maybe(1, "defaultFairSharePreemptionTimeout", "0", "0", "0", "86400")
	for _, child := range root.children {
		fill(child)
	}
	return setup{fairScheduler, map[string]string{fairFile: file.String() + "</allocations>"}}
}
