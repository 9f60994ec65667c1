// Package queuestore keeps the Capacity scheduler's settings where they can be
// changed through REST, in the forms in which Hadoop keeps them.
package queuestore

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
)

// maxValueBytes is the longest string that the ZooKeeper form holds, with room for Java's wider encoding.
const maxValueBytes = 30 << 10

// A Change is one request's edits, made in the order of its fields. An empty value unsets a key.
type Change struct {
	Remove      []string
	Add, Update []QueueChange
	Global      map[string]string
}

// A QueueChange sets keys below a queue's path.
type QueueChange struct {
	Path   string
	Values map[string]string
}

// Paths lists the queues that the change names.
func (c Change) Paths() []string {
	paths := slices.Clone(c.Remove)
	for _, q := range slices.Concat(c.Add, c.Update) {
		paths = append(paths, q.Path)
	}
	return paths
}

type values map[string]string

// Apply returns the settings as the change leaves them. Its errors are in stock's words.
func (c Change) Apply(before map[string]string) (map[string]string, error) {
	after := values(maps.Clone(before))
	for _, path := range c.Remove {
		if err := after.remove(path); err != nil {
			return nil, err
		}
	}
	for _, q := range c.Add {
		if err := after.add(q.Path); err != nil {
			return nil, err
		}
		after.setAll(prefix(q.Path), q.Values)
	}
	for _, q := range c.Update {
		after.setAll(prefix(q.Path), q.Values)
	}
	for key := range c.Global {
		if !strings.HasPrefix(key, conf.SchedulerPrefix) {
			return nil, fmt.Errorf("%s is not one of the scheduler's keys, which begin with %s", key, conf.SchedulerPrefix)
		}
	}
	after.setAll("", c.Global)
	for key, value := range after {
		if value != before[key] && max(len(key), len(value)) > maxValueBytes {
			return nil, fmt.Errorf("%.200s or its value is longer than %d KiB", key, maxValueBytes>>10)
		}
	}
	return after, nil
}

func prefix(path string) string { return conf.CapacityPrefix + path + "." }

func (v values) setAll(prefix string, changes map[string]string) {
	for key, value := range changes {
		if v[prefix+key] = value; value == "" {
			delete(v, prefix+key)
		}
	}
}

// family returns a queue's name, its parent's path, and the names of that parent's children.
func (v values) family(path string) (name, parent string, names []string) {
	dot := strings.LastIndexByte(path, '.')
	name, parent = path[dot+1:], path[:max(dot, 0)]
	return name, parent, conf.SplitList(v[prefix(parent)+"queues"])
}

// setChildren drops the order of a queue that turns from a leaf to a parent or back, as the two have none in common.
func (v values) setChildren(parent string, before int, names []string) {
	v.setAll(prefix(parent), values{"queues": strings.Join(names, ",")})
	if before == 0 || len(names) == 0 {
		delete(v, prefix(parent)+"ordering-policy")
	}
}

func (v values) remove(path string) error {
	name, parent, names := v.family(path)
	switch {
	case parent == "":
		return fmt.Errorf("Can't remove queue %s", path)
	case !slices.Contains(names, name):
		return fmt.Errorf("Queue %s not found", path)
	}
	v.setChildren(parent, len(names), slices.DeleteFunc(names, func(other string) bool { return other == name }))
	maps.DeleteFunc(v, func(key, _ string) bool { return strings.HasPrefix(key, prefix(path)) })
	return nil
}

func (v values) add(path string) error {
	name, parent, names := v.family(path)
	switch {
	case parent == "" || name == "" || strings.Contains(name, ","):
		return fmt.Errorf("Can't add invalid queue %s", path)
	case slices.Contains(names, name):
		return fmt.Errorf("Can't add existing queue %s", path)
	}
	v.setChildren(parent, len(names), append(names, name))
	return nil
}
