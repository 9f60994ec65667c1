package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"path"
	"strings"

	"github.com/go-zookeeper/zk"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/rm/zookeeper"
)

const (
	// usualRequest is the most that a server takes unless its jute.maxbuffer is raised. Sent more, it hangs up.
	usualRequest = 1<<20 - 1
	// requestRoom is left in a request for paths, ACLs and the fence.
	requestRoom = 4 << 10
	// transactionSize is how much goes into one transaction, unless one record is larger.
	transactionSize = 256 << 10
	maxStrikes      = 2
)

// An index knows which nodes there are. A transaction must know whether to create or to set.
type index struct {
	children map[string]map[string]bool // of every node, by their names below the root
	places   map[string]string          // of records, by their keys
}

func newIndex(nodes iter.Seq[string]) *index {
	x := &index{children: map[string]map[string]bool{}, places: map[string]string{}}
	for node := range nodes {
		x.add(node)
	}
	return x
}

func (x *index) has(node string) bool { return x.children[path.Dir(node)][node] }

func (x *index) add(node string) {
	parent := path.Dir(node)
	if x.children[parent] == nil {
		x.children[parent] = map[string]bool{}
	}
	x.children[parent][node] = true
	if key, known := keyOfZnode(node); known {
		x.places[key] = node
	}
}

func (x *index) remove(node string) {
	delete(x.children[path.Dir(node)], node)
	delete(x.children, node)
	if key, known := keyOfZnode(node); known {
		delete(x.places, key)
	}
}

// transaction is a run of changes as ZooKeeper's operations.
type transaction struct {
	ops  []any
	size int
}

// Commit sends as few transactions as ZooKeeper's limit on their size allows.
func (z *znodes) Commit(ctx context.Context, changes []Change) error {
	if err := z.prepare(ctx, changes); err != nil {
		return err
	}
	var t transaction
	for i, change := range changes {
		if err := z.plan(&t, change); err != nil {
			z.index = nil
			return err
		}
		if i+1 < len(changes) && t.size+len(changes[i+1].Value) <= transactionSize {
			continue
		}
		if err := z.send(t); err != nil {
			z.index = nil
			if errors.Is(err, zk.ErrConnectionClosed) && len(change.Value) > usualRequest-requestRoom {
				z.strikes[change.Key]++
			}
			return err
		}
		delete(z.strikes, change.Key)
		t = transaction{}
	}
	if len(changes) == 0 {
		return z.send(t)
	}
	return nil
}

// prepare does all that can fail before anything is sent.
func (z *znodes) prepare(ctx context.Context, changes []Change) error {
	for _, change := range changes {
		if limit := z.maxRecord - requestRoom; len(change.Value) > limit {
			return fmt.Errorf("%w: %s has %d bytes, and %s leaves room for %d",
				ErrRefused, path.Base(change.Key), len(change.Value), conf.RMStoreMaxRecord.Name(), limit)
		}
	}
	if len(changes) == 0 && !z.session.Connected() {
		return ErrUnavailable
	}
	err := z.session.Await(ctx)
	if err == nil && z.index == nil && len(changes) > 0 {
		err = z.rebuildIndex(ctx, changes)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	for _, change := range changes {
		if z.strikes[change.Key] >= maxStrikes && len(change.Value) > usualRequest-requestRoom {
			return fmt.Errorf("%w: ZooKeeper hangs up on the %d bytes of %s; its jute.maxbuffer must be at least %s",
				ErrRefused, len(change.Value), path.Base(change.Key), conf.RMStoreMaxRecord.Name())
		}
	}
	return nil
}

// rebuildIndex finds out what a failed transaction did. The server that we have moved to may lag.
func (z *znodes) rebuildIndex(ctx context.Context, changes []Change) error {
	if _, err := z.session.Sync(z.root); err != nil {
		return zookeeper.Explain("sync", z.root, err)
	}
	records, err := z.Load(ctx)
	for _, change := range changes {
		if bytes.Equal(records[change.Key], change.Value) {
			delete(z.strikes, change.Key)
		}
	}
	return err
}

// plan adds a change to the transaction, and to the index as if it had been made.
func (z *znodes) plan(t *transaction, change Change) error {
	node, exists := z.index.places[change.Key]
	switch {
	case change.Value == nil && !exists:
	case change.Value == nil:
		z.planDelete(t, node)
		if parent := path.Dir(node); isSplitParent(parent) && len(z.index.children[parent]) == 0 {
			z.planDelete(t, parent)
		}
	case exists:
		t.add(&zk.SetDataRequest{Path: z.path(node), Data: change.Value, Version: -1}, len(change.Value))
	case strings.HasPrefix(path.Base(change.Key), attemptNamePrefix):
		app, stored := z.index.places[path.Dir(change.Key)]
		if !stored {
			return fmt.Errorf("%w: the application of %s is not stored", ErrRefused, path.Base(change.Key))
		}
		z.planCreate(t, path.Join(app, path.Base(change.Key)), change.Value)
	default:
		node = z.splits.znodeOf(change.Key)
		if parent := path.Dir(node); isSplitParent(parent) && !z.index.has(parent) {
			z.planCreate(t, parent, nil)
		}
		z.planCreate(t, node, change.Value)
	}
	return nil
}

func (z *znodes) planCreate(t *transaction, node string, value []byte) {
	t.add(&zk.CreateRequest{Path: z.path(node), Data: value, Acl: z.session.ACL}, len(value))
	z.index.add(node)
}

func (z *znodes) planDelete(t *transaction, node string) {
	for child := range z.index.children[node] {
		z.planDelete(t, child)
	}
	t.add(&zk.DeleteRequest{Path: z.path(node), Version: -1}, 0)
	z.index.remove(node)
}

func (t *transaction) add(op any, size int) {
	const pathAndACL = 512
	t.ops, t.size = append(t.ops, op), t.size+size+pathAndACL
}

func (z *znodes) send(t transaction) error {
	ops := append([]any{&zk.CreateRequest{Path: z.path(fenceNode), Acl: z.session.ACL}}, t.ops...)
	results, err := z.session.Multi(append(ops, &zk.DeleteRequest{Path: z.path(fenceNode), Version: -1})...)
	if len(results) > 0 && errors.Is(results[0].Error, zk.ErrNoAuth) {
		return ErrFenced
	}
	return zookeeper.Explain("write below", z.root, err)
}
