package queuestore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/go-zookeeper/zk"

	"github.com/bobbin-yarn/bobbin/internal/javaio"
	"github.com/bobbin-yarn/bobbin/rm/zookeeper"
)

// nodes is a pair of ZooKeeper nodes: the values as a serialized Java HashMap, and the version as text.
type nodes struct {
	session *zookeeper.Session
	parent  string
}

func (n nodes) values() string  { return n.parent + "/CONF_STORE" }
func (n nodes) version() string { return n.parent + "/CONF_VERSION" }

func (n nodes) Load(ctx context.Context) (s Snapshot, err error) {
	if err := n.session.Await(ctx); err != nil {
		return s, err
	}
	data, _, err := n.session.Get(n.values())
	if errors.Is(err, zk.ErrNoNode) {
		return s, nil
	}
	if err != nil {
		return s, zookeeper.Explain("read", n.values(), err)
	}
	if s.Values, err = decodeValues(data); err != nil {
		return s, fmt.Errorf("%s: %w", n.values(), err)
	}
	s.Version, _, err = n.readVersion()
	return s, err
}

// readVersion also returns ZooKeeper's own count of the node's changes, which is -1 without the node.
func (n nodes) readVersion() (version int64, changes int32, err error) {
	data, stat, err := n.session.Get(n.version())
	if errors.Is(err, zk.ErrNoNode) {
		return 0, -1, nil
	}
	if err != nil {
		return 0, 0, zookeeper.Explain("read", n.version(), err)
	}
	version, err = strconv.ParseInt(string(data), 10, 64)
	return version, stat.Version, zookeeper.Explain("read", n.version(), err)
}

// Save refuses to write over a snapshot that its caller has not seen.
func (n nodes) Save(ctx context.Context, s Snapshot) error {
	if err := n.session.Await(ctx); err != nil {
		return err
	}
	if err := n.session.MakeAll(n.parent); err != nil {
		return err
	}
	stored, changes, err := n.readVersion()
	if err != nil {
		return err
	}
	exists, _, err := n.session.Exists(n.values())
	if err != nil {
		return zookeeper.Explain("look for", n.values(), err)
	}
	if exists && stored >= s.Version {
		return fmt.Errorf("%s has changed since this ResourceManager read it; restart it, or fail over", n.values())
	}
	put := func(node string, exists bool, changes int32, data []byte) any {
		if exists {
			return &zk.SetDataRequest{Path: node, Data: data, Version: changes}
		}
		return &zk.CreateRequest{Path: node, Data: data, Acl: n.session.ACL}
	}
	_, err = n.session.Multi(put(n.version(), changes >= 0, changes, strconv.AppendInt(nil, s.Version, 10)), put(n.values(), exists, -1, encodeValues(s.Values)))
	return zookeeper.Explain("write", n.values(), err)
}

func encodeValues(values map[string]string) []byte {
	var pairs javaio.Map
	for _, key := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, key, values[key])
	}
	return javaio.Encode(pairs)
}

func decodeValues(data []byte) (map[string]string, error) {
	decoded, err := javaio.Decode(data)
	if err != nil {
		return nil, err
	}
	table, ok := decoded.(*javaio.Object)
	if !ok || table.Class.Name != "java.util.HashMap" || len(table.Items)%2 != 0 {
		return nil, errors.New("it holds no HashMap")
	}
	values := map[string]string{}
	for pair := range slices.Chunk(table.Items, 2) {
		key, isKey := pair[0].(string)
		value, isValue := pair[1].(string)
		if !isKey || !isValue {
			return nil, errors.New("its HashMap holds something other than strings")
		}
		values[key] = value
	}
	return values, nil
}
