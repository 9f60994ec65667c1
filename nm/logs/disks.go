package logs

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bobbin-yarn/bobbin/conf"
)

const (
	// diskMargin is how near its health limit a disk may come, in percent of
	// its size, before logs that cannot be uploaded are dropped.
	diskMargin = 2
	// guardInterval is how often the disks are looked at while there are such logs.
	guardInterval = 15 * time.Second
)

var errDropped = errors.New("dropped to make room")

// diskLimits are where the health check takes a disk out of use.
type diskLimits struct {
	maxPercent float64
	minFree    float64 // bytes
}

func diskLimitsFrom(cfg *conf.Config) diskLimits {
	limits := diskLimits{maxPercent: 100}
	if conf.DiskCheckEnabled.Get(cfg) && conf.DiskUtilizationChecked.Get(cfg) {
		limits.maxPercent = min(100, conf.DiskMaxUtilization.Get(cfg))
	}
	if conf.DiskCheckEnabled.Get(cfg) && conf.DiskFreeSpaceChecked.Get(cfg) {
		limits.minFree = float64(conf.DiskMinFreeMB.Get(cfg)) * (1 << 20)
	}
	return limits
}

func (l diskLimits) near(dir string) bool {
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) != nil {
		return false
	}
	size, free := float64(disk.Blocks)*float64(disk.Bsize), float64(disk.Bavail)*float64(disk.Bsize)
	return free-size*diskMargin/100 < max(l.minFree, size*(100-l.maxPercent)/100)
}

func (h *Handler) startGuarding() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.guarding && !h.closed {
		h.guarding = true
		h.work.Go(h.guardDisks)
	}
}

// guardDisks keeps stalled uploads from making the node unhealthy, by dropping
// the oldest. It ends when none is left.
func (h *Handler) guardDisks() {
	for stalled := h.stalledRuns(); len(stalled) > 0; stalled = h.stalledRuns() {
		for _, r := range stalled {
			if slices.ContainsFunc(h.appDirs(r.app), h.settings.disks.near) {
				r.drop(errDropped)
				<-r.done
			}
		}
		select {
		case <-time.After(guardInterval):
		case <-h.closing:
			return
		}
	}
}

func (h *Handler) stalledRuns() []*run {
	h.mu.Lock()
	defer h.mu.Unlock()
	stalled := slices.DeleteFunc(slices.Clone(h.runs), func(r *run) bool { return !r.stalled.Load() })
	h.guarding = len(stalled) > 0
	return stalled
}

// deleteLogs deletes the folders of the run's own containers, at once.
func (r *run) deleteLogs() {
	for _, dir := range r.h.appDirs(r.app) {
		for id := range r.containers { // the application has ended, so nothing changes them
			if err := r.h.options.Executor.Delete(r.user, filepath.Join(dir, id.String())); err != nil {
				r.log.Warn("cannot delete logs", "error", err)
			}
		}
	}
}
