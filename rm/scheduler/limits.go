package scheduler

import (
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// limits are a queue's settings turned into amounts of one partition.
type limits struct {
	version uint64
	// ceiling is the maximum where that is less than the partition. The nodes
	// enforce the rest, and a large ask must be able to reserve on a full cluster.
	ceiling            resource.Vector
	maximum, guarantee resource.Vector

	// The same as fractions of the partition. They are single precision as in
	// stock, whose limits fall a megabyte short at 70%.
	maximumPart, guaranteePart [resource.MaxTypes]float32

	userBase, userCeiling resource.Vector // the guarantee as the user limit sees it, and the most one user gets
}

func (s *share) limits() *limits {
	if s.cached.version != s.partition.version {
		s.computeLimits()
	}
	return &s.cached
}

func (s *share) computeLimits() {
	p, l := s.partition, &s.cached
	*l = limits{version: p.version}
	rescale := s.parent != nil && p.tree.RescalesTogether && s.parent.overpromised()
	for i := range p.tree.Types.Len() {
		if p.fair() {
			l.guarantee[i], l.maximum[i] = s.fairLimitsOf(i)
			continue
		}
		if s.parent == nil {
			l.guarantee[i], l.guaranteePart[i] = p.total[i], 1
			l.maximum[i], l.maximumPart[i] = s.maximumOf(i, p.total[i], 1)
			continue
		}
		above := s.parent.limits()
		l.guarantee[i], l.guaranteePart[i] = s.guaranteeOf(i, above.guarantee[i], above.guaranteePart[i], rescale)
		l.maximum[i], l.maximumPart[i] = s.maximumOf(i, above.maximum[i], above.maximumPart[i])
	}
	if s.parent != nil && p.tree.RescalesTogether && s.conf.Guarantee[resource.Memory].Kind == queueconf.Absolute {
		s.inheritMaximum()
	}
	for i, most := range l.maximum {
		if l.ceiling[i] = most; most >= p.total[i] {
			l.ceiling[i] = resource.Vast
		}
	}
	l.userBase = p.calc.Larger(l.guarantee, p.smallest, p.total)
	if !s.conf.Users.Limited {
		return
	}
	if factor := s.conf.Users.Factor; factor < 0 || l.guarantee == nothing {
		l.userCeiling = p.calc.RoundDown(l.maximum, p.smallest)
	} else {
		l.userCeiling = p.calc.ScaleDown(l.userBase, float64(factor))
	}
	for _, u := range s.users.byName {
		u.updateRatio()
	}
}

// inheritMaximum follows the legacy queue mode, which compares absolute maximums as wholes: one that
// exceeds the parent's in its dominant resource gives way to the parent's in every resource.
func (s *share) inheritMaximum() {
	p, l, above := s.partition, &s.cached, s.parent.limits().maximum
	inherited := s.parent.writtenMaximum(above)
	if s.conf.Maximum[resource.Memory].Kind == queueconf.Percent && s.conf.Maximum[resource.Memory].Value != 100 ||
		p.calc.Compare(s.writtenMaximum(inherited), inherited, p.total) < 0 {
		return
	}
	for i := range p.calc.Kinds() {
		l.maximum[i] = min(inherited[i], above[i])
		l.maximumPart[i] = fraction(l.maximum[i], p.total[i])
	}
}

// writtenMaximum returns the absolute amounts in the queue's maximum, and for other resources the given ones.
func (s *share) writtenMaximum(others resource.Vector) resource.Vector {
	for i, amount := range &s.conf.Maximum {
		if amount.Kind == queueconf.Absolute {
			others[i] = int64(amount.Value)
		}
	}
	return others
}

// overpromised reports whether the absolute guarantees of the children exceed the share's own.
func (s *share) overpromised() bool {
	var promised resource.Vector
	for i := range s.partition.calc.Kinds() {
		promised[i] = int64(s.promised[i].absolute)
	}
	return s.partition.calc.Compare(s.limits().guarantee, promised, s.partition.total) < 0
}

// guaranteeOf divides the parent's guarantee of one resource. Absolute amounts
// come first, and shrink together if they exceed it; percentages apply to what
// they leave, and weights divide the rest.
func (s *share) guaranteeOf(i int, parent int64, parentPart float32, rescale bool) (int64, float32) {
	total, own, siblings := s.partition.total[i], s.conf.Guarantee[i], s.parent.promised[i]
	if s.unfunded {
		return 0, 0
	}
	var left float32
	if float64(parent) > siblings.absolute {
		left = float32(1 - siblings.absolute/float64(parent))
	}
	var part float32
	switch own.Kind {
	case queueconf.Absolute:
		amount := own.Value
		if siblings.absolute > float64(parent) || rescale && amount > 0 {
			amount *= float64(parent) / siblings.absolute
		}
		return int64(amount), fraction(int64(amount), total)
	case queueconf.Percent:
		part = float32(own.Value) / 100
	case queueconf.Weight:
		if siblings.weight > 0 {
			part = float32(own.Value) / float32(siblings.weight) * float32(max(1-siblings.percent/100, 0))
		}
	case queueconf.Unset:
	}
	if siblings.absolute > 0 {
		part *= left
	}
	part *= parentPart
	return int64(float64(total) * float64(part)), part
}

// maximumOf applies the queue's maximum of one resource within its parent's.
func (s *share) maximumOf(i int, parent int64, parentPart float32) (int64, float32) {
	total := s.partition.total[i]
	switch own := s.conf.Maximum[i]; own.Kind {
	case queueconf.Absolute:
		amount := min(int64(own.Value), parent)
		return amount, fraction(amount, total)
	case queueconf.Percent:
		if own.Value != 100 {
			part := float32(own.Value) / 100 * parentPart
			return int64(float64(total) * float64(part)), part
		}
	case queueconf.Unset, queueconf.Weight:
	}
	return parent, parentPart
}

func fraction(amount, whole int64) float32 {
	if whole == 0 {
		return 0
	}
	return float32(amount) / float32(whole)
}

// A promise sums the guarantees of a queue's children in one resource.
type promise struct {
	absolute, percent, weight float64
}

func (s *share) sumPromises() {
	s.promised = [resource.MaxTypes]promise{}
	for child := range s.below() {
		if !child.unfunded {
			s.promise(child)
		}
	}
}

func (s *share) promise(child *share) {
	for i, amount := range &child.conf.Guarantee {
		switch sum := &s.promised[i]; amount.Kind {
		case queueconf.Absolute:
			sum.absolute += amount.Value
		case queueconf.Percent:
			sum.percent += amount.Value
		case queueconf.Weight:
			sum.weight += amount.Value
		case queueconf.Unset:
		}
	}
}

// Headroom is how much more the application could get, were it first in
// line, in the partitions that it has asked for.
func (s *Scheduler) Headroom(a *App) (room resource.Vector) {
	if a.queue == nil {
		return nothing
	}
	for c := range a.claims() {
		if c.requested || a.claim.sibling == nil {
			room = room.Plus(c.headroom())
		}
	}
	return room
}

func (c *claim) headroom() resource.Vector {
	u, p := c.account, c.partition
	if p.fair() {
		return u.share.fairHeadroom()
	}
	room := u.share.roomOnPath()
	if u.share.conf.Users.Limited {
		room = room.Min(u.limit().Minus(u.used).Max(nothing))
	}
	return p.calc.RoundDown(room, p.smallest)
}
