package store

import (
	"context"
	"errors"
	"path"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"

	"github.com/bobbin-yarn/bobbin/rm/zookeeper"
)

// znodeReaders is how many reads are on their way at once.
const znodeReaders = 64

// A mirror is a copy of a tree in ZooKeeper. Watches tell it what to read
// again, so that a takeover costs what has changed and not what is stored.
type mirror struct {
	session *zookeeper.Session
	root    string
	broken  <-chan struct{} // once closed, the watches can't be trusted
	changed atomic.Bool

	mu    sync.Mutex
	nodes map[string]*znode // by their names below the root, which is ""
}

type znode struct {
	data         []byte
	children     []string
	exists       bool
	read, listed atomic.Bool
}

func newMirror(session *zookeeper.Session, root string) *mirror {
	m := &mirror{session: session, root: root, broken: session.Broken(), nodes: map[string]*znode{}}
	m.changed.Store(true)
	session.OnChange(m.observe)
	return m
}

func (m *mirror) trusted() bool {
	select {
	case <-m.broken:
		return false
	default:
		return true
	}
}

func (m *mirror) observe(event zk.Event) {
	name, below := strings.CutPrefix(event.Path, m.root)
	if !below {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if n := m.nodes[strings.TrimPrefix(name, "/")]; n != nil {
		if event.Type != zk.EventNodeChildrenChanged {
			n.read.Store(false)
		}
		if event.Type != zk.EventNodeDataChanged {
			n.listed.Store(false)
		}
		m.changed.Store(true)
	}
}

// refresh reads what has changed, a level at a time, and returns all nodes.
// Without watch it leaves the mirror of no further use.
func (m *mirror) refresh(ctx context.Context, watch bool) (map[string]*znode, error) {
	if !m.changed.Swap(false) {
		return m.nodes, nil
	}
	found := make(map[string]*znode, len(m.nodes))
	for level := []string{""}; len(level) > 0; {
		if err := m.readLevel(ctx, level, watch); err != nil {
			m.changed.Store(true)
			return nil, err
		}
		var next []string
		for _, name := range level {
			n := m.nodes[name]
			if !n.exists { // no watch is set on it
				m.changed.Store(true)
				continue
			}
			found[name] = n
			for _, child := range n.children {
				next = append(next, path.Join(name, child))
			}
		}
		level = next
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.nodes = found
	return found, nil
}

func (m *mirror) readLevel(ctx context.Context, level []string, watch bool) error {
	readers, failed := errgroup.WithContext(ctx)
	readers.SetLimit(znodeReaders)
	for _, name := range level {
		m.mu.Lock()
		n := m.nodes[name]
		if n == nil {
			n = new(znode)
			m.nodes[name] = n
		}
		m.mu.Unlock()
		if failed.Err() == nil && (!n.read.Load() || !n.listed.Load()) {
			readers.Go(func() error { return m.read(path.Join(m.root, name), n, watch) })
		}
	}
	return errors.Join(readers.Wait(), ctx.Err())
}

// read marks a node as read before it asks, so that no change can slip between.
func (m *mirror) read(node string, n *znode, watch bool) (err error) {
	childless := strings.HasPrefix(path.Base(node), attemptNamePrefix)
	switch {
	case n.read.Swap(true):
	case watch:
		n.data, _, _, err = m.session.GetW(node)
	default:
		var stat *zk.Stat
		n.data, stat, err = m.session.Get(node)
		childless = err == nil && stat.NumChildren == 0
	}
	switch {
	case err != nil, n.listed.Swap(true):
	case childless:
		n.children = nil
	case watch:
		n.children, _, _, err = m.session.ChildrenW(node)
	default:
		n.children, _, err = m.session.Children(node)
	}
	if n.exists = err == nil; !n.exists {
		n.read.Store(false)
		n.listed.Store(false)
	}
	if errors.Is(err, zk.ErrNoNode) {
		return nil
	}
	return zookeeper.Explain("read", node, err)
}
