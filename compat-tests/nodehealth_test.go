package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// healthAwait waits until the RM shows the cluster's one node in a state and with a report.
func healthAwait(t *testing.T, c *harness.Cluster, state pb.NodeState, report string) (node *pb.NodeReport) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("%v with %q", state, report), func() error {
		nodes := harness.Call(t, c, protocols.GetClusterNodes, &pb.GetClusterNodesRequest{NodeStates: []pb.NodeState{state}}).GetNodeReports()
		if len(nodes) != 1 || nodes[0].GetHealthReport() != report {
			return fmt.Errorf("nodes are %v", nodes)
		}
		node = nodes[0]
		return nil
	})
	return node
}

// healthBreak puts a file in a folder's place. The NM may make the folder again in between.
func healthBreak(t *testing.T, dir string) {
	harness.Eventually(t, dir+" to be a file", func() error {
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		return os.WriteFile(dir, nil, 0o644)
	})
}

func TestNodeHealthFollowsScriptAndDisks(t *testing.T) {
	t.Parallel()
	dir := harness.TempDir(t, "health")
	says, a, b := filepath.Join(dir, "says"), filepath.Join(dir, "a"), filepath.Join(dir, "b")
	c := harness.Start(t, harness.Options{Nodes: 1, NodeSettings: map[int]harness.Settings{0: {
		"yarn.nodemanager.local-dirs":                                 a + "," + b,
		"yarn.nodemanager.disk-health-checker.enable":                 "true",
		"yarn.nodemanager.disk-health-checker.interval-ms":            "200",
		"yarn.nodemanager.health-checker.interval-ms":                 "200",
		"yarn.nodemanager.health-checker.script.path":                 "/bin/cat",
		"yarn.nodemanager.health-checker.script.opts":                 says,
		"yarn.nodemanager.resource.detect-hardware-capabilities":      "true",
		"yarn.nodemanager.resource.count-logical-processors-as-cores": "true",
		"yarn.nodemanager.resource.pcores-vcores-multiplier":          "101",
		"yarn.nodemanager.resource.cpu-vcores":                        "-1",
	}}})
	if vcores := healthAwait(t, c, pb.NodeState_NS_RUNNING, "").GetCapability().GetVirtualCores(); vcores == 0 || vcores%101 != 0 {
		t.Errorf("the node offers %d vcores, want 101 for each processor", vcores)
	}

	harness.WriteFile(t, says, "ERROR the fan has stopped\n")
	healthAwait(t, c, pb.NodeState_NS_UNHEALTHY, "ERROR the fan has stopped\n")
	harness.WriteFile(t, says, "fine\n")
	healthAwait(t, c, pb.NodeState_NS_RUNNING, "")

	healthBreak(t, a)
	healthAwait(t, c, pb.NodeState_NS_RUNNING, "1/2 local-dirs have errors:  [ "+a+" : Not a directory: "+a+" ] ")
	healthRequireDirs(t, c, b)

	healthBreak(t, b)
	c.AwaitMetric(t, "unhealthyNodes", 1)
	harness.Check(t, os.Remove(a))
	healthAwait(t, c, pb.NodeState_NS_RUNNING, "1/2 local-dirs have errors:  [ "+b+" : Not a directory: "+b+" ] ")
	healthRequireDirs(t, c, a)
}

// healthRequireDirs runs a container, which must be given the one local folder.
func healthRequireDirs(t *testing.T, c *harness.Cluster, dir string) {
	t.Helper()
	app := c.Submit(t, &pb.ContainerLaunchContext{Command: []string{"echo $LOCAL_DIRS ><LOG_DIR>/stdout"}})
	report := c.AwaitEnd(t, app)
	logs := fmt.Sprint(c.ContainerLogs(app, "stdout"))
	if !strings.Contains(logs, ":"+dir+"/usercache/") || strings.Contains(logs, ",") {
		t.Errorf("LOCAL_DIRS = %s, want only %s; %s", logs, dir, report.GetDiagnostics())
	}
}
