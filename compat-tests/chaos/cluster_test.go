package chaos

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/conf"
)

const (
	nodes, slots = 2, 6 // every container has the same size
	zkTimeout    = 2 * time.Second

	// Daemons listen here, and wires on 127.0.0.1 at the same ports.
	bindHost = "127.0.0.2"

	pollPause = 10 * time.Millisecond
	patience  = 3 * time.Minute
)

// The stores of the ResourceManager. With ZooKeeper's there are two of it.
const (
	zooKeeper = "ZKRMStateStore"
	embedded  = "LeveldbRMStateStore"
	files     = "FileSystemRMStateStore"
)

// A machine is a daemon with a disk and wires of its own. One goroutine at a time starts and stops it.
type machine struct {
	name, dir string
	role      harness.Role
	id        string // a node's id, or a ResourceManager's client address
	disk      *disk
	wire      wire // to its ports
	zkWire    wire
	reboots   int
	process   *harness.Process
}

// A cluster is real processes on loopback, and the history of what became of them.
type cluster struct {
	t        *testing.T
	ctx      context.Context // ends when the run has, or cannot go on
	abort    context.CancelFunc
	dir      string
	binary   string
	store    string
	without  string // a safeguard to take out
	zk       string // its address
	cfg      *conf.Config
	history  *history
	rms, nms []*machine
	active   atomic.Pointer[machine] // the ResourceManager that answered a probe last
}

var commonSettings = harness.Settings{
	"yarn.resourcemanager.recovery.enabled":                   "true",
	"yarn.resourcemanager.bind-host":                          bindHost,
	"yarn.resourcemanager.max-completed-applications":         "1000000",
	"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": "200",
	"yarn.resourcemanager.connect.retry-interval.ms":          "100",
	"yarn.client.nodemanager-connect.retry-interval-ms":       "100",
	"yarn.scheduler.capacity.root.queues":                     "default",
	"yarn.scheduler.capacity.root.default.capacity":           "100",
	"yarn.scheduler.capacity.maximum-am-resource-percent":     "1",

	"yarn.nodemanager.recovery.enabled":                 "true",
	"yarn.nodemanager.recovery.supervised":              "true",
	"yarn.nodemanager.bind-host":                        bindHost,
	"yarn.nodemanager.resource.memory-mb":               fmt.Sprint(slots * 1024),
	"yarn.nodemanager.log.retain-seconds":               "5",
	"yarn.nodemanager.log-container-debug-info.enabled": "false",
	// With it on, a node whose only disk is full is unhealthy, and its containers are ended on purpose.
	"yarn.nodemanager.disk-health-checker.enable": "false",
}

func newCluster(t *testing.T, binary, store, without string) *cluster {
	c := &cluster{t: t, dir: harness.TempDir(t, "chaos"), binary: binary, store: store, without: without}
	c.ctx, c.abort = context.WithCancel(context.Background())
	t.Cleanup(c.abort)
	c.history = newHistory(t, filepath.Join(c.dir, "history"))
	settings := commonSettings.With(harness.Settings{"yarn.resourcemanager.store.class": conf.StoreClassPrefix + store})
	own := map[*machine]harness.Settings{}
	if store == zooKeeper {
		c.zk = harness.StartZooKeeper(t, harness.ZooKeeperOptions{Servers: 1}).Addresses[0]
		settings = settings.With(harness.Settings{
			"yarn.resourcemanager.ha.enabled": "true", "yarn.resourcemanager.ha.rm-ids": "rm1,rm2",
			"yarn.resourcemanager.cluster-id": "chaos", "hadoop.zk.timeout-ms": fmt.Sprint(zkTimeout.Milliseconds()),
		})
		for _, id := range []string{"rm1", "rm2"} {
			m, zk := c.addRM(id, "."+id, settings), harness.FreeAddress(t)
			m.zkWire.relay(t, zk, c.zk)
			own[m] = harness.Settings{"yarn.resourcemanager.ha.id": id, "hadoop.zk.address": zk}
		}
	} else {
		c.addRM("rm", "", settings)
	}
	for i := range nodes {
		m := c.newMachine(fmt.Sprint("nm", i+1), harness.NodeManager)
		m.id, c.nms = c.port(m), append(c.nms, m)
		own[m] = harness.Settings{
			"yarn.nodemanager.address": m.id, "yarn.nodemanager.webapp.address": harness.FreeAddress(t),
			"yarn.nodemanager.log-dirs": filepath.Join(m.dir, "logs"),
		}
	}
	var err error
	c.cfg, err = conf.FromMap(settings)
	harness.Check(t, err)
	c.active.Store(c.rms[0])
	for _, m := range append(c.rms, c.nms...) {
		harness.WriteConf(t, filepath.Join(m.dir, "conf"), settings.With(own[m], harness.Settings{"hadoop.tmp.dir": m.disk.dir}))
		c.start(m)
	}
	return c
}

func (c *cluster) newMachine(name string, role harness.Role) *machine {
	dir := filepath.Join(c.dir, name)
	return &machine{name: name, role: role, dir: dir, disk: newDisk(c.t, filepath.Join(dir, "disk"))}
}

func (c *cluster) addRM(name, suffix string, settings harness.Settings) *machine {
	m := c.newMachine(name, harness.ResourceManager)
	for _, service := range []string{"", "scheduler.", "resource-tracker.", "admin.", "webapp."} {
		settings["yarn.resourcemanager."+service+"address"+suffix] = c.port(m)
	}
	m.id, c.rms = settings["yarn.resourcemanager.address"+suffix], append(c.rms, m)
	return m
}

// port returns a new address of the machine's, behind its wire.
func (c *cluster) port(m *machine) string {
	address := harness.FreeAddress(c.t)
	_, port, _ := net.SplitHostPort(address)
	m.wire.relay(c.t, address, net.JoinHostPort(bindHost, port))
	return address
}

func (c *cluster) start(m *machine) {
	m.process = harness.Cmd{
		Args: []string{c.binary, string(m.role), "--conf", filepath.Join(m.dir, "conf")}, Dir: m.dir,
		Env: []string{"BOBBIN_CRASH_DIR=" + m.dir, "BOBBIN_WITHOUT=" + c.without, fmt.Sprint("BOBBIN_REBOOTS=", m.reboots)},
	}.Start(c.t)
}

// fail ends the run for something that the checker counts as a broken promise.
func (c *cluster) fail(subject any, how ...any) {
	if c.ctx.Err() == nil {
		c.history.add(broke, subject, how...)
		c.abort()
	}
}

// await reports whether a condition came to hold. It ends the run if one of the machines has died meanwhile.
func (c *cluster) await(what string, holds func() bool, alive ...*machine) bool {
	for deadline := time.Now().Add(patience); !holds(); {
		for _, m := range alive {
			if m.process.Exited() {
				output := strings.TrimSpace(m.process.Output())
				c.fail(m.name, "ended by itself:", output[max(0, len(output)-1200):])
			}
		}
		if time.Now().After(deadline) {
			c.fail("waiting", "in vain for", what)
		}
		if !pause(c.ctx.Done(), pollPause) {
			return false
		}
	}
	return true
}

// pause reports whether the time passed before stop was closed.
func pause(stop <-chan struct{}, d time.Duration) bool {
	select {
	case <-stop:
		return false
	case <-time.After(d):
		return true
	}
}
