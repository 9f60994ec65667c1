package check

import "testing"

func FuzzSpelling(f *testing.F) {
	f.Add("yarn.nodemanager.resource.memory_mb")
	f.Add("yarn.scheduler.capacity.root.a.capasity")
	s := newSpeller()
	f.Fuzz(func(t *testing.T, key string) {
		if meant := s.nearest(key); meant != "" && (meant == key || isStocks(key)) {
			t.Errorf("would rename %q to %q", key, meant)
		}
	})
}
