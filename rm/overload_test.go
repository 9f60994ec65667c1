package rm

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-yarn/bobbin/client/simnode"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/conf/conftest"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
	"github.com/bobbin-yarn/bobbin/rm/store"
)

// bareCore has no services, and nothing runs it.
func bareCore(t *testing.T) *core {
	cfg, log := conftest.New(t, values{conf.RMSettleTime.Name(): "0"}), slog.New(slog.DiscardHandler)
	settings, err := readSettings(cfg, log)
	must(t, err)
	records := store.New(new(store.Memory), log)
	state, err := records.Load(t.Context())
	must(t, err)
	return newCore(settings.openBooks(state), records, newLauncher(t.Context(), cfg, settings.types, log), log)
}

func TestAHeartbeatDoesNotWaitBehindAllClients(t *testing.T) {
	t.Parallel()
	const clients = 4000
	k := bareCore(t)
	var arrived, served atomic.Int32
	var beaten atomic.Bool
	var calls sync.WaitGroup
	k.mu.Lock()
	for range clients {
		calls.Go(func() {
			arrived.Add(1)
			k.update(func(*cluster.Cluster) {
				if served.Add(1); !beaten.Load() {
					time.Sleep(2 * time.Millisecond)
				}
			})
		})
	}
	for arrived.Load() < clients {
		time.Sleep(time.Millisecond)
	}
	k.mu.Unlock()
	for range 10 {
		k.updateFirst(func(*cluster.Cluster) {})
		time.Sleep(time.Millisecond)
	}
	if beaten.Store(true); served.Load() > clients/2 {
		t.Errorf("ten heartbeats waited for %d of %d clients", served.Load(), clients)
	}
	calls.Wait()
}

func TestTwentyThousandNodesRegisterAtOnceBesideAFloodOfLists(t *testing.T) {
	const nodes, connections, listers = 20000, 100, 200
	r := newRM(t, nil)
	r.log = slog.New(slog.DiscardHandler)
	must(t, r.start())

	flood, stop := context.WithCancel(t.Context())
	var listing sync.WaitGroup
	defer listing.Wait()
	defer stop()
	busy := r.as("alice")
	for range listers {
		listing.Go(func() {
			for flood.Err() == nil {
				_, _ = protocols.GetApplications.Call(flood, busy, &pb.GetApplicationsRequest{})
			}
		})
	}

	var fleet errgroup.Group
	for first := 0; first < nodes; first += nodes / connections {
		tracker := r.dial(conf.RMTrackerAddress, hadooprpc.ClientOptions{User: "yarn"})
		for i := range nodes / connections {
			node := simnode.New(tracker, simnode.Options{ID: ids.Node{Host: simnode.Host(first + i), Port: 1}, Capacity: resource.Of(8192, 8)})
			fleet.Go(func() error {
				if err := node.Register(t.Context()); err != nil {
					return err
				}
				_, err := node.Heartbeat(t.Context())
				return err
			})
		}
	}
	must(t, fleet.Wait())
	want(t, "active nodes", call(r, r.as("bob"), protocols.GetClusterMetrics, nil).GetClusterMetrics().GetNumActiveNms(), nodes)
}
