package queueconf

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// fairExpiry is how long an empty queue that was created on demand stays.
const fairExpiry = 10 * time.Second

// The allocation file is polled because it often lies on NFS or behind a link that is swapped.
const (
	localPoll  = 500 * time.Millisecond
	remotePoll = 2 * time.Second
)

// fairFile reads the Fair scheduler's allocation file.
type fairFile struct {
	cfg      *conf.Config
	tree     *Tree
	defaults Queue
}

func (t *Tree) loadFair(cfg *conf.Config) error {
	t.Calculator = resource.Dominant(t.Types)
	t.Increment = resource.Of(int64(conf.FairIncrementMB.Get(cfg)), int64(conf.FairIncrementVCores.Get(cfg)))
	if err := t.override(cfg, conf.ResourceTypeIncrement, &t.Increment); err != nil {
		return err
	}
	t.ReserveFrom = t.Calculator.ScaleDown(t.Increment, conf.FairReservesFrom.Get(cfg))
	t.Locality, t.Preemption = fairLocality(cfg), fairPreemption(cfg)
	top, err := t.readAllocationFile(cfg)
	if err != nil {
		return err
	}
	if t.ReloadEvery = localPoll; t.Sources.Remote() {
		t.ReloadEvery = remotePoll
	}
	f := &fairFile{cfg: cfg, tree: t}
	if err := f.read(top); err != nil {
		return fmt.Errorf("%s: %w", t.File, err)
	}
	return nil
}

func fairLocality(cfg *conf.Config) (l Locality) {
	if conf.FairDelaysByTime.Get(cfg) {
		if node, rack := conf.FairNodeDelay.Get(cfg), conf.FairRackDelay.Get(cfg); node >= 0 && rack >= 0 {
			l.nodeWait, l.rackWait = node, rack
		}
	} else if node, rack := conf.FairNodeThreshold.Get(cfg), conf.FairRackThreshold.Get(cfg); node >= 0 && rack >= 0 {
		l.nodeRounds, l.rackRounds = min(node, 1), min(rack, 1)
	}
	return l
}

func (f *fairFile) read(top *element) error {
	t := f.tree
	t.userMaxRunning = map[string]int{}
	f.defaults = Queue{
		Order: ByMemory, Weight: 1, MasterShare: 0.5, MaxApps: math.MaxInt32, MaxRunning: math.MaxInt32,
		MaxAllocation: t.MaxAllocation, FavourLargeApps: conf.FairFavoursLargeApps.Get(f.cfg),
		Exposure: Exposure{Yields: true, MinShareAfter: forever, FairShareAfter: forever, Threshold: 0.5},
	}
	root, policy := &element{}, (*element)(nil)
	for _, e := range top.Children {
		switch {
		case e.isQueue() && strings.EqualFold(e.attr("name"), Root):
			if len(root.Children) > 0 {
				return errors.New("where root is declared, no other queue may stand beside it")
			}
			root = e
		case e.isQueue() && root.tag() != "":
			return errors.New("where root is declared, no other queue may stand beside it")
		case e.isQueue():
			root.Children = append(root.Children, e)
		case e.tag() == "queuePlacementPolicy":
			policy = e
		default:
			if err := f.readDefault(e); err != nil {
				return fmt.Errorf("<%s>: %w", e.tag(), err)
			}
		}
	}
	var err error
	if t.Root, err = f.readQueue(nil, Root, root); err != nil {
		return err
	}
	return f.readPolicy(policy)
}

func (f *fairFile) readDefault(e *element) (err error) {
	t, d := f.tree, &f.defaults
	switch e.tag() {
	case "queueMaxResourcesDefault":
		d.Maximum, err = parseFairResources(e.text(), t.Types)
	case "queueMaxAppsDefault":
		d.MaxRunning, err = e.count()
	case "queueMaxAMShareDefault":
		d.MasterShare, err = e.share()
	case "userMaxAppsDefault":
		t.defaultMaxRunning, err = e.count()
	case "defaultQueueSchedulingPolicy", "defaultQueueSchedulingMode":
		if d.Order, err = e.order(); d.Order == ByArrival {
			return errors.New("fifo cannot be the default, since parent queues cannot use it")
		}
	case "user":
		for _, field := range e.Children {
			if field.tag() == "maxRunningApps" && err == nil {
				t.userMaxRunning[e.attr("name")], err = field.count()
			}
		}
	default:
		return f.readOther(&d.Exposure, e)
	}
	return err
}

func (f *fairFile) readOther(exposure *Exposure, e *element) error {
	if known, err := readExposure(exposure, e); known {
		return err
	}
	f.tree.noticef("%s: <%s> is ignored: it is not supported, or is not an element that Hadoop 3.4.2 knows", f.tree.File, e.tag())
	return nil
}

