package compat

import (
	"os"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/conf"
)

// BOBBIN_RECOVERY=all makes one of the pair a stock RM.
func TestMastersOutliveAPairOnTheFileStore(t *testing.T) {
	t.Parallel()
	first := harness.Bobbin
	if os.Getenv("BOBBIN_RECOVERY") == "all" {
		first = harness.Stock
	}
	rms := startPair(t, harness.Settings{
		"yarn.resourcemanager.store.class":        conf.StoreClassPrefix + "FileSystemRMStateStore",
		"yarn.resourcemanager.fs.state-store.uri": "file://" + harness.TempDir(t, "store"),
	}, first, harness.Bobbin)
	n := newTenant(t, rms[1].Daemon).moveIn("default")
	var left []leftovers
	for _, leaving := range rms {
		left = append(left, n.leave())
		leaving.Stop(t)
		n.carriesOn()
		n.finds(left...)
		if leaving == rms[0] {
			leaving.Start(t)
			leaving.AwaitState(t, standby)
		}
	}
}
