package scheduler

import (
	"math"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// The tiers of a parent that orders by utilization. Priorities order each of them.
const (
	belowGuarantee = iota << 33
	aboveGuarantee
	noGuarantee
)

// rank is the share's position among its siblings.
func (s *share) rank() rank {
	p, l := s.partition, s.limits()
	if p.fair() {
		return s.fairRank()
	}
	position := rank{tier: noGuarantee, tie: -int64(l.guaranteePart[resource.Memory] * (1 << 30))}
	if l.guaranteePart[resource.Memory] == 0 {
		position.load = p.calc.Share(s.used, p.total)
	} else {
		position.tier, position.load = belowGuarantee, p.calc.Share(s.used, l.guarantee)
		if position.load >= 1 {
			position.tier = aboveGuarantee
		}
	}
	if s.parent.conf.Order == queueconf.ByPriorityThenUtilization {
		position.tier -= int64(s.conf.Priority)
	}
	return position
}

// rank is the application's position in its leaf.
func (c *claim) rank() rank {
	conf, a := c.account.share.conf, c.app
	if conf.Order == queueconf.ByArrival {
		return a.arrivalRank()
	}
	load := float64(c.used[resource.Memory])
	if conf.Order == queueconf.ByDominantShare {
		load = c.partition.calc.Share(c.used, c.partition.total)
	}
	if conf.FavourLargeApps {
		load /= max(math.Log2(1+float64(c.used[resource.Memory]+c.pending[resource.Memory])), 1)
	}
	return rank{load: load, tie: a.arrival}
}

func (a *App) arrivalRank() rank { return rank{tier: -int64(a.priority), tie: a.arrival} }
