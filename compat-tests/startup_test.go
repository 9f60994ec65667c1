package compat

import (
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/conf"
)

func startupCmd(t *testing.T, args ...string) harness.Cmd {
	return harness.Cmd{Args: append([]string{harness.Binary(t)}, args...)}
}

// startupConf makes a conf folder that moves every port to a free one, but names no host.
func startupConf(t *testing.T, extra harness.Settings) string {
	dir := harness.TempDir(t, "startup")
	settings := harness.Settings{
		"hadoop.tmp.dir":                  dir,
		"yarn.nodemanager.webapp.address": "${yarn.nodemanager.hostname}:0",
		"yarn.nodemanager.aux-services":   "mapreduce_shuffle",
		"mapreduce.shuffle.port":          "0",
	}
	for _, key := range conf.RMAddresses() {
		_, port, _ := net.SplitHostPort(harness.FreeAddress(t))
		settings[key.Name()] = "${yarn.resourcemanager.hostname}:" + port
	}
	harness.WriteConf(t, dir, settings.With(extra))
	return dir
}

// startupListeners returns the addresses that a process listens on.
func startupListeners(t *testing.T, pid int) []net.IP {
	fs, err := procfs.NewDefaultFS()
	harness.Check(t, err)
	proc, err := fs.Proc(pid)
	harness.Check(t, err)
	open, err := proc.FileDescriptorTargets()
	harness.Check(t, err)
	v4, _ := fs.NetTCP()  //nolint:staticcheck // deprecated as slow, which a test can afford
	v6, _ := fs.NetTCP6() //nolint:staticcheck // likewise
	var addresses []net.IP
	for _, socket := range slices.Concat(v4, v6) {
		const listening = 10
		if socket.St == listening && slices.Contains(open, "socket:["+strconv.FormatUint(socket.Inode, 10)+"]") {
			addresses = append(addresses, socket.LocalAddr)
		}
	}
	return addresses
}

func startupRequireLoopback(t *testing.T, p *harness.Process, ports int) {
	t.Helper()
	var addresses []net.IP
	p.Await(t, "its ports", func() error {
		if addresses = startupListeners(t, p.Pid()); len(addresses) < ports {
			return net.ErrClosed
		}
		return nil
	})
	if slices.ContainsFunc(addresses, func(ip net.IP) bool { return !ip.IsLoopback() }) {
		t.Errorf("it listens on %v", addresses)
	}
}

func TestUnconfiguredDaemonsKeepToLoopbackAndStopCleanly(t *testing.T) {
	t.Parallel()
	dir := startupConf(t, harness.Settings{
		"yarn.resourcemanager.reservation-system.enable": "true",
		"hadoop.http.authentication.type":                "ldap",
		"bobbin.accept-unsupported":                      "hadoop.http.authentication.type",
		"bobbin.mistyped":                                "hush-hush",
	})
	rm := startupCmd(t, "resourcemanager").WithEnv("HADOOP_CONF_DIR=" + dir).Start(t)
	startupRequireLoopback(t, rm, 5)
	nm := startupCmd(t, "nodemanager", "--conf", dir).Start(t)
	startupRequireLoopback(t, nm, 3)
	for _, p := range []*harness.Process{nm, rm} {
		r := p.Stop(t)
		for text, want := range map[string]bool{
			"loopback only; to serve other hosts, set yarn.resourcemanager.hostname": true,
			"ignoring hadoop.http.authentication.type":                               true,
			"ignoring yarn.resourcemanager.reservation-system":                       p == rm,
			"ignoring bobbin.mistyped":                                               true,
			"hush-hush":                                                              false,
		} {
			if r.Code != 0 || strings.Contains(r.Stderr, text) != want {
				t.Errorf("exit code %d; want 0 and %v for %q in\n%s", r.Code, want, text, r.Stderr)
			}
		}
	}
}

func TestBadConfigurationStopsStartup(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	t.Cleanup(func() { taken.Close() })
	_, takenPort, _ := net.SplitHostPort(taken.Addr().String())
	secured := harness.Settings{
		"hadoop.http.filter.initializers":             "a.Filter",
		"yarn.nodemanager.container-executor.class":   "org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor",
		"yarn.nodemanager.runtime.linux.sandbox-mode": "enforcing",
		"yarn.authorization-provider":                 "com.example.Authorizer",
	}
	for name, c := range map[string]struct {
		daemon   string
		settings harness.Settings
		hdfsSite string
		want     []string
	}{
		"malformed XML": {"resourcemanager", nil, "<configuration>\n<property>\n</configuration>", []string{"hdfs-site.xml:3", "malformed XML"}},
		"bad number": {"nodemanager", harness.Settings{"yarn.nodemanager.resource.memory-mb": "8G"}, "",
			[]string{"yarn-site.xml:", `yarn.nodemanager.resource.memory-mb: "8G"`}},
		"RM port in use": {"resourcemanager", harness.Settings{"yarn.resourcemanager.admin.address": taken.Addr().String()}, "",
			[]string{"already in use", "yarn.resourcemanager.admin.address"}},
		"shuffle port in use": {"nodemanager", harness.Settings{"mapreduce.shuffle.port": takenPort}, "", []string{"already in use", "mapreduce.shuffle.port"}},
		"RM refusals":         {"resourcemanager", secured, "", []string{"to hadoop.http.filter.initializers,yarn.authorization-provider\n"}},
		"NM refusals":         {"nodemanager", secured, "", []string{"to hadoop.http.filter.initializers,yarn.nodemanager.runtime.linux.sandbox-mode\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := startupConf(t, c.settings)
			if c.hdfsSite != "" {
				harness.WriteFile(t, filepath.Join(dir, "hdfs-site.xml"), c.hdfsSite)
			}
			r := startupCmd(t, c.daemon, "--conf", dir).Try(t)
			for _, text := range c.want {
				if r.Code != 1 || !strings.Contains(r.Stderr, text) {
					t.Errorf("exit code %d; want 1 and %q in\n%s", r.Code, text, r.Stderr)
				}
			}
		})
	}
}

func TestConfCommand(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file := harness.WriteFile(t, filepath.Join(dir, "yarn-site.xml"),
		"<configuration>\n<property><name>yarn.resourcemanager.hostname</name><value>rm1</value></property>\n</configuration>")
	for args, want := range map[string]string{
		"yarn.resourcemanager.hostname": "rm1\t(" + file + ":2)\n",
		"yarn.resourcemanager.address":  "rm1:8032\t(default)\n",
		"--json --file " + file:         "{\n  \"yarn.resourcemanager.hostname\": \"rm1\"\n}\n",
		"no.such.key":                   "",
	} {
		r := startupCmd(t, append([]string{"conf", "--conf", dir}, strings.Fields(args)...)...).Try(t)
		if r.Stdout != want || (r.Code == 0) != (want != "") {
			t.Errorf("conf %s: %+v, want %q", args, r, want)
		}
	}
}
