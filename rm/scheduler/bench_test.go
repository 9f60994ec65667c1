package scheduler

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

const (
	benchNodes   = 20_000
	benchParents = 20
	benchLeaves  = 50 // in each parent
	benchApps    = 10_000
	benchSlots   = 16 // GiB on a node
)

// A shape is one kind of load on the large cluster.
type shape struct {
	settings []string
	users    int                             // in each leaf
	fill     int                             // the percentage of the cluster that is in use
	asks     func(*bench, int) (first []Ask) // what the i-th application asks for, again and again
}

type bench struct {
	*sim
	random *rand.Rand
}

func plainAsks(*bench, int) []Ask { return []Ask{anywhereAsk(1000, 1)} }

func mixedAsks(_ *bench, i int) []Ask { return []Ask{anywhereAsk(1000, []int64{1, 2, 3, 5}[i%7%4])} }

func hostAsks(b *bench, _ int) []Ask {
	asks := plainAsks(b, 0)
	for range 30 {
		n := b.random.IntN(benchNodes)
		asks = append(asks, asks[0].at(fmt.Sprint("n", n)), asks[0].at(fmt.Sprint("/r", n/40)))
	}
	return asks
}

func manyPriorities(b *bench, i int) []Ask {
	if i >= benchParents {
		return plainAsks(b, i)
	}
	asks := make([]Ask, 5000)
	for p := range asks {
		asks[p] = anywhereAsk(1, 1).priority(int32(p))
	}
	return asks
}

func benchQueues() (settings, leaves []string) {
	var parents []string
	for p := range benchParents {
		parent := fmt.Sprint("p", p)
		var children []string
		for l := range benchLeaves {
			children = append(children, fmt.Sprint("l", l))
			leaves = append(leaves, fmt.Sprintf("root.%s.l%d", parent, l))
			settings = append(settings, fmt.Sprintf("root.%s.l%d.capacity=%dw", parent, l, 1+l%3))
		}
		parents = append(parents, parent)
		settings = append(settings, "root."+parent+".capacity=1w", "root."+parent+".queues="+strings.Join(children, ","))
	}
	return append(settings, "root.queues="+strings.Join(parents, ","), "maximum-applications=10000000"), leaves
}

func fairBenchQueues() string {
	var leaves, parents strings.Builder
	for l := range benchLeaves {
		fmt.Fprintf(&leaves, `<queue name="l%d"><weight>%d</weight></queue>`, l, 1+l%3)
	}
	for p := range benchParents {
		fmt.Fprintf(&parents, `<queue name="p%d">%s</queue>`, p, &leaves)
	}
	return "fair=" + parents.String()
}

// BenchmarkPlacement measures one grant and its share of the releases, on a
// cluster of 20,000 nodes, 1,000 queues and 10,000 applications that all want more.
func BenchmarkPlacement(b *testing.B) {
	for name, load := range map[string]shape{
		"plain":       {nil, 1, 70, plainAsks},
		"dominant":    {[]string{dominant}, 1, 70, plainAsks},
		"user limits": {[]string{"minimum-user-limit-percent=10"}, 10, 70, plainAsks},
		"host-local":  {nil, 1, 70, hostAsks},
		"full":        {nil, 1, 100, plainAsks},
		"full, mixed": {[]string{noFactor}, 1, 100, mixedAsks},
		"fair":        {[]string{fairBenchQueues()}, 1, 70, plainAsks},
		"fifo":        {[]string{fifo}, 1, 70, plainAsks},
		"priorities":  {nil, 1, 70, manyPriorities},
	} {
		b.Run(name, func(b *testing.B) { benchPlacement(b, load) })
	}
}

func benchPlacement(b *testing.B, load shape) {
	settings, leaves := benchQueues()
	s := &bench{newSim(b, append(settings, load.settings...)...), rand.New(rand.NewPCG(1, 2))}
	for n := range benchNodes {
		s.node(fmt.Sprintf("r%d/n%d", n/40, n), benchSlots)
	}
	for i := range benchApps {
		a := s.running(fmt.Sprint("user", i/len(leaves)%load.users), leaves[i%len(leaves)])
		asks := load.asks(s, i)
		a.Owner = asks
		s.ask(a, asks...)
	}
	var running []*Container // oldest first
	place := func() {
		s.now = s.now.Add(20 * time.Microsecond)
		for s.grants = s.grants[:0]; len(s.grants) == 0; s.grants = s.Schedule(s.now, 1, s.grants) {
			if used := s.partition.root.used[0]; !s.Due(s.now) || load.fill < 100 && used*100 >= s.partition.total[0]*int64(load.fill) {
				s.Release(running[0])
				running = running[1:]
			}
		}
		c := s.grants[0].Container
		if running = append(running, c); c.App.claim.asked == 0 {
			s.ask(c.App, c.App.Owner.([]Ask)...)
		}
	}
	for range benchNodes * benchSlots {
		place()
	}
	b.ReportAllocs()
	for b.Loop() {
		place()
	}
}
