package cluster

import (
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// seconds is an amount of each resource multiplied by the seconds for which it was held.
type seconds [resource.MaxTypes]float64

// meter sums what an application holds over time, so that a report walks no containers.
type meter struct {
	held  resource.Vector
	since time.Time
	total seconds
}

func (m *meter) add(now time.Time, change resource.Vector) {
	m.total, m.since, m.held = m.read(now), now, m.held.Plus(change)
}

func (m *meter) read(now time.Time) seconds {
	total, elapsed := m.total, now.Sub(m.since).Seconds()
	for i, amount := range m.held {
		total[i] += float64(amount) * elapsed
	}
	return total
}

func (s seconds) minus(t seconds) seconds {
	for i := range s {
		s[i] -= t[i]
	}
	return s
}

func (s seconds) proto(types *resource.Types) []*pb.StringLongMap {
	entries := make([]*pb.StringLongMap, types.Len())
	for i, t := range types.All() {
		entries[i] = &pb.StringLongMap{Key: new(t.Name), Value: new(int64(s[i]))}
	}
	return entries
}

func (s *seconds) addProto(types *resource.Types, entries []*pb.StringLongMap) {
	for _, entry := range entries {
		if i, ok := types.Index(entry.GetKey()); ok {
			s[i] += float64(entry.GetValue())
		}
	}
}

// rate counts events by the second.
type rate struct {
	second        int64
	current, last int
}

func (r *rate) add(now time.Time) {
	if second := now.Unix(); second != r.second {
		*r = rate{second: second, last: r.read(now)}
	}
	r.current++
}

// read returns the count of the last whole second.
func (r *rate) read(now time.Time) int {
	switch now.Unix() - r.second {
	case 0:
		return r.last
	case 1:
		return r.current
	}
	return 0
}
