package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/internal/logformat"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// The pause after a failed last upload doubles from the first to the longest.
const (
	firstRetry   = 2 * time.Second
	longestRetry = 5 * time.Minute
)

// run aggregates an application's logs on this node. After a restart without
// recovery an application can have several, each with its own containers.
type run struct {
	h        *Handler
	app      ids.App
	node     ids.Node
	user     string
	started  time.Time
	log      *slog.Logger
	uploader *logformat.Uploader
	journal  journal

	policy        policy
	final, rolled filter
	rolls         bool
	marks         map[ids.Container]map[string]mark // how far each kept file has been uploaded

	ended   chan struct{}           // closed when the application ends
	drop    context.CancelCauseFunc // with errDropped
	done    chan struct{}
	stalled atomic.Bool // the last upload has failed

	mu         sync.Mutex
	containers map[ids.Container]containerState // those with logs left to upload
}

func (h *Handler) newRun(app ids.App, node ids.Node, record appRecord) *run {
	log := h.options.Log.With("app", app)
	r := &run{
		h: h, app: app, node: node, user: record.User, started: record.Started, log: log,
		policy:     h.settings.policyFor(record, log),
		final:      newFilter(record.Include, record.Exclude, log),
		rolled:     newFilter(record.RollInclude, record.RollExclude, log),
		marks:      map[ids.Container]map[string]mark{},
		ended:      make(chan struct{}),
		done:       make(chan struct{}),
		containers: map[ids.Container]containerState{},
	}
	r.rolls = h.settings.rollInterval > 0 && r.rolled.include != nil
	header := logformat.Header{App: app, Node: node, User: record.User, ACLs: record.ACLs}
	r.uploader = h.store.NewUploader(header, hadoopfs.Identity{User: record.User}, r.rolls)
	return r
}

func (r *run) note(id ids.Container, state containerState) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.containers[id] = state
	if err := r.journal.add(containerRecord{id.String(), state}, 0); err != nil {
		r.log.Warn("the container's logs may not be uploaded after a restart", "container", id, "error", err)
	}
}

// start gives r its goroutine. The caller holds h.mu.
func (h *Handler) start(r *run) {
	ctx, cancel := context.WithCancelCause(h.ctx)
	r.drop = cancel
	h.runs = append(h.runs, r)
	h.work.Go(func() {
		defer close(r.done)
		defer cancel(nil)
		if r.roll(ctx); ctx.Err() != nil {
			return // suspended
		}
		switch err := r.finish(ctx); {
		case err == nil:
			h.retire(r)
			h.report(r.app, pb.LogAggregationStatus_LOG_SUCCEEDED, "")
		case errors.Is(context.Cause(ctx), errDropped):
			r.deleteLogs()
			h.retire(r)
			r.log.Error("deleted logs that were never uploaded, because their disk is nearly full", "error", err)
			h.report(r.app, pb.LogAggregationStatus_LOG_FAILED, fmt.Sprintf("The logs on %s were deleted, because their disk is nearly full and they could not be uploaded: %v", r.node, err))
		}
	})
}

// roll uploads at intervals, if at all, until the application or the node ends.
func (r *run) roll(ctx context.Context) {
	var due <-chan time.Time
	for {
		if r.rolls {
			due = time.After(r.h.settings.rollInterval)
		}
		select {
		case <-r.ended:
			return
		case <-r.h.closing:
			return
		case <-ctx.Done():
			return
		case <-due:
			if err := r.upload(ctx, false); err != nil {
				r.reportFailure(err)
			} else {
				r.h.report(r.app, pb.LogAggregationStatus_LOG_RUNNING, "")
			}
		}
	}
}

// finish repeats the last upload until it succeeds, the logs are dropped, or
// the node stops.
func (r *run) finish(ctx context.Context) (failure error) {
	for pause := firstRetry; ; pause = min(2*pause, longestRetry) {
		err := r.upload(ctx, true)
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return cmp.Or(failure, err) // the earlier failure says more than the interruption
		}
		failure = err
		r.reportFailure(err)
		r.stalled.Store(true)
		r.h.startGuarding()
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return err
		case <-r.h.closing:
			return err
		}
	}
}

func (r *run) reportFailure(err error) {
	r.log.Warn("cannot upload logs; keeping them to try again", "error", err)
	r.h.report(r.app, pb.LogAggregationStatus_LOG_RUNNING_WITH_FAILURE, fmt.Sprintf("%s could not upload its logs and will try again: %v", r.node, err))
}

// retire forgets a run that has nothing left to upload. An application's last
// run takes its folders with it.
func (h *Handler) retire(r *run) {
	if err := r.journal.remove(); err != nil {
		r.log.Warn("the logs may be uploaded again after a restart", "error", err)
	}
	h.mu.Lock()
	h.runs = slices.DeleteFunc(h.runs, func(other *run) bool { return other == r })
	if h.current[r.app] == r { // the node is stopping
		delete(h.current, r.app)
	}
	h.mu.Unlock()
	if h.settings.localCleanup {
		h.deleteAfter(r.app, 0)
	}
}
