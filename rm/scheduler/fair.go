package scheduler

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// These are the policies in which the Fair scheduler differs from Capacity.

func (p *partition) fair() bool { return p.tree.Scheduler == queueconf.Fair }

// fairLimitsOf reads a queue's minimum and maximum of one resource. A minimum above the maximum wins.
func (s *share) fairLimitsOf(i int) (minimum, maximum int64) {
	total := s.partition.total[i]
	amountOf := func(a queueconf.Amount, unset int64) int64 {
		switch a.Kind {
		case queueconf.Absolute:
			return int64(a.Value)
		case queueconf.Percent:
			return int64(float64(total) * a.Value / 100)
		case queueconf.Unset, queueconf.Weight:
		}
		return unset
	}
	minimum = amountOf(s.conf.Guarantee[i], 0)
	return minimum, min(max(amountOf(s.conf.Maximum[i], total), minimum), total)
}

// The tiers of a parent under the Fair scheduler.
const (
	belowMinimum = iota
	weighted
	weightless
)

// fairRank puts first the queues below their minimum, then those that use least for their weight.
func (s *share) fairRank() rank {
	p, minimum := s.partition, &s.limits().guarantee
	tier, weight := int64(weighted), s.conf.Weight
	if weight == 0 {
		tier, weight = weightless, 1
	}
	first, second := float64(s.used[resource.Memory])/weight, 0.0
	if s.parent.conf.Order != queueconf.ByDominantShare {
		if least := min(minimum[resource.Memory], s.used[resource.Memory]+s.pending[resource.Memory]); s.used[resource.Memory] < least {
			tier, first = belowMinimum, float64(s.used[resource.Memory])/float64(least)
		}
	} else if i := p.calc.DominantKind(s.used, p.total); s.used[i] < minimum[i] {
		other := max(resource.VCores-i, resource.Memory)
		tier, first, second = belowMinimum, float64(s.used[i])/float64(minimum[i]), float64(s.used[other])/float64(max(minimum[other], 1))
	} else {
		first, second = p.largestShares(&s.used)
		first, second = first/weight, second/weight
	}
	return rankByLoads(tier, first, second, int64(s.conf.Ordinal))
}

// rankByLoads fits four keys into a rank. It keeps every bit of the first load, since
// stock lets a rounding error there decide before it looks at the second.
func rankByLoads(tier int64, first, second float64, tie int64) rank {
	const least, most = 0x1p-200, 0x1p200
	bits := math.Float64bits(min(max(first, least), most)) - math.Float64bits(least)
	return rank{tier: tier<<61 + int64(bits), load: second, tie: tie}
}

// largestShares returns the two largest fractions of the partition that an amount takes.
func (p *partition) largestShares(used *resource.Vector) (largest, next float64) {
	for i := range p.calc.Kinds() {
		if p.total[i] > 0 {
			part := float64(used[i]) / float64(p.total[i])
			largest, next = max(largest, part), max(next, min(largest, part))
		}
	}
	return largest, next
}

// A division is among all queues, or only among those that run applications.
type division uint8

const (
	steady division = iota
	instant
	divisions
)

// fairShares caches a queue's part in each division.
type fairShares [divisions]struct {
	amount resource.Vector // as its parent last divided
	of     resource.Vector // the amount that it last divided among its children
	stamp  [2]uint64       // the partition's version, and the changes among its children, at that time
}

func (s *share) fairShare(by division) resource.Vector {
	if s.parent == nil {
		return s.partition.total
	}
	whole, last := s.parent.fairShare(by), &s.parent.fairShares[by]
	if stamp := [2]uint64{s.partition.version, s.parent.queue.activity * uint64(by)}; last.stamp != stamp || last.of != whole {
		last.stamp, last.of = stamp, whole
		s.parent.divide(by, whole)
	}
	return s.fairShares[by].amount
}

// divide gives each child the same multiple of its weight, within its minimum
// and maximum. Only the drf policy divides anything but memory.
func (s *share) divide(by division, whole resource.Vector) {
	var takers []*share
	for _, child := range s.queue.children {
		child.share.fairShares[by].amount = nothing
		if by == steady || child.gate.running > 0 {
			takers = append(takers, child.share)
		}
	}
	kinds := 1
	if s.conf.Order == queueconf.ByDominantShare {
		kinds = s.partition.calc.Kinds()
	}
	bids := make([]bid, len(takers))
	for i := range kinds {
		for k, taker := range takers {
			l := taker.limits()
			bids[k] = bid{weight: taker.conf.Weight, least: float64(l.guarantee[i]), most: float64(l.maximum[i])}
		}
		level := waterLevel(bids, whole[i])
		for k, taker := range takers {
			taker.fairShares[by].amount[i] = bids[k].at(level)
		}
	}
}

