package rm

import (
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

func TestTheAllocationFileIsReloadedWhenItChanges(t *testing.T) {
	r := newRM(t, values{conf.SchedulerClass.Name(): "FairScheduler"})
	r.write("fair-scheduler.xml", `<allocations><queue name="etl"><weight>2</weight></queue></allocations>`)
	must(t, r.start())
	client := r.as("alice")
	weight := func() float32 {
		return call(t, client, protocols.GetQueueInfo, &pb.GetQueueInfoRequest{QueueName: new("etl")}).GetQueueInfo().GetWeight()
	}

	r.write("fair-scheduler.xml", `<allocations><queue name="etl"><weight>3</wei`)
	refused(t, r.adminAs("yarn"), protocols.RefreshQueues, nil, yarnerr.General, "fair-scheduler.xml")
	want(t, "the weight beside a half-written file", weight(), 2)

	r.write("fair-scheduler.xml", `<allocations><queue name="etl"><weight>3</weight></queue></allocations>`)
	for deadline := time.Now().Add(patience); weight() != 3; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the file was not reloaded")
		}
	}
}
