package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

func (s *site) awaitLabel(host, want string) {
	s.t.Helper()
	s.until(host+" having the label "+want, func() bool {
		nodes, err := protocols.GetNodeToLabels.Call(s.ctx, s.rm, &pb.GetNodesToLabelsRequest{})
		must(s.t, err)
		for _, entry := range nodes.GetNodeToLabels() {
			if entry.GetNodeId().GetHost() == host && entry.GetNodeId().GetPort() != 0 {
				return entry.GetNodeLabels()[0] == want
			}
		}
		return want == ""
	})
}

func (s *site) refuses(lines ...string) {
	s.t.Helper()
	for _, line := range lines {
		if _, status := s.try(line); status == 0 {
			s.t.Errorf("%s succeeded", line)
		}
	}
}

func TestLabelsSetCentrally(t *testing.T) {
	s := newSite(t, values{
		conf.LabelsOn.Name(): "true", capacity + "root.etl.accessible-node-labels": "gpu",
		capacity + "root.etl.accessible-node-labels.gpu.capacity": "100", capacity + "root.etl.default-node-label-expression": "gpu",
	})
	s.want("rmadmin -addToClusterNodeLabels gpu,spot(exclusive=false)")
	s.want("rmadmin -replaceLabelsOnNode 127.0.1.1=spot 127.0.1.2=gpu")
	s.addNode(nil)
	s.addNode(nil)
	s.awaitLabel("127.0.1.2", "gpu")
	s.want("cluster --list-node-labels", "<gpu:exclusivity=true>,<spot:exclusivity=false>")
	s.want("queue -status etl", "Default Node Label expression : gpu", "Accessible Node Labels : gpu")

	s.until("the job's start", s.submit("etl", 1))
	s.want("application -status $APP", "AM container Node Label Expression : gpu")
	s.want("container -status $MASTER", "127.0.1.2")

	s.refuses("rmadmin -removeFromClusterNodeLabels gpu", "rmadmin -addToClusterNodeLabels spot", "rmadmin -addToClusterNodeLabels a/b",
		"rmadmin -replaceLabelsOnNode 127.0.1.1=ssd", "rmadmin -replaceLabelsOnNode 127.0.0.9=gpu -failOnUnknownNodes")
	s.want("rmadmin -removeFromClusterNodeLabels spot")
	s.awaitLabel("127.0.1.1", "")
}

func TestLabelsSetByNodes(t *testing.T) {
	s := newSite(t, values{
		conf.LabelsOn.Name(): "true", conf.LabelSource.Name(): "distributed", conf.RMHeartbeatInterval.Name(): "50", conf.OwnLabelInterval.Name(): "50",
	})
	script := filepath.Join(s.dir, "label.sh")
	writeScript := func(text string) {
		must(t, os.WriteFile(script+".new", []byte(text), 0o755))
		must(t, os.Rename(script+".new", script))
	}
	writeScript("echo looking\nprintf 'NODE_PARTITION:%s\\r\\n' $2\n")
	s.want("rmadmin -addToClusterNodeLabels gpu")
	s.addNode(values{conf.OwnLabelProvider.Name(): "config", conf.OwnLabel.Name(): "ssd"})
	s.addNode(values{conf.OwnLabelProvider.Name(): "script", conf.OwnLabelScript.Name(): script, conf.OwnLabelOptions.Name(): "-x,gpu"})
	s.awaitLabel("127.0.1.2", "gpu")
	s.awaitLabel("127.0.1.1", "")

	s.want("rmadmin -addToClusterNodeLabels ssd")
	s.awaitLabel("127.0.1.1", "ssd")
	writeScript("echo NODE_PARTITION:ssd\n")
	s.awaitLabel("127.0.1.2", "ssd")
	writeScript("echo nothing\n")
	s.awaitLabel("127.0.1.2", "")
	s.refuses("rmadmin -replaceLabelsOnNode 127.0.1.1=gpu")
}