// A bid takes its weight times a common level, within bounds.
type bid struct {
	weight, least, most float64
}

func (b bid) at(level float64) int64 { return int64(min(max(b.weight*level, b.least), b.most)) }

// waterLevel finds the lowest level at which the bids take the whole, or all that they can.
// Their parts are whole numbers, so as in stock those that reach the next together may take a little more.
func waterLevel(bids []bid, whole int64) float64 {
	takenAt := func(level float64) (taken int64) {
		for _, b := range bids {
			taken += b.at(level)
		}
		return taken
	}
	whole = min(whole, takenAt(math.MaxFloat32))
	low, high := 0.0, 1.0
	for takenAt(high) < whole {
		high *= 2
	}
	for range 25 {
		level := (low + high) / 2
		switch taken := takenAt(level); {
		case taken == whole:
			return level
		case taken < whole:
			low = level
		default:
			high = level
		}
	}
	return high
}

// fairShare is an equal part of the leaf's, or under fifo all of it for the oldest application.
func (a *App) fairShare() resource.Vector {
	leaf := a.queue.share
	whole := leaf.fairShare(instant)
	switch leaf.conf.Order {
	case queueconf.ByArrival:
		for other := range a.queue.apps.all() {
			if other == a {
				return whole
			}
			if other.stage >= waiting {
				break
			}
		}
		return nothing
	case queueconf.ByMemory:
		whole = resource.Of(whole[resource.Memory], 0)
	default:
	}
	for i, running := 0, int64(max(a.queue.gate.running, 1)); i < leaf.partition.calc.Kinds(); i++ {
		whole[i] = (whole[i] + running - 1) / running
	}
	return whole
}

// wouldAdmit reports whether a waiting application could start once so much room is freed.
func (s *share) wouldAdmit(a *App, freed resource.Vector) bool {
	return s.partition.calc.Fits(s.masters.Plus(a.masterSize), s.fairMasterLimit(freed))
}

// fairMasterLimit is the masters' share of the leaf's fair share, or, of a resource
// that it has no share of, of what the cluster has free and is about to.
func (s *share) fairMasterLimit(freed resource.Vector) resource.Vector {
	p, base := s.partition, s.fairShare(instant)
	free := p.total.Minus(p.root.allocated()).Max(nothing).Plus(freed).Min(s.limits().maximum)
	for i, amount := range base {
		if amount == 0 || i > resource.VCores {
			base[i] = free[i]
		}
	}
	return p.calc.ScaleUp(base, float64(s.conf.MasterShare))
}

// noteStarting remembers an application that the masters' share has just admitted.
func (s *share) noteStarting(a *App) {
	if !s.partition.fair() || s.conf.MasterShare < 0 {
		return
	}
	for len(s.starting) > 0 && !s.awaitsMaster(s.starting[0]) {
		s.starting[0], s.starting = nil, s.starting[1:]
	}
	s.starting = append(s.starting, a)
}

func (s *share) awaitsMaster(a *App) bool {
	return a.stage == active && a.queue == s.queue && len(a.masterAsks) > 0 && a.home.used == nothing
}

// recallMasters has the newest applications wait again whose masters no longer fit the share, or take a part
// that one ahead of them now fits, and reports whether there were any. The Fair scheduler applies that limit as it places a master.
func (s *share) recallMasters() (recalled bool) {
	for len(s.starting) > 0 && !s.partition.calc.Fits(s.masters, s.fairMasterLimit(nothing)) {
		recalled = s.recallNewestMaster() || recalled
	}
	for keep := s.rightlyStarting(); len(s.starting) > keep; {
		recalled = s.recallNewestMaster() || recalled
	}
	return recalled
}

