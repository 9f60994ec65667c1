package harness

import (
	"path/filepath"

	"github.com/bobbin-yarn/bobbin/compat-tests/stock"
)

// Role is a YARN daemon's name on the command line.
type Role string

// The two roles.
const (
	ResourceManager Role = "resourcemanager"
	NodeManager     Role = "nodemanager"
)

// DaemonCmd is the command that runs a YARN daemon of either kind on any conf folder.
func DaemonCmd(t T, h *stock.Hadoop, kind Kind, role Role, confDir string) Cmd {
	t.Helper()
	cmd := Cmd{Env: h.Env(confDir)}
	switch {
	case kind == Bobbin:
		cmd.Args = []string{Binary(t), string(role)}
	case role == ResourceManager:
		cmd.Args = h.Java(stock.ResourceManager)
	default:
		cmd.Args = h.Java(stock.NodeManager)
	}
	return cmd
}

// Daemon is a server with a folder and settings of its own. Its Process is the latest one started.
type Daemon struct {
	*Process
	Kind     Kind // may be changed between Stop and Start
	Dir      string
	Settings Settings
	Flags    []string // for Bobbin's command line

	command func(t T, d *Daemon) Cmd
	ports   []string // the keys of the addresses that it listens on when it is up
}

// ConfDir is the daemon's conf folder.
func (d *Daemon) ConfDir() string { return filepath.Join(d.Dir, "conf") }

// Set rewrites the conf folder with changed settings, for a refresh or the next Start.
func (d *Daemon) Set(t T, changes Settings) {
	t.Helper()
	d.Settings = d.Settings.With(changes)
	WriteConf(t, d.ConfDir(), d.Settings)
}

// Start starts a daemon that is not running, and waits until it listens.
func (d *Daemon) Start(t T) {
	t.Helper()
	d.Launch(t)
	d.awaitPorts(t)
}

// Launch is Start without the wait, for a daemon that is expected to refuse.
func (d *Daemon) Launch(t T) {
	t.Helper()
	d.Set(t, nil)
	cmd := d.command(t, d)
	cmd.Dir, cmd.Args = d.Dir, append(cmd.Args, d.Flags...)
	d.Process = cmd.start(t) // it ends with its folder, which may outlive t
}

func (d *Daemon) awaitPorts(t T) {
	t.Helper()
	for _, key := range d.ports {
		d.Await(t, key, func() error { return listening(d.Settings[key]) })
	}
}

// stockDaemon describes a daemon that only stock Hadoop has.
func stockDaemon(h *stock.Hadoop, dir, class string, s Settings, ports ...string) *Daemon {
	return &Daemon{Kind: Stock, Dir: dir, Settings: s, ports: ports, command: func(_ T, d *Daemon) Cmd {
		return Client{Hadoop: h, ConfDir: d.ConfDir()}.Java("-Xmx1g", class)
	}}
}

func freeAddresses(t T, keys ...string) Settings {
	t.Helper()
	s := Settings{}
	for _, key := range keys {
		s[key] = FreeAddress(t)
	}
	return s
}
