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
	if s.partition.fair() {
		return s.fairRank()
	}
	// Of equals, the one with the larger guarantee goes first, then the one listed first.
	position := s.utilization(s.used)
	position.tie = -int64(s.limits().guaranteePart[resource.Memory]*(1<<30))<<32 + int64(s.conf.Ordinal)
	return position
}

// utilization is where the Capacity scheduler would rank the share if it used so much.
func (s *share) utilization(used resource.Vector) rank {
	p, l, whole := s.partition, s.limits(), s.partition.total
	position := rank{tier: noGuarantee, load: p.calc.Share(used, whole)}
	if l.guaranteePart[resource.Memory] > 0 {
		position.tier, position.load = belowGuarantee, float64(float32(position.load/max(p.calc.Share(l.userBase, whole), 1.0/resource.Vast)))
		if position.load >= 1 {
			position.tier = aboveGuarantee
		}
	}
	position.tier -= s.precedence()
	return position
}

// rank is the application's position in its leaf.
func (c *claim) rank() rank {
	conf, a := c.account.share.conf, c.app
	if conf.Order == queueconf.ByArrival {
		return a.arrivalRank()
	}
	load, second := float64(c.used[resource.Memory]), 0.0
	if conf.Order == queueconf.ByDominantShare {
		load, second = c.partition.largestShares(&c.used)
	}
	if conf.FavourLargeApps {
		load /= max(math.Log2(1+float64(c.used[resource.Memory]+c.pending[resource.Memory])), 1)
	}
	return rankByLoads(0, load, second, a.arrival)
}

func (a *App) arrivalRank() rank { return rank{tier: -int64(a.priority), tie: a.arrival} }