// rightlyStarting is how many of those admitted lately may stay so.
func (s *share) rightlyStarting() int {
	if len(s.starting) == 0 || s.waiting.empty() {
		return len(s.starting)
	}
	room := s.fairMasterLimit(nothing).Minus(s.masters)
	for i, a := range slices.Backward(s.starting) {
		if !s.awaitsMaster(a) {
			continue
		}
		if !s.waiting.head().rank.before(a.masterRank()) {
			break
		}
		room = room.Plus(a.masterSize)
		if ahead := s.firstWaiting(room); ahead != nil && ahead.masterRank().before(a.masterRank()) {
			return i
		}
	}
	return len(s.starting)
}

// recallNewestMaster reports false if the application that was admitted last has its master by now.
func (s *share) recallNewestMaster() bool {
	last := len(s.starting) - 1
	a := s.starting[last]
	if s.starting = slices.Delete(s.starting, last, last+1); !s.awaitsMaster(a) {
		return false
	}
	a.countMaster(-1)
	a.stage = waiting
	a.lineUpMaster()
	a.rerank()
	return true
}

// mayReserve is false under the Fair scheduler unless the ask is large and is owed the room.
func (r *request) mayReserve() bool {
	p, leaf := r.partition(), r.claim.account.share
	if !p.fair() {
		return true
	}
	owed := leaf.compare(r.claim.used, r.app.fairShare()) < 0 || leaf.compare(leaf.used, leaf.limits().guarantee) < 0
	return owed && leaf.compare(r.size, p.tree.ReserveFrom) >= 0
}

// compare orders two amounts by what the leaf's policy counts.
func (s *share) compare(v, w resource.Vector) int {
	if p := s.partition; s.conf.Order == queueconf.ByDominantShare {
		return cmp.Compare(p.calc.Share(v, p.total), p.calc.Share(w, p.total))
	}
	return cmp.Compare(v[resource.Memory], w[resource.Memory])
}

// compareFully lets the other kinds break a tie of the dominant one.
func (s *share) compareFully(v, w resource.Vector) int {
	if p := s.partition; s.conf.Order == queueconf.ByDominantShare {
		return p.calc.Compare(v, w, p.total)
	}
	return s.compare(v, w)
}

func (s *share) fairHeadroom() resource.Vector {
	room, unused := s.roomOnPath(), s.fairShare(instant).Minus(s.used).Max(nothing)
	room[resource.Memory] = min(room[resource.Memory], unused[resource.Memory])
	if s.conf.Order == queueconf.ByDominantShare {
		room[resource.VCores] = min(room[resource.VCores], unused[resource.VCores])
	}
	return room
}

// checkFairMove refuses a move that would take a queue past a limit.
func checkFairMove(a *App, to *queue) error {
	for q := to; a.stage >= waiting && !q.contains(a.queue); q = q.parent {
		violated := ""
		if q.gate.shut() {
			violated = "maxRunningApps"
		} else if !q.share.allocated().Plus(a.claim.allocated()).Within(q.share.limits().ceiling) {
			violated = "maxShare"
		}
		if violated != "" {
			return fmt.Errorf("moving %s to queue %s would violate queue %s constraints on queue %s", a.attempt, to.conf.Path, violated, q.conf.Path)
		}
	}
	return nil
}

func (s *share) fairInfo() *pb.QueueInfo {
	p, l := s.partition, s.limits()
	current, usual := s.fairShare(instant), s.fairShare(steady)
	memory := func(v resource.Vector) *int64 { return &v[resource.Memory] }
	vcores := func(v resource.Vector) *int32 { return p.tree.Types.Proto(v).VirtualCores }
	return &pb.QueueInfo{
		SchedulerType: new(p.tree.Scheduler), QueueName: new(s.conf.Path), QueuePath: new(s.conf.Path),
		Capacity:           new(fraction(current[resource.Memory], p.total[resource.Memory])),
		CurrentCapacity:    new(fraction(s.allocated()[resource.Memory], current[resource.Memory])),
		Weight:             new(float32(s.conf.Weight)),
		PreemptionDisabled: new(!s.conf.Exposure.Yields),
		MaxRunningApp:      new(int32(s.conf.MaxRunning)),
		MinResourceMemory:  memory(l.guarantee), MinResourceVCore: vcores(l.guarantee),
		MaxResourceMemory: memory(l.maximum), MaxResourceVCore: vcores(l.maximum),
		ReservedResourceMemory: memory(s.reserved), ReservedResourceVCore: vcores(s.reserved),
		SteadyFairShareMemory: memory(usual), SteadyFairShareVCore: vcores(usual),
	}
}
