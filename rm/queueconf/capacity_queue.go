package queueconf

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

const stopped = "STOPPED"

// A section is where one queue's keys are found: under the first of several
// paths that has them.
type section struct {
	*capacityFile
	q     *Queue
	paths []string
}

// find returns the key under which the section has the setting, and whether it has it at all.
func find[T any](s *section, family conf.Key[T]) (conf.Key[T], bool) {
	for _, path := range s.paths {
		if key := family.For(path); key.IsSet(s.cfg) {
			return key, true
		}
	}
	return family.For(s.paths[0]), false
}

func get[T any](s *section, family conf.Key[T]) T {
	key, _ := find(s, family)
	return key.Get(s.cfg)
}

func getOr[T any](s *section, family conf.Key[T], fallback T) T {
	if key, set := find(s, family); set {
		return key.Get(s.cfg)
	}
	return fallback
}

func (f *capacityFile) readSettings(q *Queue, paths []string) error {
	s := &section{f, q, paths}
	q.Priority = int32(get(s, conf.QueuePriority))
	q.DefaultPriority = int32(get(s, conf.QueueDefaultPriority))
	q.MasterShare = float32(getOr(s, conf.QueueMasterShare, conf.CapacityMasterShare.Get(f.cfg)))
	q.MaxRunning = getOr(s, conf.QueueMaxParallel, conf.CapacityMaxParallel.Get(f.cfg))
	err := errors.Join(s.readQuotas(), s.readState(), s.readOrder(), s.readUsers(), s.readMaxAllocation(), s.readLifetimes(), s.readACLs(), s.readLabels())
	s.readMaxApps()
	s.readExposure()
	return err
}

func (s *section) readQuotas() (err error) {
	q := s.q
	if q.Parent == nil {
		q.Guarantee = uniform(Percent, 100)
		return nil
	}
	key, _ := find(s, conf.QueueCapacity)
	if q.Guarantee, err = parseCapacity(key.Get(s.cfg), s.tree.Types); err != nil {
		return key.Errorf(s.cfg, "%w", err)
	}
	key, _ = find(s, conf.QueueMaxCapacity)
	if text := key.Get(s.cfg); text != "-1" && text != "-1.0" {
		if q.Maximum, err = parseCapacity(text, s.tree.Types); err != nil {
			return key.Errorf(s.cfg, "%w", err)
		}
	}
	for i, most := range q.Maximum {
		least := q.Guarantee[i]
		if most.Kind == Weight {
			return key.Errorf(s.cfg, "a maximum cannot be a weight")
		}
		if most.Kind == Absolute && least.Kind == Absolute && most.Value < least.Value {
			return key.Errorf(s.cfg, "is less than the capacity of %s", q.Path)
		}
	}
	return nil
}

func (s *section) readState() error {
	key, set := find(s, conf.QueueState)
	parentStopped := s.q.Parent != nil && s.q.Parent.Stopped
	s.q.Stopped = parentStopped || key.Get(s.cfg) == stopped
	if set && parentStopped && key.Get(s.cfg) != stopped {
		return key.Errorf(s.cfg, "%s cannot be RUNNING while its parent is STOPPED", s.q.Path)
	}
	return nil
}

var (
	parentOrders = map[string]Order{"utilization": ByUtilization, "priority-utilization": ByPriorityThenUtilization}
	leafOrders   = map[string]Order{
		"fifo": ByArrival, "FifoOrderingPolicy": ByArrival, "fifo-with-partitions": ByArrival, "fifo-for-pending-apps": ByArrival,
		"fair": ByMemory, "FairOrderingPolicy": ByMemory,
	}
)

func (s *section) readOrder() error {
	q, orders, usual := s.q, parentOrders, "utilization or priority-utilization"
	if q.Leaf {
		q.Order, orders, usual = ByArrival, leafOrders, "fifo or fair"
		q.FavourLargeApps = get(s, conf.QueueFavoursLargeApps)
	} else if q.Parent != nil {
		q.Order = q.Parent.Order
	}
	key, set := find(s, conf.QueueOrder)
	if !set {
		return nil
	}
	name := className(key.Get(s.cfg))
	order, known := orders[name]
	if !known {
		return key.Errorf(s.cfg, "%q is no ordering policy for %s: use %s", key.Get(s.cfg), q.Path, usual)
	}
	q.Order = order
	return nil
}

func (s *section) readUsers() error {
	q := s.q
	q.Users = UserLimit{
		Limited:        q.Leaf,
		MinimumPercent: getOr(s, conf.QueueUserLimitPercent, conf.CapacityUserLimitPercent.Get(s.cfg)),
		Factor:         float32(getOr(s, conf.QueueUserLimitFactor, conf.CapacityUserLimitFactor.Get(s.cfg))),
		weights:        map[string]float64{},
	}
	if q.Parent != nil {
		maps.Copy(q.Users.weights, q.Parent.Users.weights)
	}
	for _, path := range slices.Backward(s.paths) {
		maps.Copy(q.Users.weights, conf.QueueUserWeight.For(path).All(s.cfg))
	}
	most := 100 / min(q.Users.MinimumPercent, 100)
	for _, user := range slices.Sorted(maps.Keys(q.Users.weights)) {
		if q.Leaf && q.Users.weights[user] > most {
			return conf.QueueUserWeight.For(q.Path).For(user).Errorf(s.cfg,
				"the weight of %s exceeds %.4g, which is 100 divided by the queue's minimum-user-limit-percent", user, most)
		}
	}
	return nil
}

