package load

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// maxActors bounds the nodes, and the applications.
const maxActors = 1_000_000

// Shape describes a load.
type Shape struct {
	Nodes      int
	NodeMemory int64 // in MiB; a node has a core for each GiB
	// NodesPerConnection is how many nodes share a connection. Zero means one, or as few as the limit on open files allows.
	NodesPerConnection int
	// BesideRealNodes allows a cluster that has other nodes. The load's masters avoid them.
	BesideRealNodes bool

	Apps   int
	Queues []string // taken by the applications in turn, as are Users and Sizes
	Users  int      // how many made-up users submit them; zero means this process's own
	Sizes  []int64  // of containers, in MiB

	ContainerTime time.Duration
	// Interval is the time between a master's calls. They are due on a fixed timetable, however slow the replies.
	Interval time.Duration
	// Rate is how many containers all masters ask for each second. Zero means always more than the cluster holds.
	Rate float64
	// PreferredHosts is how many hosts, drawn anew each time, a call names with their racks.
	PreferredHosts int
}

// DefaultShape is a mid-sized cluster that is kept full of short containers.
func DefaultShape() Shape {
	return Shape{
		Nodes: 2000, NodeMemory: 16 << 10, Apps: 200, Queues: []string{"default"}, Sizes: []int64{1 << 10},
		ContainerTime: 2 * time.Second, Interval: time.Second,
	}
}

func (s Shape) check() error {
	switch {
	case s.Nodes < 1 || s.Nodes > maxActors:
		return fmt.Errorf("the number of nodes must be from 1 to %d, not %d", maxActors, s.Nodes)
	case s.Apps < 0 || s.Apps > maxActors:
		return fmt.Errorf("the number of applications must be from 0 to %d, not %d", maxActors, s.Apps)
	case len(s.Queues) == 0 || len(s.Sizes) == 0:
		return errors.New("at least one queue and one container size are needed")
	case slices.Min(s.Sizes) < 1 || slices.Max(s.Sizes) > s.NodeMemory:
		return fmt.Errorf("container sizes must be from 1 MiB to a node's %d MiB, not %v", s.NodeMemory, s.Sizes)
	case s.ContainerTime <= 0 || s.Interval <= 0:
		return errors.New("the containers' time and the masters' interval must be positive")
	case !(s.Rate >= 0) || s.Users < 0 || s.PreferredHosts < 0 || s.NodesPerConnection < 0:
		return errors.New("the rate and the numbers of users, preferred hosts and nodes per connection cannot be negative")
	}
	return nil
}
