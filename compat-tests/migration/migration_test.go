// Package migration follows docs/migrating.md on a busy cluster, there and back.
package migration

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

func TestMain(m *testing.M) { harness.Main(m) }

// original is the kind of daemon that the cluster starts and ends with. Unless BOBBIN_MIGRATION=stock, as in
// `make migration`, Bobbin plays stock's part too: that checks the guide's commands in a few seconds.
var original = map[bool]harness.Kind{true: harness.Stock, false: harness.Bobbin}[os.Getenv("BOBBIN_MIGRATION") == "stock"]

type site struct {
	*harness.HACluster
	nodes, rms []*host
}

func startSite(t *testing.T) *site {
	o := harness.Options{Pairing: harness.AllStock, Settings: harness.Settings{
		"yarn.nodemanager.recovery.enabled":                 "true",
		"yarn.nodemanager.recovery.supervised":              "true",
		"yarn.log-aggregation-enable":                       "true",
		"yarn.client.nodemanager-connect.retry-interval-ms": "200",
		"hadoop.zk.timeout-ms":                              "120000", // a busy machine must cause no failover

		"yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms": "2000",
	}}
	if original == harness.Bobbin {
		o.Pairing, o.HDFS = harness.AllBobbin, harness.LocalFS(t)
		o.Settings["yarn.nodemanager.remote-app-log-dir"] = harness.TempDir(t, "logs")
	}
	s := &site{HACluster: harness.NewHA(t, harness.StartZooKeeper(t, harness.ZooKeeperOptions{Servers: 1}), o, original, original)}
	s.Start(t)
	for _, n := range s.NMs {
		s.nodes = append(s.nodes, &host{n.Daemon, harness.NodeManager, []string{"NODE=" + n.ID()}, stockUnit(harness.NodeManager)})
	}
	for i, rm := range s.RMs {
		ids := []string{"RM=" + rm.ID, "OTHER=" + s.RMs[1-i].ID}
		s.rms = append(s.rms, &host{rm.Daemon, harness.ResourceManager, ids, stockUnit(harness.ResourceManager)})
	}
	return s
}

// swapNodes follows a section on each node in turn, while a job needs that node.
func (s *site) swapNodes(t *testing.T, heading string) {
	for i, n := range s.NMs {
		job := hold(t, s.Cluster)
		s.nodes[i].follow(t, heading, func(drain *harness.Process) {
			drain.AwaitOutput(t, "waiting for .*the end of .*"+job.app)
			harness.WriteFile(t, job.gate, "")
		})
		job.release(t)
		s.awaitWholeNodes(t)
		logs := s.Bobbin(t, "logs", "-applicationId", job.app).Run(t).Stdout
		if !regexp.MustCompile(`(?m)^Container: .* on ` + strings.ReplaceAll(n.ID(), ":", "_")).MatchString(logs) {
			t.Fatalf("the logs of %s on %s were not uploaded:\n%.2000s", job.app, n.ID(), logs)
		}
	}
}

func (s *site) awaitWholeNodes(t *testing.T) {
	t.Helper()
	s.AwaitNodes(t)
	harness.Eventually(t, "the nodes' whole capacity", func() error {
		running := &pb.GetClusterNodesRequest{NodeStates: []pb.NodeState{pb.NodeState_NS_RUNNING}}
		for _, n := range harness.Call(t, s.Cluster, protocols.GetClusterNodes, running).GetNodeReports() {
			if size := n.GetCapability().GetMemory(); size != 16384 {
				return fmt.Errorf("%v has %d MiB", n.GetNodeId(), size)
			}
		}
		return nil
	})
}

// restartNodes takes Bobbin's NodeManagers through a crash and an orderly restart.
func (s *site) restartNodes(t *testing.T) {
	for _, n := range s.NMs {
		for _, end := range []func(){func() { n.Kill() }, func() { n.Stop(t) }} {
			end()
			n.Start(t)
			n.AwaitOutput(t, "registered with the ResourceManager")
		}
	}
}

// failOver follows a section on the active RM's host, and waits until the other has the nodes and the job's master.
func (s *site) failOver(t *testing.T, from int, heading string, job *heldJob) {
	s.rms[from].follow(t, heading, nil)
	s.RMs[1-from].AwaitState(t, pb.HAServiceState_ACTIVE)
	s.awaitWholeNodes(t)
	harness.Eventually(t, "the master to register again", func() error {
		if state := s.Report(t, job.app).GetYarnApplicationState(); state != pb.YarnApplicationState_RUNNING {
			return fmt.Errorf("%s is %v", job.app, state)
		}
		return nil
	})
}

func TestTheGuideThereAndBack(t *testing.T) {
	const (
		swapStandby = "4. Make the standby RM Bobbin's"
		undoStandby = "Going back to a stock standby"
	)
	s := startSite(t)
	stopJobs := keepBusy(t, s.Cluster)
	for _, h := range []*host{s.rms[0], s.nodes[0]} {
		h.follow(t, "1. Check", nil)
	}
	s.swapNodes(t, "2. Swap one NodeManager")

	job := hold(t, s.Cluster)
	s.restartNodes(t) // still under the original RM
	s.rms[1].follow(t, swapStandby, nil)
	s.failOver(t, 0, "5. Fail over", job)
	s.rms[0].follow(t, swapStandby, nil)

	s.rms[0].follow(t, undoStandby, nil)
	s.failOver(t, 1, "Going back to a stock active RM", job)
	s.rms[1].follow(t, undoStandby, nil)
	job.release(t)

	s.swapNodes(t, "Going back to the stock NodeManager")
	stopJobs()
}
