package rm

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/bobbin-yarn/bobbin/rm/cluster"
)

// A Stepper lets a test in the same process take a ResourceManager from one state of rest to the next.
type Stepper struct {
	core atomic.Pointer[core]
}

type stepperKey struct{}

// WithStepper returns a context for [Start], and the Stepper of the daemon that is started with it.
func WithStepper(ctx context.Context) (context.Context, *Stepper) {
	s := &Stepper{}
	return context.WithValue(ctx, stepperKey{}, s), s
}

func (k *core) attachStepper(ctx context.Context) {
	if s, ok := ctx.Value(stepperKey{}).(*Stepper); ok {
		s.core.Store(k)
	}
}

// CatchUp returns once all that has happened is stored, and all that can be granted has been.
func (s *Stepper) CatchUp(ctx context.Context) error {
	for ctx.Err() == nil {
		var resting bool
		if k := s.core.Load(); k != nil {
			k.update(func(c *cluster.Cluster) { resting = c.AtRest() })
		}
		if resting {
			return nil
		}
		time.Sleep(100 * time.Microsecond)
	}
	return ctx.Err()
}

// Preempt runs a round of preemption without waiting for its time, and catches up.
func (s *Stepper) Preempt(ctx context.Context) error {
	if err := s.CatchUp(ctx); err != nil {
		return err
	}
	s.core.Load().update((*cluster.Cluster).PreemptNow)
	return s.CatchUp(ctx)
}
