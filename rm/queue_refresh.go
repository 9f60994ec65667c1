package rm

import (
	"context"
	"os"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// allocationPoll is how often the Fair scheduler's file is looked at. It is
// polled because it often lies on NFS or behind a link that is swapped.
const allocationPoll = 500 * time.Millisecond

// queueSource is where the queues in force came from.
type queueSource struct {
	cfg  *conf.Config
	file string
}

func (s *adminService) refreshQueues(cfg *conf.Config, _ *pb.RefreshQueuesRequest) error {
	if s.storedQueues != nil {
		return wrapped(yarnerr.IO.Errorf("Scheduler configuration is mutable. refreshQueues is not allowed in this scenario."))
	}
	if err := s.loadQueues(cfg); err != nil {
		return wrapped(yarnerr.IO.Errorf("Failed to re-init queues : %w", err))
	}
	return nil
}

// loadQueues puts the files' queues in force. The caller holds s.refreshing.
func (s *adminService) loadQueues(cfg *conf.Config) error {
	queues, err := readQueues(cfg, s.types, s.log)
	if err != nil {
		return err
	}
	s.core.update(func(c *cluster.Cluster) {
		if err = c.SetQueues(queues); err == nil {
			s.needsGroups.Store(queues.NeedsGroups)
			s.queueSource = queueSource{cfg, queues.File}
			s.queueSettings.Store(cfg)
		}
	})
	return err
}

// watchAllocations reloads the Fair scheduler's file, until ctx ends, each time
// that it has changed and then stood still from one look to the next.
func (s *adminService) watchAllocations(ctx context.Context) {
	if s.queues.Scheduler != queueconf.Fair {
		return
	}
	ticks := time.NewTicker(allocationPoll)
	defer ticks.Stop()
	loaded, seen := s.queues.FileInfo, s.queues.FileInfo
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
		}
		s.refreshing.Lock()
		if s.queueSource.cfg == nil {
			s.queueSource = queueSource{s.cfg, s.queues.File}
		}
		now, err := os.Stat(s.queueSource.file) // an editor may take the file away for a moment
		if err == nil && sameVersion(now, seen) && !sameVersion(now, loaded) {
			loaded = now
			s.reloadAllocations()
		}
		seen = now
		s.refreshing.Unlock()
	}
}

func (s *adminService) reloadAllocations() {
	if err := s.loadQueues(s.queueSource.cfg); err != nil {
		s.log.Warn("the allocation file has changed but cannot be used; the queues stay as they were", "error", err)
	} else {
		s.log.Info("allocation file reloaded", "file", s.queueSource.file)
	}
}

func sameVersion(a, b os.FileInfo) bool {
	return b != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
