package queues

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/client/simnode"
	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// The busy cluster. Its jobs always ask for more than it has free, each task near three replicas.
const (
	busyNodes, nodesPerRack, tasksPerNode = 24, 8, 4
	busyJobs, backlog, replicas           = 4, 8, 3
	busyIntervals, longestTask            = 30, 12 // in heartbeat intervals
)

// A locality counts the grants of a run, and those on a host that the task named.
type locality struct{ grants, local int }

func (l locality) share() float64 { return float64(l.local) / float64(l.grants) }

func (l locality) String() string {
	return fmt.Sprintf("%d of %d grants (%.0f%%)", l.local, l.grants, 100*l.share())
}

func TestHostLocalShareIsNoLowerThanStocks(t *testing.T) {
	stock := newStock(t)
	common := harness.Settings{
		"net.topology.node.switch.mapping.impl": "org.apache.hadoop.net.TableMapping",
		"net.topology.table.file.name":          harness.WriteFile(t, harness.TempDir(t, "racks")+"/table", simnode.RackTable(busyNodes, nodesPerRack)),

		capacityKeys + "root.queues": "default", capacityKeys + "root.default.capacity": "100", capacityKeys + "root.default.ordering-policy": "fair",
	}
	schedulers := map[string]harness.Settings{"capacity": nil, "fair": fairScheduler}
	if wideRun {
		schedulers["fair-with-delay"] = fairScheduler.With(harness.Settings{fairKeys + "locality.threshold.node": "0.5", fairKeys + "locality.threshold.rack": "0.5"})
	}
	for name, settings := range schedulers {
		t.Run(name, func(t *testing.T) {
			s := setup{common.With(settings), map[string]string{fairFile: "<allocations/>"}}
			theirs, _ := runBusyCluster(t, stock, s, 0) // it counts heartbeats, not time
			var ours locality
			for interval, punctual := 100*time.Millisecond, false; !punctual; interval *= 2 {
				s.settings[heartbeatKey] = fmt.Sprint(interval.Milliseconds())
				ours, punctual = runBusyCluster(t, &bobbinManager{}, s, interval)
			}
			t.Logf("host-local: stock %v, Bobbin %v", theirs, ours)
			if ours.share() < theirs.share() || ours.grants < theirs.grants*9/10 {
				t.Error("Bobbin's share is lower, or it leaves the cluster idle to get it")
			}
		})
	}
}

// A busyTask is a task that is asked for, and then runs.
type busyTask struct {
	app       *app
	hosts     []string
	intervals int // left to run
	node      *simnode.Node
	container ids.Container
}

// runBusyCluster gives up if the machine is too slow for the interval, since delays would then pass between heartbeats.
func runBusyCluster(t *testing.T, m manager, s setup, interval time.Duration) (result locality, punctual bool) {
	r, err := startRig(t, m, s)
	harness.Check(t, err)
	size := resource.Of(1024, 1)
	r.addNodes(busyNodes, size.Times(tasksPerNode))
	for range busyJobs {
		a := r.submit(job{User: "ann", Queue: "default", Size: size})
		harness.Eventually(t, "a master", func() error {
			r.beat()
			r.round()
			return unless(r.launched(a), "it waits")
		})
		r.register(a)
	}

	random, late := rand.New(rand.NewPCG(1, 0)), 0
	var tasks []*busyTask // by the id of their ask
	ask := func(a *app) {
		task := &busyTask{app: a, intervals: 1 + random.IntN(longestTask)}
		var racks []string
		for _, i := range random.Perm(busyNodes)[:replicas] {
			task.hosts, racks = append(task.hosts, simnode.Host(i)), append(racks, simnode.Rack(i, nodesPerRack))
		}
		slices.Sort(racks)
		a.master.Ask(client.Ask{Priority: 1, ID: int64(len(tasks)), Size: proto(size), Count: 1, Places: append(slices.Compact(racks), task.hosts...)})
		tasks = append(tasks, task)
	}
	for _, a := range r.apps {
		for range busyNodes*tasksPerNode/busyJobs + backlog {
			ask(a)
		}
	}
	for round := range busyIntervals {
		deadline := time.Now().Add(interval)
		for _, a := range r.apps {
			for _, c := range r.allocate(a) {
				task, host := tasks[c.GetAllocationRequestId()], c.GetNodeId().GetHost()
				task.node = r.nodes[slices.IndexFunc(r.nodes, func(n *simnode.Node) bool { return n.ID().Host == host })]
				task.container, err = task.node.Start(c.GetContainerToken(), 0)
				harness.Check(t, err)
				if round >= busyIntervals/5 { // by when it has filled
					result.grants++
					if slices.Contains(task.hosts, host) {
						result.local++
					}
				}
			}
		}
		for _, task := range tasks {
			if task.node == nil {
				continue
			}
			if task.intervals--; task.intervals == 0 {
				task.node.Finish(task.container, 0, "")
				ask(task.app)
			}
		}
		r.manager.catchUp(t)
		r.beat()
		r.manager.catchUp(t)
		if interval > 0 && time.Now().After(deadline) {
			if late++; late > busyIntervals/10 {
				return result, false
			}
		}
		time.Sleep(time.Until(deadline))
	}
	return result, true
}
