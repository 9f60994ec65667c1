// Package shuffletest lays out a node's disks for the tests of the shuffle servers.
package shuffletest

import (
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bobbin-yarn/bobbin/nm/shuffle"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

// User runs App.
const User = "ann"

// App is the application whose files Path names.
var App = ids.App{Cluster: 1700000000000, Number: 7}

// A Node has two disks.
type Node struct {
	t     testing.TB
	Roots []string

	fault atomic.Pointer[string] // the last line logged as an error
}

// New makes the disks.
func New(t testing.TB) *Node {
	n := &Node{t: t, Roots: []string{t.TempDir(), t.TempDir()}}
	t.Cleanup(func() { n.CheckNoPanic(t) })
	return n
}

// Options returns a new port on loopback, with empty caches.
func (n *Node) Options() shuffle.Options {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		n.t.Fatal(err)
	}
	log := slog.New(slog.NewTextHandler(n, &slog.HandlerOptions{Level: slog.LevelError}))
	return shuffle.Options{Listener: listener, Log: log, Disks: shuffle.NewDisks(shuffle.DiskOptions{
		Roots:    n.Roots,
		Readable: func() []string { return n.Roots },
		Delete:   func(_, path string) error { return os.RemoveAll(path) },
	})}
}

// Write takes the servers' log.
func (n *Node) Write(line []byte) (int, error) {
	n.fault.Store(new(string(line)))
	return len(line), nil
}

// CheckNoPanic fails if a server has logged an error, as it does when it recovers from a panic.
func (n *Node) CheckNoPanic(t testing.TB) {
	if line := n.fault.Swap(nil); line != nil {
		t.Error(*line)
	}
}

// Path names a file of App's, and makes the folders above it.
func (n *Node) Path(disk int, name string) string {
	path := filepath.Join(n.Roots[disk], "usercache", User, "appcache", App.String(), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		n.t.Fatal(err)
	}
	return path
}

// OpenFiles counts the files on the disks that this process has open.
func (n *Node) OpenFiles() (count int) {
	links, _ := filepath.Glob("/proc/self/fd/*") // The pattern is well formed.
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, n.Roots[0]+"/") || strings.HasPrefix(target, n.Roots[1]+"/") {
			count++
		}
	}
	return count
}
