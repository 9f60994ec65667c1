package logs

import (
	"cmp"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

// doomedMark is in the name of a folder that is being deleted, as in stock.
const doomedMark = "_DEL_"

// appDirs returns the application's log folders that exist.
func (h *Handler) appDirs(app ids.App) (found []string) {
	for _, dir := range h.options.Dirs() {
		dir = filepath.Join(dir, app.String())
		if _, err := os.Lstat(dir); err == nil {
			found = append(found, dir)
		}
	}
	return found
}

// measure returns the size of an application's logs, and when they last changed.
func (h *Handler) measure(app ids.App) (size int64, changed time.Time) {
	for _, dir := range h.appDirs(app) {
		_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
			if err != nil {
				return nil // what cannot be read is not counted
			}
			if info, err := entry.Info(); err == nil {
				size += info.Size()
				if info.ModTime().After(changed) {
					changed = info.ModTime()
				}
			}
			return nil
		})
	}
	return size, changed
}

// retain keeps logs that will not be uploaded for the configured time after
// their application ended. If that moment is unknown, their last change stands in.
func (h *Handler) retain(app ids.App, ended time.Time) {
	if ended.IsZero() || h.settings.retainedSize < math.MaxInt64 {
		size, changed := h.measure(app)
		if size >= h.settings.retainedSize {
			h.deleteAfter(app, 0)
			return
		}
		ended = cmp.Or(ended, changed)
	}
	h.deleteAfter(app, min(h.settings.retain, time.Until(ended.Add(h.settings.retain))))
}

// expireLeftovers deals with the folders that no journal accounts for.
func (h *Handler) expireLeftovers() {
	for _, dir := range h.options.Dirs() {
		entries, err := os.ReadDir(dir)
		if err != nil {
			h.options.Log.Warn("cannot look for old logs", "error", err)
		}
		for _, entry := range entries {
			name, _, doomed := strings.Cut(entry.Name(), doomedMark)
			switch app, err := ids.ParseApp(name); {
			case err != nil: // not ours to delete
			case doomed:
				h.remove(filepath.Join(dir, entry.Name()))
			case h.store == nil || h.settings.localCleanup:
				h.retain(app, time.Time{})
			}
		}
	}
}

// deleteAfter deletes an application's log folders, unless it is in use now or
// starts again by then. A deletion that is already set stands.
func (h *Handler) deleteAfter(app ids.App, delay time.Duration) {
	if h.options.DeleteDelay < 0 {
		return
	}
	h.mu.Lock()
	_, running := h.current[app]
	inUse := running || slices.ContainsFunc(h.runs, func(r *run) bool { return r.app == app })
	var doomed []string
	switch delay += h.options.DeleteDelay; {
	case inUse:
	case delay <= 0:
		h.cancelExpiry(app)
		doomed = h.doom(app)
	case h.expiries[app] == nil && !h.closed:
		h.setExpiry(app, delay)
	}
	h.mu.Unlock()
	h.remove(doomed...)
}

// setExpiry and cancelExpiry are called with h.mu held.
func (h *Handler) setExpiry(app ids.App, delay time.Duration) {
	var timer *time.Timer
	timer = time.AfterFunc(delay, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.expiries[app] == timer {
			delete(h.expiries, app)
			doomed := h.doom(app)
			h.work.Go(func() { h.remove(doomed...) })
		}
	})
	h.expiries[app] = timer
}

func (h *Handler) cancelExpiry(app ids.App) {
	if timer := h.expiries[app]; timer != nil {
		timer.Stop()
		delete(h.expiries, app)
	}
}

// doom moves an application's folders aside. It is called with h.mu held, so
// that the slow part of a deletion cannot hit the logs of a new start.
func (h *Handler) doom(app ids.App) (doomed []string) {
	for _, dir := range h.appDirs(app) {
		aside := fmt.Sprint(dir, doomedMark, time.Now().UnixNano())
		if err := os.Rename(dir, aside); err != nil {
			h.options.Log.Warn("cannot delete logs", "error", err)
			continue
		}
		doomed = append(doomed, aside)
	}
	return doomed
}

func (h *Handler) remove(dirs ...string) {
	for _, dir := range dirs {
		if err := h.options.Executor.Delete("", dir); err != nil {
			h.options.Log.Warn("cannot delete logs", "error", err)
		}
	}
}
