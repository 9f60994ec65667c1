package queueconf

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/bobbin-yarn/bobbin/conf"
)

// Creation says how a parent gets children that the files don't name.
type Creation struct {
	MaxChildren int
	// Managed marks the Capacity scheduler's older way. Only a mapping leads to
	// such children, and each has its guarantee in full or not at all.
	Managed bool
	// RefuseUnfunded allows no more children than can have their guarantee.
	RefuseUnfunded bool

	fill func(child *Queue) error
}

// A Directory finds the queues that exist now, by path or unambiguous name.
type Directory func(name string) *Queue

// Resolve returns the leaf of that name. If there is none but the files allow
// it, the result is the leaf to create, whose parents may be new too.
func (t *Tree) Resolve(find Directory, name string) (*Queue, error) {
	if q := find(name); q != nil {
		if !q.Leaf {
			return nil, fmt.Errorf("%s is not a leaf queue", q.Path)
		}
		return q, nil
	}
	parts := strings.Split(t.Canonical(name), ".")
	q := find(parts[0])
	if q == nil || len(parts) > maxDepth {
		return nil, fmt.Errorf("there is no queue %s", name)
	}
	for i, part := range parts[1:] {
		child := find(q.Path + "." + part)
		if child == nil {
			var err error
			if child, err = q.newChild(part, i == len(parts)-2); err != nil {
				return nil, err
			}
		}
		q = child
	}
	return t.Resolve(func(string) *Queue { return q }, name)
}

const maxNameLength = 256

func (q *Queue) newChild(name string, leaf bool) (*Queue, error) {
	switch {
	case q.Creation == nil:
		return nil, fmt.Errorf("there is no queue %s in %s, and it creates none", name, q.Path)
	case name == "" || name != strings.TrimSpace(name) || len(name) > maxNameLength || strings.ContainsFunc(name, isReserved):
		return nil, fmt.Errorf("%.300q is not a name for a queue", name)
	}
	child := newQueue(q, name)
	child.Leaf, child.Dynamic = leaf, true
	return child, q.Creation.fill(child)
}

// isReserved keeps a name from acting as a wildcard in a key, or from breaking a line of a log.
func isReserved(r rune) bool { return r == '*' || unicode.IsControl(r) }

// readCreation sets up the creation of children under a configured queue.
func (f *capacityFile) readCreation(q *Queue) error {
	switch {
	case conf.QueueManagesChildren.For(q.Path).Get(f.cfg):
		if key := conf.QueueChildren.For(q.Path); key.IsSet(f.cfg) {
			return key.Errorf(f.cfg, "%s creates its children on demand, so it can have no others", q.Path)
		}
		q.Creation = &Creation{
			MaxChildren: conf.QueueMaxManaged.For(q.Path).Get(f.cfg), Managed: true,
			RefuseUnfunded: conf.QueueRefusesUnfunded.For(q.Path).Get(f.cfg), fill: f.fillManaged,
		}
	case conf.QueueCreatesChildren.For(q.Path).Get(f.cfg):
		f.allowFlexible(q, getOr(&section{f, q, []string{q.Path}}, conf.QueueCreationDepth, conf.CapacityCreationDepth.Get(f.cfg)))
	}
	return nil
}

func (f *capacityFile) fillManaged(child *Queue) error {
	if !child.Leaf {
		return fmt.Errorf("%s creates only leaf queues", child.Parent.Path)
	}
	err := f.readSettings(child, []string{child.SettingsPath()})
	child.MaxApps, child.ScaleMaxApps = f.tree.MaxApps, false
	return err
}

// allowFlexible lets a parent create queues down to the given number of levels.
func (f *capacityFile) allowFlexible(q *Queue, levels int) {
	q.Creation = &Creation{MaxChildren: conf.QueueMaxCreated.For(q.Path).Get(f.cfg)}
	q.Creation.fill = func(child *Queue) error {
		if levels < 1 {
			return fmt.Errorf("%s would be deeper than %s allows", child.Path, conf.CapacityCreationDepth.Name())
		}
		if conf.CapacityLegacyMode.Get(f.cfg) && slices.ContainsFunc(q.Children, (*Queue).lacksWeight) {
			return fmt.Errorf("%s cannot create queues, since not all of its children have weights", q.Path)
		}
		if !child.Leaf {
			f.allowFlexible(child, levels-1)
		}
		return f.fillFlexible(child)
	}
}

func (q *Queue) lacksWeight() bool { return q.Guarantee[0].Kind != Weight }

func (f *capacityFile) fillFlexible(child *Queue) error {
	s := &section{f, child, append([]string{child.Path}, templatePaths(child)...)}
	if err := f.readSettings(child, s.paths); err != nil {
		return err
	}
	if _, set := find(s, conf.QueueCapacity); !set {
		child.Guarantee = uniform(Weight, 1)
	}
	child.Users.Factor = float32(getOr(s, conf.QueueUserLimitFactor, -1))
	child.MasterShare = float32(getOr(s, conf.QueueMasterShare, 1))
	if get(s, conf.QueueExpires) {
		child.Expiry = cmp.Or(conf.CapacityQueueExpiration.Get(f.cfg), time.Second)
	}
	return nil
}

// templatePaths lists the templates that apply to a new queue, the most
// particular first. The last names of its parent's path may be wildcards.
func templatePaths(child *Queue) (paths []string) {
	kind := "parent-template"
	if child.Leaf {
		kind = "leaf-template"
	}
	for _, template := range []string{kind, "template"} {
		parts := strings.Split(child.Parent.Path, ".")
		for i := range slices.Backward(parts) {
			paths = append(paths, strings.Join(parts, ".")+".auto-queue-creation-v2."+template)
			parts[i] = "*"
		}
	}
	return paths
}

// checkTemplate finds a bad template at start, and not at the first submission.
func (f *capacityFile) checkTemplate(q *Queue) error {
	if q.Creation == nil {
		return nil
	}
	sample, fill := newQueue(q, "example"), f.fillFlexible
	if sample.Leaf, sample.Dynamic = true, true; q.Creation.Managed {
		fill = f.fillManaged
	}
	return fill(sample)
}