func (s *section) readMaxApps() {
	q, total, perQueue := s.q, s.tree.MaxApps, conf.CapacityMaxAppsPerQueue.Get(s.cfg)
	switch q.MaxApps = get(s, conf.QueueMaxApps); {
	case q.MaxApps >= 0:
	case perQueue > 0:
		q.MaxApps, q.ScaleMaxApps = min(perQueue, total), q.Guarantee[resource.Memory].Kind == Absolute
	default:
		q.MaxApps, q.ScaleMaxApps = total, true
	}
}

func (s *section) readMaxAllocation() error {
	q, t := s.q, s.tree
	q.MaxAllocation = t.MaxAllocation
	if q.Parent != nil {
		q.MaxAllocation = q.Parent.MaxAllocation
	}
	key, set := find(s, conf.QueueMaxAllocation)
	if set {
		amounts, err := parseAmounts(key.Get(s.cfg), t.Types)
		if err != nil {
			return key.Errorf(s.cfg, "%w", err)
		}
		q.MaxAllocation = amounts.Absolutes()
		return s.checkMaxAllocation(key.Errorf)
	}
	for i, family := range []conf.Key[int]{resource.Memory: conf.QueueMaxAllocationMB, resource.VCores: conf.QueueMaxAllocationVCores} {
		if key, _ := find(s, family); key.Get(s.cfg) >= 0 {
			q.MaxAllocation[i] = int64(key.Get(s.cfg))
			if err := s.checkMaxAllocation(key.Errorf); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *section) checkMaxAllocation(errorf func(*conf.Config, string, ...any) error) error {
	if t := s.tree; !s.q.MaxAllocation.Within(t.MaxAllocation) {
		return errorf(s.cfg, "%s is more than the cluster's maximum allocation %s", t.Types.Format(s.q.MaxAllocation), t.Types.Format(t.MaxAllocation))
	}
	return nil
}

func (s *section) readLifetimes() error {
	q := s.q
	var inheritedMax, inheritedDefault time.Duration
	if q.Parent != nil {
		inheritedMax = q.Parent.MaxLifetime
		if q.Parent.defaultLifetimeSet {
			inheritedDefault = q.Parent.DefaultLifetime
		}
	}
	q.MaxLifetime = inheritedMax
	if own := get(s, conf.QueueMaxLifetime); own >= 0 {
		q.MaxLifetime = seconds(own)
	}
	key, _ := find(s, conf.QueueDefaultLifetime)
	own := key.Get(s.cfg)
	q.defaultLifetimeSet = own >= 0 || q.Parent != nil && q.Parent.defaultLifetimeSet
	if own < 0 {
		q.DefaultLifetime = cmp.Or(min(inheritedDefault, q.MaxLifetime), q.MaxLifetime)
		return nil
	}
	q.DefaultLifetime = cmp.Or(seconds(own), q.MaxLifetime)
	if q.MaxLifetime > 0 && q.DefaultLifetime > q.MaxLifetime {
		return key.Errorf(s.cfg, "%v exceeds the maximum lifetime of %v in %s", q.DefaultLifetime, q.MaxLifetime, q.Path)
	}
	return nil
}

func seconds(n int) time.Duration {
	return time.Duration(min(int64(n), math.MaxInt64/int64(time.Second))) * time.Second
}

func (s *section) readACLs() (err error) {
	s.q.SubmitACL, s.q.AdminACL = s.acl(conf.QueueSubmitACL), s.acl(conf.QueueAdminACL)
	key, _ := find(s, conf.QueuePriorityACL)
	acls, err := parsePriorityACLs(key.Get(s.cfg))
	if err != nil {
		return key.Errorf(s.cfg, "%w", err)
	}
	if s.tree.EnforceACLs {
		s.q.PriorityACLs = acls
	}
	return nil
}

// lookup is find for a key whose blank value means something, such as nobody in an ACL.
func (s *section) lookup(family conf.Key[string]) (conf.Key[string], bool) {
	for _, path := range s.paths {
		if _, set := s.cfg.Lookup(family.For(path).Name()); set {
			return family.For(path), true
		}
	}
	return family.For(s.paths[0]), false
}

func (s *section) acl(family conf.Key[string]) auth.ACL {
	if key, set := s.lookup(family); set {
		return auth.ParseACL(key.Get(s.cfg))
	}
	if s.q.Parent == nil {
		return auth.ParseACL("*")
	}
	return auth.ACL{}
}