// fill gives a new queue the file's defaults.
func (f *fairFile) fill(q *Queue) {
	place := *q
	*q = f.defaults
	q.Name, q.Path, q.Parent, q.Leaf, q.Dynamic = place.Name, place.Path, place.Parent, place.Leaf, place.Dynamic
	if q.Parent == nil {
		q.SubmitACL, q.AdminACL = auth.ParseACL("*"), auth.ParseACL("*")
	} else {
		q.MaxAllocation = q.Parent.MaxAllocation
	}
	f.inheritExposure(q)
	if !q.Leaf {
		q.Creation = &Creation{MaxChildren: maxFairChildren, fill: f.fillCreated}
	}
}

// maxFairChildren bounds the memory that submissions to made-up queues can take.
const maxFairChildren = 10_000

func (f *fairFile) fillCreated(q *Queue) error {
	f.fill(q)
	q.Expiry = fairExpiry
	if most := q.Parent.childMaximum; most != nil {
		q.Maximum = *most
	}
	return checkOrder(q)
}

func (f *fairFile) readQueue(parent *Queue, name string, e *element) (*Queue, error) {
	q := newQueue(parent, name)
	if name == "" || strings.Contains(name, ".") || strings.Count(q.Path, ".") > maxDepth {
		return nil, fmt.Errorf("queue %q has no name, has a dot in it, or is more than %d levels deep", q.Path, maxDepth)
	}
	names, children := e.queues()
	q.Leaf = parent != nil && len(names) == 0 && e.attr("type") != "parent"
	f.fill(q)
	for _, field := range e.Children {
		if err := f.readField(q, field); err != nil {
			return nil, fmt.Errorf("<%s> of queue %s: %w", field.tag(), q.Path, err)
		}
	}
	alphabetical := slices.Sorted(slices.Values(names))
	for _, name := range names {
		child, err := f.readQueue(q, name, children[name])
		if err != nil {
			return nil, err
		}
		place, _ := slices.BinarySearch(alphabetical, name)
		child.Ordinal = int32(place - len(names))
		q.Children = append(q.Children, child)
	}
	return q, checkOrder(q)
}

func (f *fairFile) readField(q *Queue, e *element) (err error) {
	types := f.tree.Types
	switch e.tag() {
	case "queue", "pool":
	case "minResources":
		q.Guarantee, err = parseFairResources(e.text(), types)
	case "maxResources":
		q.Maximum, err = parseFairResources(e.text(), types)
	case "maxChildResources":
		q.childMaximum = new(Quota)
		*q.childMaximum, err = parseFairResources(e.text(), types)
	case "maxContainerAllocation":
		err = f.readMaxAllocation(q, e.text())
	case "maxRunningApps":
		q.MaxRunning, err = e.count()
	case "maxAMShare":
		if q.MasterShare, err = e.share(); !q.Leaf {
			return errors.New("only a leaf queue can have one")
		}
	case "weight":
		q.Weight, err = parseNumber(e.text(), math.MaxFloat32)
	case "schedulingPolicy", "schedulingMode":
		q.Order, err = e.order()
	case "aclSubmitApps":
		q.SubmitACL = auth.ParseACL(e.Text)
	case "aclAdministerApps":
		q.AdminACL = auth.ParseACL(e.Text)
	default:
		return f.readOther(&q.Exposure, e)
	}
	return err
}

func (f *fairFile) readMaxAllocation(q *Queue, text string) error {
	quota, err := parseFairResources(text, f.tree.Types)
	q.MaxAllocation = f.tree.MaxAllocation
	for i, amount := range quota {
		if amount.Kind == Percent {
			return errors.New("it cannot be a percentage")
		}
		if amount.Kind == Absolute {
			q.MaxAllocation[i] = min(q.MaxAllocation[i], int64(amount.Value))
		}
	}
	return err
}

func checkOrder(q *Queue) error {
	switch {
	case !q.Leaf && q.Order == ByArrival:
		return fmt.Errorf("queue %s is a parent, so its policy cannot be fifo", q.Path)
	case q.Parent != nil && q.Order == ByDominantShare && q.Parent.Order != ByDominantShare:
		return fmt.Errorf("queue %s has the policy drf, which its parent must have too", q.Path)
	}
	return nil
}

func (t *Tree) loadFIFO() {
	t.Root = newQueue(nil, Root)
	only := newQueue(t.Root, DefaultQueue)
	only.Leaf, only.Order = true, ByArrival
	t.Root.Children = []*Queue{only}
	for q := range t.Root.All() {
		q.Guarantee, q.MasterShare, q.MaxAllocation = uniform(Percent, 100), -1, t.MaxAllocation
		q.MaxApps, q.MaxRunning = math.MaxInt32, math.MaxInt32
		q.SubmitACL, q.AdminACL = auth.ParseACL("*"), auth.ParseACL("*")
	}
}
