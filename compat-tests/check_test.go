package compat

import (
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/conf"
)

func TestLiveCheckReachesHDFSAndZooKeeper(t *testing.T) {
	t.Parallel()
	zooKeeper := harness.Settings{
		conf.RMRecovery.Name(): "true", conf.RMStoreClass.Name(): conf.StoreClassPrefix + "ZKRMStateStore",
		conf.ZKAddress.Name(): harness.SharedZooKeeper(t).Address(),
	}
	c := harness.New(t, harness.Options{Nodes: 1, Settings: zooKeeper})
	settings := c.NMs[0].Settings
	harness.WriteConf(t, c.ConfDir, settings)
	if out := c.Bobbin(t, "check", "--live").Run(t).Stdout; !strings.Contains(out, c.HDFS.URI+"/ answers") || !strings.Contains(out, "ZooKeeper gives a session") {
		t.Errorf("with both up:\n%s", out)
	}

	nobody := harness.FreeAddress(t)
	harness.WriteConf(t, c.ConfDir, settings.With(harness.Settings{"fs.defaultFS": "hdfs://" + nobody, conf.ZKAddress.Name(): nobody}))
	r := c.Bobbin(t, "check", "--live").Try(t)
	blockers, _, _ := strings.Cut(r.Stdout, "Hurts on")
	if r.Code != 1 || !strings.Contains(blockers, "fs.defaultFS") || !strings.Contains(blockers, conf.ZKAddress.Name()) {
		t.Errorf("with both away: %+v", r)
	}
}
