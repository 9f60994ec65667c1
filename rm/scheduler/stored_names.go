package scheduler

import (
	"strings"

	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// Ambiguous reports whether several queues have that last name.
func (s *Scheduler) Ambiguous(name string) bool { return s.queues.ambiguous(name) }

// RecoveredQueue returns the path of the queue that a stored application names,
// or the name if there is none. Stock may store only the last name of a leaf
// that it created on demand, and find the parent by its mappings. A record has
// no groups to map by, so a lone parent of such leaves is taken to be the one.
func (s *Scheduler) RecoveredQueue(user, application, name string) string {
	if s.tree.Scheduler != queueconf.Capacity || strings.Contains(name, ".") || s.queues.ambiguous(name) {
		return name
	}
	if q := s.queues.find(name); q != nil {
		return q.conf.Path
	}
	applicant := queueconf.Applicant{User: User{Name: user}, Name: application, Queue: queueconf.DefaultQueue}
	if leaf, _ := s.tree.Route(s.queues.settings, applicant); leaf != nil && leaf.Name == name {
		return leaf.Path
	}
	var parents []string
	for q := range s.queues.root.all() {
		if q.conf.Creation != nil && q.conf.Creation.Managed {
			parents = append(parents, q.conf.Path)
		}
	}
	if len(parents) == 1 {
		return parents[0] + "." + name
	}
	return name
}
