package secure

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// Both daemons are killed under two applications: one with its own tokens, and one with the RM's.
// The NM returns only after their end, when nothing but its store has the tokens.
func TestStorageServesDaemonsAcrossRestarts(t *testing.T) {
	t.Parallel()
	h, dir := harness.SharedSecureHDFS(t), harness.Zone+"/"+rand.Text()
	harness.Check(t, h.Client(t).Mkdir(dir, 0o777))
	c := harness.Start(t, harness.Options{HDFS: h, Pairing: harness.AllBobbin, Nodes: 1, Settings: harness.Settings{
		"yarn.log-aggregation-enable": "true", "yarn.nodemanager.remote-app-log-dir": dir + "/logs",
		"yarn.nodemanager.recovery.enabled": "true", "yarn.nodemanager.recovery.supervised": "true",
		"yarn.resourcemanager.recovery.enabled": "true", "yarn.resourcemanager.fs.state-store.uri": h.URI + dir + "/state",
		"yarn.node-labels.enabled": "true", "yarn.node-labels.fs-store.root-dir": h.URI + dir + "/labels",
		"yarn.resourcemanager.proxy-user-privileges.enabled": "true",
	}})
	c.Bobbin(t, "rmadmin", "-addToClusterNodeLabels", "kept").Run(t)
	h.Write(t, dir+"/words", []byte("words from the zone"))
	var apps []string
	for _, own := range [][]byte{c.FileTokens(t).Bytes(), nil} {
		app := c.Submit(t, &pb.ContainerLaunchContext{
			Tokens: own, Command: []string{"cat words ><LOG_DIR>/stdout; exec sleep 600"},
			LocalResources: []*pb.StringLocalResourceMap{{Key: new("words"), Value: h.Resource(t, dir+"/words", pb.LocalResourceVisibility_APPLICATION)}},
		})
		harness.Eventually(t, app+" to print", func() error {
			if logs := fmt.Sprint(c.ContainerLogs(app, "stdout")); !strings.Contains(logs, "words from the zone") {
				return errors.New(c.Report(t, app).GetDiagnostics())
			}
			return nil
		})
		apps = append(apps, app)
	}

	c.NMs[0].Kill()
	c.RM.Kill()
	c.RM.Start(t)
	labels := harness.Call(t, c, protocols.GetClusterNodeLabels, &pb.GetClusterNodeLabelsRequest{}).GetNodeLabels()
	if !slices.ContainsFunc(labels, func(l *pb.NodeLabel) bool { return l.GetName() == "kept" }) {
		t.Errorf("after a restart the labels are %v", labels)
	}
	for _, app := range apps {
		c.KillApp(t, app)
		c.AwaitEnd(t, app)
	}
	c.NMs[0].Start(t)
	for _, app := range apps {
		harness.Eventually(t, "the logs of "+app+" to leave the node", func() error {
			if logs := c.ContainerLogs(app, "stdout"); len(logs) > 0 {
				return errors.New("they are there")
			}
			return nil
		})
		if logs := c.Bobbin(t, "logs", "-applicationId", app).Run(t); !strings.Contains(logs.Stdout, "words from the zone") {
			t.Errorf("the aggregated logs are:\n%s", logs.Output())
		}
	}
}
