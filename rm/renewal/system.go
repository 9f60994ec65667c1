package renewal

import (
	"context"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

// System credentials are tokens that we get in a user's name for the nodes, so that they can
// localize and upload logs after the application's own tokens have had their last day.

// replacement is a proved set of system credentials.
type replacement struct {
	encoded []byte
	tokens  []*token
}

// fetchLane can't be the name of a token's service.
const fetchLane = "\x00"

func (r *Renewer) fetch(ctx context.Context, user string) (*replacement, error) {
	var credentials tokens.Credentials
	err := r.call(ctx, fetchLane, func(ctx context.Context) (err error) {
		credentials, err = r.Fetch(ctx, user)
		return err
	})
	if err != nil {
		return nil, err
	}
	fresh := new(replacement)
	if len(credentials.Tokens) > 0 {
		fresh.encoded = credentials.Bytes()
	}
	if fresh.tokens, err = r.renewable(credentials, nil); err != nil {
		return nil, err
	}
	return fresh, r.prove(ctx, fresh.tokens)
}

// replacementDue says how long it is until the first of a file system's tokens needs a successor.
// The life of fresh ones is counted from now, whatever their issuer's clock says.
func (r *Renewer) replacementDue(held []*token, fresh bool) (due time.Duration, ok bool) {
	for _, t := range held {
		if kind := t.wire.GetKind(); kind != tokens.KindHDFSDelegation && kind != kmsKind {
			continue
		}
		life, left := t.lastMoment().Sub(time.UnixMilli(t.id.GetIssueDate())), time.Until(t.lastMoment())
		if fresh {
			left = max(life, 2*shortestPause)
		}
		if wait := left - min(r.ReplaceAhead, life/2); !ok || wait < due {
			due, ok = wait, true
		}
	}
	return due, ok
}

const kmsKind = "kms-dt"

// install sends new system credentials to the nodes. The tokens that they succeed are renewed to their
// last day all the same, since containers and running uploads go on with them.
func (r *Renewer) install(a *app, fresh *replacement) {
	r.prune(a)
	r.hold(a, fresh.tokens)
	if fresh.encoded != nil {
		r.news.publish(a.id, fresh.encoded)
	}
	if due, ok := r.replacementDue(fresh.tokens, true); ok {
		r.replaceIn(a, due)
	}
}

func (r *Renewer) replaceIn(a *app, wait time.Duration) {
	due := time.Now().Add(max(wait, 0))
	var replace func()
	replace = func() {
		fresh, err := r.fetch(r.ctx, a.user)
		r.mu.Lock()
		live := r.apps[a.id] == a && r.ctx.Err() == nil
		switch {
		case !live:
		case err == nil:
			r.install(a, fresh)
		default:
			a.replacing = time.AfterFunc(r.retryPause(due), replace)
		}
		r.mu.Unlock()
		switch {
		case !live:
		case err == nil:
			r.Log.Info("got new tokens for an application", "app", a.id, "user", a.user, "count", len(fresh.tokens))
		default:
			r.Log.Warn("cannot get new tokens for an application yet", "app", a.id, "user", a.user, "error", err)
		}
	}
	a.replacing = time.AfterFunc(wait, replace)
}
