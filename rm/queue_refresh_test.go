package rm

import (
	"path/filepath"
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

func TestCapacityRefreshesItselfIfToldTo(t *testing.T) {
	r := newRM(t, values{
		conf.SchedulerMonitorsOn.Name(): "true", conf.QueueRefreshInterval.Name(): "10",
		conf.SchedulerMonitors.Name(): "org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.QueueConfigurationAutoRefreshPolicy",
	})
	divide := func(etl, adhoc string) {
		must(t, conf.WriteSite(filepath.Join(r.dir, "capacity-scheduler.xml"), values{
			conf.CapacityPrefix + "root.queues": "etl,adhoc", conf.CapacityPrefix + "root.etl.capacity": etl, conf.CapacityPrefix + "root.adhoc.capacity": adhoc,
		}))
	}
	divide("50", "50")
	must(t, r.start())
	client := r.as("alice")
	await := func(capacity float32) {
		t.Helper()
		for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
			if call(t, client, protocols.GetQueueInfo, &pb.GetQueueInfoRequest{QueueName: new("etl")}).GetQueueInfo().GetCapacity() == capacity {
				return
			}
		}
		t.Fatalf("the capacity does not become %v", capacity)
	}
	divide("75", "25")
	await(0.75)
	divide("90", "25")
	refused(t, r.adminAs("yarn"), protocols.RefreshQueues, nil, yarnerr.General, "root")
	await(0.75)
	divide("25", "75")
	await(0.25)
}
