package scheduler

import (
	"strings"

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
	if byNodes && len(s.partition.sizes) > 0 {
		most = most.Min(s.partition.widest)
	}
	return most
}

// Normalize checks an ask against the maximum allocation, and rounds its size.
// Its errors have the kinds and words of stock's.
func (s *Scheduler) Normalize(ask *Ask, _ string, most resource.Vector) error {
	if strings.TrimSpace(ask.Label) != "" {
		return yarnerr.InvalidLabelRequest.Errorf("Invalid resource request, node label not enabled but request contains label expression")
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
