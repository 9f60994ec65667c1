package pages

import (
	"cmp"

	"github.com/bobbin-yarn/bobbin/internal/httpd/page"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
	"github.com/bobbin-yarn/bobbin/rm/scheduler"
)

// A partition is the nodes with one label, or with none.
type partition struct{ scheduler.PartitionReport }

func (p partition) Name() string  { return cmp.Or(p.Label, "No label") }
func (p partition) Has() amount   { return amountOf(p.Total) }
func (p partition) Holds() amount { return amountOf(p.Allocated) }
func (p partition) Asked() amount { return amountOf(p.Pending) }

// partitions lists the one without a label first.
func (s *server) partitions() (all []partition) {
	s.rm.Read(func(c *cluster.Cluster) {
		for _, report := range c.Partitions() {
			all = append(all, partition{report})
		}
	})
	return all
}

// labelTabs offers each partition, if there is a choice.
func (s *server) labelTabs(q page.Query) (tabs []page.Tab) {
	all := s.partitions()
	if len(all) == 1 {
		return nil
	}
	for _, p := range all {
		tab := q.Tab(p.Name(), "label", p.Label, -1)
		tab.Current = q.Get("label") == p.Label
		tabs = append(tabs, tab)
	}
	return tabs
}
