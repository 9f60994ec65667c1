// Package queues compares how stock's ResourceManager and Bobbin's divide a cluster. Both get the
// same queue files, simulated nodes and masters, over the real protocols.
package queues

import (
	"bufio"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/rm"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	rmKeys       = "yarn.resourcemanager."
	capacityKeys = "yarn.scheduler.capacity."
	fairKeys     = "yarn.scheduler.fair."
	heartbeatKey = rmKeys + "nodemanagers.heartbeat-interval-ms"
	fairFile     = "fair-scheduler.xml"
	capacityFile = "capacity-scheduler.xml"
)

var fairScheduler = harness.Settings{
	rmKeys + "scheduler.class": "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler",
	// Stock reserves full nodes too, so that who gets freed room depends on which node it is on.
	"yarn.scheduler.reservation-threshold.increment-multiple": "1000",
}

// A setup is the contents of a conf folder, less the addresses.
type setup struct {
	settings harness.Settings
	files    map[string]string // by name, written over those of the settings
}

// preemptsNodeByNode is true where the victim depends on which containers share a node, which stock
// leaves to the order of heartbeats.
func (s setup) preemptsNodeByNode() bool { return s.settings[fairKeys+"preemption"] == "true" }

// A manager is one kind of ResourceManager, which runs for one test at a time.
type manager interface {
	// start runs it until t ends, or returns why it refuses the setup.
	start(t *testing.T, s setup) (addresses harness.Settings, err error)
	// catchUp returns once it has acted on all calls so far.
	catchUp(t *testing.T)
	// grantedMore catches up, and reports whether more heartbeats might bring more grants.
	grantedMore(t *testing.T) bool
	// preempt warns and kills the containers of one round, or returns why it cannot.
	preempt(t *testing.T) error
}

// write lays the setup out, with addresses of its own.
func (s setup) write(t *testing.T, dir string) (addresses harness.Settings) {
	addresses = harness.Settings{}
	for _, service := range []string{"", "scheduler.", "admin.", "resource-tracker.", "webapp."} {
		addresses[rmKeys+service+"address"] = harness.FreeAddress(t)
	}
	state := harness.TempDir(t, "state")
	harness.WriteConf(t, dir, harness.Settings{
		"hadoop.tmp.dir":                             state,
		"yarn.node-attribute.fs-store.root-dir":      "file://" + state + "/attributes",
		"hadoop.user.group.static.mapping.overrides": "ann=staff;bob=staff;cy=guests;dee=guests",
		fairKeys + "allocation.file":                 filepath.Join(dir, fairFile),
		heartbeatKey:                                 "1",
		"yarn.scheduler.skip.node.multiplier":        "3600000", // nodes beat when the test says so

		// One heartbeat may fill a node, which only saves calls.
		capacityKeys + "per-node-heartbeat.maximum-offswitch-assignments": "1000", capacityKeys + "per-node-heartbeat.maximum-container-assignments": "-1",

		rmKeys + "client.thread-count": "2", rmKeys + "scheduler.client.thread-count": "2", rmKeys + "resource-tracker.client.thread-count": "2",
	}.With(s.settings, addresses))
	harness.WriteFile(t, filepath.Join(dir, "log4j.properties"), "log4j.rootLogger=ERROR,console\n"+
		"log4j.appender.console=org.apache.log4j.ConsoleAppender\nlog4j.appender.console.layout=org.apache.log4j.SimpleLayout\n")
	harness.Check(t, os.RemoveAll(filepath.Join(dir, fairFile)))
	for name, text := range s.files {
		harness.WriteFile(t, filepath.Join(dir, name), text)
	}
	return addresses
}

// stockManager drives the launcher in testdata/stepped, which it starts when first needed.
type stockManager struct {
	owner    *testing.T // with which the JVM ends
	confDir  string
	commands net.Conn
	answers  *bufio.Reader
}

func newStock(t *testing.T) *stockManager {
	return &stockManager{owner: t, confDir: harness.TempDir(t, "stock")}
}

func (m *stockManager) launch(t *testing.T) {
	java := harness.Client{Hadoop: harness.Hadoop(t), ConfDir: m.confDir}
	jvm := java.Program(harness.Compile(t, "testdata/stepped"), "-Xmx1g", "stepped.Launcher").Start(m.owner)
	conn, err := net.Dial("tcp", "127.0.0.1:"+jvm.AwaitOutput(t, `commands on port (\d+)\.`)[1])
	harness.Check(t, err)
	m.owner.Cleanup(func() { _ = conn.Close() })
	m.commands, m.answers = conn, bufio.NewReader(conn)
}

func (m *stockManager) do(t *testing.T, command string) error {
	_, err := fmt.Fprintln(m.commands, command)
	harness.Check(t, err)
	answer, err := m.answers.ReadString('\n')
	harness.Check(t, err)
	if answer != "ok\n" {
		return errors.New(strings.TrimSpace(answer))
	}
	return nil
}

func (m *stockManager) start(t *testing.T, s setup) (harness.Settings, error) {
	addresses := s.write(t, m.confDir)
	if m.commands == nil {
		m.launch(t)
	}
	t.Cleanup(func() { harness.Check(t, m.do(t, "stop")) })
	return addresses, m.do(t, "start")
}

func (m *stockManager) catchUp(t *testing.T) { harness.Check(t, m.do(t, "catch-up")) }

// grantedMore reports whether there has been a grant since the last such call.
func (m *stockManager) grantedMore(t *testing.T) bool {
	err := m.do(t, "grants")
	if err != nil && err.Error() != "more" {
		t.Fatal(err)
	}
	return err != nil
}

func (m *stockManager) preempt(t *testing.T) error {
	err := m.do(t, "preempt")
	if err != nil && !strings.HasPrefix(err.Error(), "stock") {
		t.Fatal(err)
	}
	return err
}

// bobbinManager runs our ResourceManager in this process.
type bobbinManager struct {
	stepper *rm.Stepper
}

func (m *bobbinManager) start(t *testing.T, s setup) (harness.Settings, error) {
	dir := harness.TempDir(t, "bobbin")
	addresses := s.write(t, dir)
	cfg, err := conf.Load(t.Context(), dir, conf.ResourceManager)
	if err != nil {
		return nil, err
	}
	ctx, stepper := rm.WithStepper(t.Context())
	daemon, err := rm.Start(ctx, cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	m.stepper = stepper
	t.Cleanup(func() { harness.Check(t, daemon.Wait()) })
	return addresses, nil
}

func (m *bobbinManager) catchUp(t *testing.T) { harness.Check(t, m.stepper.CatchUp(t.Context())) }

func (m *bobbinManager) grantedMore(t *testing.T) bool {
	m.catchUp(t)
	return false
}

func (m *bobbinManager) preempt(t *testing.T) error {
	for range 2 { // the first only warns
		harness.Check(t, m.stepper.Preempt(t.Context()))
	}
	return nil
}
