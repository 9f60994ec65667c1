package scheduler

import (
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

// MaxAllocation is the largest container of a leaf, or for any other name of
// the cluster. With byNodes it is also no more than the largest node has.
func (s *Scheduler) MaxAllocation(queue string, byNodes bool) resource.Vector {
	most := s.tree.MaxAllocation
	if q := s.queues.find(queue); q != nil && q.conf.Leaf {
		most = most.Min(q.conf.MaxAllocation)
	}
	var widest resource.Vector
	for _, p := range s.partitions {
		widest = widest.Max(p.widest)
	}
	if byNodes && widest != nothing {
		most = most.Min(widest)
	}
	return most
}

// Normalize checks an ask against its queue's labels and the maximum allocation, and rounds its size.
// Its errors have the kinds and words of stock's.
func (s *Scheduler) Normalize(ask *Ask, queue string, most resource.Vector) error {
	if err := s.checkLabel(ask, queue); err != nil {
		return err
	}
	types := s.tree.Types
	for i, amount := range ask.Size[:types.Len()] {
		switch {
		case amount < 0:
			return yarnerr.InvalidResourceRequest.Errorf("Invalid resource request! Cannot allocate containers as requested resource is less than 0! "+
				"Requested resource type=[%s], Requested resource=%s", types.All()[i].Name, types.Format(ask.Size))
		case amount > min(most[i], resource.Vast):
			return yarnerr.InvalidResourceRequest.Errorf("Invalid resource request! Cannot allocate containers as requested resource is greater than "+
				"maximum allowed allocation. Requested resource type=[%s], Requested resource=%s, maximum allowed allocation=%s, "+
				"please note that maximum allowed allocation is calculated by scheduler based on maximum resource of registered "+
				"NodeManagers, which might be less than configured maximum allocation=%s",
				types.All()[i].Name, types.Format(ask.Size), types.Format(most), types.Format(s.tree.MaxAllocation))
		}
	}
	ask.Size = s.tree.Calculator.RoundUp(ask.Size.Max(s.tree.MinAllocation), s.tree.Increment).Min(most)
	return nil
}
