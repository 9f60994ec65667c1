package scheduler

import (
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

const labelsOn = "yarn.node-labels.enabled=true"

func (a Ask) labelled(label string) Ask { a.Label = label; return a }

// labelledSim has the nodes n1, g1 with the exclusive label gpu, and s1 with the
// shared label spot, each of 8 GiB. Only etl may use the labels, unless the settings say more.
func labelledSim(t *testing.T, settings ...string) *sim {
	s := newSim(t, twoQueues(append([]string{
		labelsOn, noFactor, "root.adhoc.accessible-node-labels= ", "root.etl.accessible-node-labels=gpu,spot",
		"root.etl.accessible-node-labels.gpu.capacity=100", "root.etl.accessible-node-labels.spot.capacity=100",
	}, settings...)...)...)
	s.SetLabels(map[string]bool{"gpu": true, "spot": false})
	s.node("n1", 8)
	s.SetLabel(s.node("g1", 8), "gpu")
	s.SetLabel(s.node("s1", 8), "spot")
	return s
}

func TestAnExclusiveLabelServesOnlyItsAsks(t *testing.T) {
	s := labelledSim(t)
	a := s.running("ann", "etl")
	s.ask(a, anywhereAsk(3, 4).labelled("gpu"))
	s.wantHosts(a, "g1 g1")
	s.finish(a, 2)
	s.ask(a, anywhereAsk(5, 4)) // the same request, now without its label
	s.wantHosts(a, "n1 n1 s1 s1")
	wantEqual(t, "the label of a guest", a.containers.back.item.Label(), "")
	wantEqual(t, "the cluster's memory", s.Metrics().Total[resource.Memory], 24<<10)
	wantEqual(t, "what spot has lent", s.Partitions()[2].Allocated[resource.Memory], 8<<10)
}

func TestEachLabelHasItsOwnCapacities(t *testing.T) {
	s := labelledSim(t, "root.adhoc.accessible-node-labels=gpu", "root.adhoc.accessible-node-labels.gpu.capacity=75",
		"root.etl.accessible-node-labels.gpu.capacity=25", "root.etl.accessible-node-labels.gpu.maximum-capacity=50")
	etl, adhoc := s.running("ann", "etl"), s.running("bob", "adhoc")
	s.ask(etl, anywhereAsk(9, 1).labelled("gpu"))
	s.ask(adhoc, anywhereAsk(9, 1).labelled("gpu"))
	s.wantGiB(map[*App]int64{etl: 2, adhoc: 6})
	s.Remove(adhoc, Finished)
	s.wantGiB(map[*App]int64{etl: 4})
	wantEqual(t, "etl's headroom", s.Headroom(etl)[resource.Memory], 0)
	parts := s.QueueInfo("etl", false, false).GetQueueConfigurationsMap()
	wantEqual(t, "etl's part of "+parts[1].GetPartitionName(), parts[1].GetQueueConfigurations().GetCapacity(), 0.25)
}

func TestGuestsIgnoreTheirQueuesLimitsAndArePreemptedFirst(t *testing.T) {
	s := labelledSim(t, "root.adhoc.maximum-capacity=25", preempts, preemptRules+"max_wait_before_kill=0",
		preemptRules+"total_preemption_per_round=1", preemptRules+"natural_termination_factor=1")
	guest := s.running("bob", "adhoc")
	s.ask(guest, anywhereAsk(6, 2))
	s.wantHosts(guest, "n1 s1 s1 s1 s1")

	owner := s.running("ann", "etl")
	s.ask(owner, anywhereAsk(2, 2).labelled("spot"))
	for range 2 {
		s.advance(3 * time.Second)
		_, kill := s.Preempt(s.now)
		for _, c := range kill {
			s.Release(c)
		}
	}
	s.wantHosts(owner, "s1 s1")
	s.wantHosts(guest, "n1 s1 s1")
}

func TestMastersDoNotBorrowUnlessAllowed(t *testing.T) {
	for allowed, want := range map[string]string{"false": "", "true": "s1"} {
		s := labelledSim(t, "yarn.resourcemanager.node-labels.am.allow-non-exclusive-allocation="+allowed)
		s.ask(s.running("bob", "etl"), anywhereAsk(1, 8))
		s.run()
		s.wantHosts(s.start("ann", "adhoc", 1), want)
	}
}

func TestContainersFollowTheirNodesLabel(t *testing.T) {
	s := labelledSim(t)
	a := s.start("ann", "etl", 2)
	s.wantHosts(a, "n1")
	s.SetLabel(a.containers.front.item.Node, "gpu")
	s.run()
	gpu := s.Partitions()[1]
	wantEqual(t, "gpu", [3]int64{int64(gpu.Nodes), gpu.Total[resource.Memory], gpu.Allocated[resource.Memory]}, [3]int64{2, 16 << 10, 2 << 10})
	wantEqual(t, "the masters left in the default partition", a.queue.share.masters, nothing)
}

func TestLabelsInAsksAreChecked(t *testing.T) {
	s := labelledSim(t, "root.etl.accessible-node-labels=*")
	for _, c := range []struct {
		ask         Ask
		queue, want string
	}{
		{anywhereAsk(1, 1).labelled("gpu"), "adhoc", "doesn't have permission to access all labels"},
		{anywhereAsk(1, 1).labelled("ssd"), "etl", "cluster do not contain"},
		{anywhereAsk(1, 1).labelled("gpu&&spot"), "etl", "more than one node label"},
		{anywhereAsk(1, 1).labelled("gpu").at("g1"), "etl", "has resource name = g1"},
	} {
		err := s.Normalize(&c.ask, c.queue, s.tree.MaxAllocation)
		wantError(t, err, c.want)
		wantEqual(t, "whether the kind is stock's", yarnerr.InvalidLabelRequest.Matches(err), true)
	}
	a := s.running("ann", "etl")
	s.ask(a, anywhereAsk(1, 1).labelled("gpu"))
	wantError(t, s.Move(a, "adhoc"), "can't satisfy following apps label expressions =[gpu]")
}

func TestFairTakesNoNoticeOfLabels(t *testing.T) {
	s := newSim(t, "fair=", labelsOn)
	s.SetLabels(map[string]bool{"gpu": true})
	s.SetLabel(s.node("g1", 8), "gpu")
	s.wantHosts(s.start("ann", "etl", 1), "g1")
	wantError(t, s.Normalize(new(anywhereAsk(1, 1).labelled("gpu")), "etl", s.tree.MaxAllocation), "doesn't have permission")
}
