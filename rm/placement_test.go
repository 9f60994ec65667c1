package rm

import (
	"errors"
	"testing"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

var threeQueues = values{
	conf.CapacityPrefix + "root.queues":           "default,etl,closed",
	conf.CapacityPrefix + "root.default.capacity": "50", conf.CapacityPrefix + "root.etl.capacity": "25", conf.CapacityPrefix + "root.closed.capacity": "25",
}

func TestATrustedServicesApplicationsArePlacedByTheirTag(t *testing.T) {
	r := newRM(t, threeQueues)
	r.set(values{
		conf.PlaceByTag.Name(): "true", conf.PlaceByTagUsers.Name(): "hive", conf.CapacityMappings.Name(): "u:ann:etl,u:bob:closed",
		conf.QueueSubmitACL.For("root").Name(): "nobody", conf.QueueSubmitACL.For("root.etl").Name(): "hive,eve",
	})
	must(t, r.start())
	for _, c := range [][3]string{{"hive", "ann", "root.etl"}, {"eve", "ann", "root.default"}, {"hive", "bob", "root.default"}, {"hive", "cy", "root.default"}} {
		id := r.submit(c[0], func(s *submission) { s.ApplicationTags = []string{"userid=" + c[1]} })
		want(t, "the queue of "+c[0]+" for "+c[1], r.report(c[0], id).GetQueue(), c[2])
	}
}

func TestABadQueueNameRejectsThatApplicationOnly(t *testing.T) {
	r := newRM(t, threeQueues)
	r.set(values{conf.QueueState.For("root.closed").Name(): "STOPPED"})
	must(t, r.start())
	good := r.submit("alice")
	for queue, why := range map[string]string{
		"nowhere": "unknown queue: nowhere", "root": "non-leaf queue", "closed": "is STOPPED", " ": "unknown queue", "root..etl": "unknown queue", "root.etl.": "unknown queue",
	} {
		id := r.submit("alice", func(s *submission) { s.Queue = &queue })
		wantError(t, errors.New(r.awaitState(id, pb.YarnApplicationState_FAILED).GetDiagnostics()), why)
	}
	_, err := r.trySubmit("alice", func(s *submission) { s.Queue = new("") })
	wantError(t, err, "queue is null or empty")
	want(t, "the good application", r.report("alice", good).GetYarnApplicationState(), pb.YarnApplicationState_ACCEPTED)
}
