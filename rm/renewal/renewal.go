// Package renewal keeps applications' delegation tokens alive, replaces those that near their
// last day, and cancels them at the end.
//
// Only [Renewer.Check] and [Renewer.AwaitNode] wait. Every other method returns at once, and
// may be called under the scheduler's lock.
package renewal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync"
	"time"

	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

// An Issuer is the service that a token is for. A refusal for good matches
// [hadoopfs.ErrInvalidToken] or [fs.ErrPermission]; any other failure is tried again.
type Issuer interface {
	RenewToken(context.Context, *pb.Token) (expiry time.Time, err error)
	CancelToken(context.Context, *pb.Token) error
}

func refused(err error) bool {
	return errors.Is(err, hadoopfs.ErrInvalidToken) || errors.Is(err, fs.ErrPermission)
}

// Options configure a [Renewer].
type Options struct {
	// Issuer returns nil for a kind of token that nobody renews. The settings are the application's own, or nil.
	Issuer func(token *pb.Token, settings map[string]string) Issuer
	// Fetch gets new file system tokens for a user. It is nil unless the ResourceManager may act for users.
	Fetch func(ctx context.Context, user string) (tokens.Credentials, error)

	ReplaceAhead time.Duration // of a token's last moment
	KeepAlive    time.Duration // after an application's end, and after each node's word that it still uploads logs
	AlwaysCancel bool

	Parallel       int           // calls to one service at a time
	Timeout        time.Duration // of a call, with its wait for a turn
	RetryInterval  time.Duration // the longest
	CancelAttempts int

	Log *slog.Logger
}

// Renewer looks after tokens for as long as its context lasts.
type Renewer struct {
	Options
	ctx   context.Context
	began time.Time

	mu     sync.Mutex
	apps   map[ids.App]*app
	tokens map[string]*token // by their whole encoding, so that only who has the password shares one
	lanes  map[string]*lane
	news   news
}

type app struct {
	id     ids.App
	user   string
	cancel bool // its tokens, at its end
	tokens []*token
	ending *time.Timer // set once it has ended

	bare      bool // it came with no HDFS token
	replacing *time.Timer
}

// New returns a renewer with no applications. When ctx ends it leaves all tokens as they are, for the next ResourceManager.
func New(ctx context.Context, o Options) *Renewer {
	r := &Renewer{Options: o, ctx: ctx, began: time.Now(), apps: map[ids.App]*app{}, tokens: map[string]*token{}, lanes: map[string]*lane{}, news: newNews()}
	context.AfterFunc(ctx, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, a := range r.apps {
			a.cancel = false
			r.forget(a)
		}
	})
	return r
}

// Job is what the renewer needs of a submission.
type Job struct {
	app
	system *replacement // fetched for a bare one
}

// Read takes the tokens out of a submission.
func (r *Renewer) Read(user string, submission *pb.ApplicationSubmissionContext) (*Job, error) {
	spec := submission.GetAmContainerSpec()
	credentials, err := tokens.ParseCredentials(spec.GetTokens())
	if err != nil {
		return nil, err
	}
	settings, err := readSettings(spec.GetTokensConf())
	if err != nil {
		return nil, err
	}
	job := &Job{app: app{
		id: ids.AppFromProto(submission.GetApplicationId()), user: user,
		cancel: submission.GetCancelTokensWhenComplete() || r.AlwaysCancel, bare: true,
	}}
	for _, t := range credentials.Tokens {
		job.bare = job.bare && t.GetKind() != tokens.KindHDFSDelegation
	}
	job.tokens, err = r.renewable(credentials, settings)
	return job, err
}

// Check renews a new job's tokens once, which proves them good, and gets it HDFS tokens if it has none and we may.
func (r *Renewer) Check(ctx context.Context, job *Job) error {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	if err := r.prove(ctx, job.tokens); err != nil || !job.bare || r.Fetch == nil {
		return err
	}
	var err error
	if job.system, err = r.fetch(ctx, job.user); err != nil {
		return fmt.Errorf("Failed to get tokens for %s: %w", job.user, err)
	}
	return nil
}

// Start takes on the job of a new application after [Renewer.Check], or that of a recovered one without.
func (r *Renewer) Start(job *Job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return
	}
	if old := r.apps[job.id]; old != nil { // an id can be used again once the cluster has forgotten it
		defer r.release(old)
		r.news.withdraw(old.id)
	}
	a, own := &job.app, job.tokens
	a.tokens, r.apps[a.id] = nil, a
	r.hold(a, own)
	switch {
	case r.Fetch == nil:
	case job.system != nil:
		r.install(a, job.system)
	case a.bare:
		r.replaceIn(a, 0)
	default:
		if due, ok := r.replacementDue(own, false); ok {
			r.replaceIn(a, due)
		}
	}
}

// End lets go of an application's tokens, once its logs have had their time.
func (r *Renewer) End(id ids.App) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch a := r.apps[id]; {
	case a == nil || a.ending != nil:
	case r.KeepAlive == 0 || len(a.tokens) == 0:
		r.forget(a)
	default:
		a.ending = time.AfterFunc(r.KeepAlive, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			if r.apps[id] == a {
				r.forget(a)
			}
		})
	}
}

// Abandon lets go of the tokens of a submission that could not be stored. They stay good for another try.
func (r *Renewer) Abandon(id ids.App) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if a := r.apps[id]; a != nil {
		a.cancel = false
		r.forget(a)
	}
}

// StillNeeded hears from a node that has yet to upload these applications' logs.
func (r *Renewer) StillNeeded(apps []*pb.ApplicationId) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range apps {
		if a := r.apps[ids.AppFromProto(id)]; a != nil && a.ending != nil {
			a.ending.Reset(r.KeepAlive)
		}
	}
}

func (r *Renewer) forget(a *app) {
	delete(r.apps, a.id)
	r.news.withdraw(a.id)
	r.release(a)
}

func stop(timers ...*time.Timer) {
	for _, t := range timers {
		if t != nil {
			t.Stop()
		}
	}
}
