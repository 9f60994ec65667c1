package queues

import (
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// TestANodeIsClearedForAQueueOfHigherPriority needs reservations, which random histories avoid. Its two
// nodes end up alike, so it does not matter which is reserved. The queue that loses is within its guarantee.
func TestANodeIsClearedForAQueueOfHigherPriority(t *testing.T) {
	const keys = capacityKeys + "ordering-policy.priority-utilization.underutilized-preemption."
	stock, total := newStock(t), newScore(t)
	for enabled, started := range map[string]int{"true": 1, "false": 0} {
		s := setup{settings: capacityPreemption.With(harness.Settings{
			keys + "enabled": enabled, keys + "reserved-container-delay-ms": "0", preemptionKeys + "total_preemption_per_round": "1",

			capacityKeys + "root.queues": "batch,urgent", capacityKeys + "root.ordering-policy": "priority-utilization",
			capacityKeys + "root.batch.capacity": "75", capacityKeys + "root.batch.user-limit-factor": "2",
			capacityKeys + "root.urgent.capacity": "25", capacityKeys + "root.urgent.priority": "1",
		})}
		t.Run(enabled, func(t *testing.T) {
			total.run(t, stock, trial{s, true, func(r *recorder) {
				r.play(step{Verb: join, Count: 2, Size: resource.Of(8192, 8)})
				r.play(step{Verb: submit, Job: job{User: "ann", Queue: "batch", Size: resource.Of(3072, 1)}})
				r.play(step{Verb: want, Count: 3})
				r.play(step{Verb: submit, Subject: 1, Job: job{User: "bob", Queue: "urgent", Size: resource.Of(4096, 1)}})
				if got := r.outcome(); got[1].Containers != started {
					t.Errorf("stock has %v", got)
				}
			}})
		})
	}
}
