package run

import (
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/client/internal/minicluster"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

func TestContainersTakeTurnsOnALabelledNodesOneGPU(t *testing.T) {
	t.Parallel()
	cfg := minicluster.For(t, map[string]string{
		conf.ResourceTypes.Name(): "yarn.io/gpu", conf.NodeResourceAmount.For("yarn.io/gpu").Name(): "1", conf.CapacityCalculator.Name(): "DominantResourceCalculator",
		conf.LabelsOn.Name(): "true", conf.LabelSource.Name(): "distributed", conf.LabelStore.Name(): t.TempDir(),
		conf.OwnLabelProvider.Name(): "config", conf.OwnLabel.Name(): "gpu", conf.QueueCapacity.For("root.default.accessible-node-labels.gpu").Name(): "100",
	})
	admin := client.NewAdmin(client.RMEndpoint(cfg, conf.RMAdminAddress), hadooprpc.ClientOptions{}, nil)
	defer admin.Close()
	if _, err := protocols.AddToClusterNodeLabels.Call(t.Context(), admin, &pb.AddToClusterNodeLabelsRequest{NodeLabels: []*pb.NodeLabel{{Name: new("gpu")}}}); err != nil {
		t.Fatal(err)
	}
	gpu := t.TempDir() + "/held"
	job := shellJob(t, 3, "mkdir "+gpu+" && sleep 0.1 && rmdir "+gpu)
	job.Label, job.Resources = "gpu", []string{"yarn.io/gpu=1"}
	if _, stderr, err := runJob(t, cfg, job); err != nil {
		t.Fatal(err, stderr)
	}
	for entry, want := range map[string]string{"gpu=1": `no custom resource "gpu"`, "yarn.io/gpu=many": "resource yarn.io/gpu"} {
		job.Resources = []string{entry}
		if _, _, err := runJob(t, cfg, job); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", entry, err, want)
		}
	}
}
