package harness

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// ZooKeeperOptions describe an ensemble.
type ZooKeeperOptions struct {
	Servers int // 0 means 3
	// Tick is how finely sessions expire. They may last from 2 ticks to 10 minutes. 0 means 200 ms.
	Tick time.Duration
	// Properties go into each zoo.cfg.
	Properties Settings
	// Durable has the servers flush their logs, as a benchmark needs.
	Durable bool
	// JavaOptions go to each JVM.
	JavaOptions []string
}

// ZooKeeper is an ensemble of the ZooKeeper that comes with Hadoop's jars.
type ZooKeeper struct {
	Servers   []*Daemon
	Addresses []string // of their client ports
}

// Address is the value of hadoop.zk.address.
func (z *ZooKeeper) Address() string { return strings.Join(z.Addresses, ",") }

// SharedZooKeeper is three servers that all tests share. They must leave them running, and keep to nodes of their own.
func SharedZooKeeper(t T) *ZooKeeper {
	t.Helper()
	return run.zooKeeper.get(t, func(t T) *ZooKeeper { return StartZooKeeper(t, ZooKeeperOptions{}) })
}

// StartZooKeeper starts an ensemble for t alone, and waits until it serves.
func StartZooKeeper(t T, o ZooKeeperOptions) *ZooKeeper {
	t.Helper()
	tick := cmp.Or(o.Tick, 200*time.Millisecond)
	properties := Settings{
		"tickTime": fmt.Sprint(tick.Milliseconds()), "maxSessionTimeout": "600000", "maxClientCnxns": "0",
		"initLimit": fmt.Sprint(int(time.Minute / tick)), "syncLimit": fmt.Sprint(int(time.Minute / tick)), // for a busy machine
		"admin.enableServer": "false", "4lw.commands.whitelist": "srvr", "forceSync": map[bool]string{true: "yes", false: "no"}[o.Durable],
		"preAllocSize": "4096",
	}
	z := &ZooKeeper{}
	loopback := func() string { return "127.0.0.1:" + portOf(FreeAddress(t)) }
	for i := range cmp.Or(o.Servers, 3) {
		z.Addresses = append(z.Addresses, loopback())
		properties[fmt.Sprint("server.", i+1)] = fmt.Sprintf("%s:%s;%s", loopback(), portOf(loopback()), z.Addresses[i])
	}
	if len(z.Addresses) == 1 {
		properties["clientPortAddress"], properties["clientPort"], properties["server.1"] = "127.0.0.1", portOf(z.Addresses[0]), ""
	}
	dir, h := TempDir(t, "zookeeper"), PlainHadoop(t)
	for i := range z.Addresses {
		d := &Daemon{Kind: Stock, Dir: filepath.Join(dir, fmt.Sprint("server", i+1)), command: func(_ T, d *Daemon) Cmd {
			return Client{Hadoop: h, ConfDir: d.ConfDir()}.Java(append(slices.Clone(o.JavaOptions), "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
				"-Dzookeeper.jmx.log4j.disable=true", "org.apache.zookeeper.server.quorum.QuorumPeerMain", "zoo.cfg")...)
		}}
		WriteFile(t, filepath.Join(d.Dir, "data", "myid"), fmt.Sprintln(i+1))
		WriteFile(t, filepath.Join(d.Dir, "zoo.cfg"), propertiesText(properties.With(o.Properties, Settings{"dataDir": filepath.Join(d.Dir, "data")})))
		d.Launch(t)
		z.Servers = append(z.Servers, d)
	}
	z.Await(t)
	return z
}

func propertiesText(properties Settings) string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		if properties[key] != "" {
			fmt.Fprintf(&text, "%s=%s\n", key, properties[key])
		}
	}
	return text.String()
}

// Await waits until every server that is running serves clients. Launch starts a stopped one again.
func (z *ZooKeeper) Await(t T) {
	t.Helper()
	for i, d := range z.Servers {
		if !d.Exited() {
			d.Await(t, "ZooKeeper to serve", func() error {
				_, err := z.Mode(i)
				return err
			})
		}
	}
}

// Mode returns "leader", "follower" or "standalone" for a server that serves.
func (z *ZooKeeper) Mode(server int) (string, error) {
	conn, err := net.Dial("tcp4", z.Addresses[server])
	if err != nil {
		return "", err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(10 * time.Second))
	if _, err := io.WriteString(conn, "srvr"); err != nil {
		return "", err
	}
	reply, _ := io.ReadAll(conn) // what has come says enough
	_, rest, serving := strings.Cut(string(reply), "Mode: ")
	if !serving {
		return "", fmt.Errorf("it says %q", reply)
	}
	mode, _, _ := strings.Cut(rest, "\n")
	return mode, nil
}
