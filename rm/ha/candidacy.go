package ha

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/fault"
	"github.com/bobbin-yarn/bobbin/rm/zookeeper"
)

const (
	retryPause = 500 * time.Millisecond
	// shortestCandidacy keeps a ZooKeeper that drops every session from being asked for them without a pause.
	shortestCandidacy = 100 * time.Millisecond
	warmInterval      = 500 * time.Millisecond
	// A rehearsal decodes the whole store, so it is repeated sooner only while there is something to mend.
	rehearsalInterval, failedRehearsalInterval = time.Minute, 3 * time.Second
	// failedTermYield gives another the first try after a term of ours has failed.
	failedTermYield = 2 * time.Second
)

// A candidacy is one try at becoming active.
type candidacy struct {
	*Controller
	candidate Candidate
	session   *zookeeper.Session // nil if nothing needs one
	election  *election          // nil if administrators choose
	lease     *Lease
	leave     func() // gives up the lease, and then the lock
}

// stand returns when a candidacy is over. Its error says why it should not be repeated at once.
func (c *Controller) stand(ctx context.Context) (err error) {
	if c.elected && conf.RMCuratorElector.Get(c.Conf) {
		return conf.RMCuratorElector.Errorf(c.Conf, "Curator's election uses other nodes than the default one, "+
			"so two ResourceManagers could both win; set it to false for all of them")
	}
	y := &candidacy{Controller: c, lease: newLease(ctx)}
	y.leave = sync.OnceFunc(y.withdraw)
	if c.ZooKeeper != nil {
		renew := !c.elected || fault.Without("rm-fencing")
		if y.session, err = zookeeper.Open(c.ZooKeeper, zookeeper.Options{Renew: renew, MaxRequest: c.MaxRequest, Log: c.Log}); err != nil {
			return err
		}
		c.locked(func() { c.session = y.session })
		if c.elected {
			y.election = newElection(y.session, c.Conf)
		}
	}
	defer y.leave()
	defer context.AfterFunc(ctx, y.leave)()
	if y.session != nil {
		if err := y.session.Await(ctx); err != nil {
			return err
		}
	}
	if y.candidate, err = c.Stand(y.session); err != nil {
		return err
	}
	defer y.candidate.Close()
	won, o, err := y.await(ctx)
	if !won {
		return err
	}
	return y.rule(ctx, o)
}

func (y *candidacy) withdraw() {
	y.lease.revoke(nil)
	y.scout.follow(unknownHolder)
	if y.election != nil && y.lease.granted() {
		y.election.dropCrumb()
	}
	if y.session != nil {
		y.session.Close()
	}
}

// await keeps the candidate warm until it wins the lock or is ordered to be active.
func (y *candidacy) await(ctx context.Context) (won bool, _ *order, err error) {
	var broken <-chan struct{}
	if y.session != nil {
		broken = y.session.Broken()
	}
	ticks := time.NewTicker(warmInterval)
	defer ticks.Stop()
	var lock lockView
	var nextRehearsal time.Time
	for {
		if err := y.look(&lock); err != nil {
			return false, nil, err
		}
		if time.Now().After(nextRehearsal) {
			nextRehearsal = time.Now().Add(y.rehearse(ctx))
		}
		if y.election != nil && !lock.held && y.Obstacle() == nil && time.Now().After(y.yieldUntil) {
			if won, err := y.election.bid(y.lease, nil); won || err != nil {
				return won, nil, err
			}
		}
		select {
		case <-ctx.Done():
			return false, nil, nil
		case <-broken: // a new session costs less than mending the watches
			return false, nil, nil
		case <-lock.changed:
			lock.changed = nil
		case <-ticks.C:
			if err := y.candidate.Warm(ctx); err != nil && y.Obstacle() == nil {
				nextRehearsal = time.Time{} // which says why
			}
		case o := <-y.orders:
			if !o.active {
				o.answer(nil)
			} else if err := y.seize(ctx, lock); err != nil {
				o.answer(err)
			} else {
				return true, &o, nil
			}
		}
	}
}

// look brings the view of the lock up to date.
func (y *candidacy) look(lock *lockView) (err error) {
	if y.election == nil || lock.changed != nil {
		return nil
	}
	if *lock, err = y.election.watch(); err == nil {
		y.scout.follow(lock.holder)
	}
	if lock.held {
		y.yieldUntil = time.Time{}
	}
	return err
}

// rehearse returns the time until the next rehearsal.
func (y *candidacy) rehearse(ctx context.Context) time.Duration {
	err := y.candidate.Rehearse(ctx)
	if ctx.Err() == nil {
		y.setObstacle(err)
	}
	if err != nil {
		return failedRehearsalInterval
	}
	return rehearsalInterval
}

// seize gets the mandate for an order to be active. Stock's would act without
// the lock. Ours takes it, but only from a holder that has stepped down and kept it, as stock's does.
func (y *candidacy) seize(ctx context.Context, lock lockView) error {
	if y.election == nil {
		y.lease.extend(forever)
		return nil
	}
	if lock.held && !y.scout.hasSteppedDown(ctx, lock.holder) {
		return fmt.Errorf("%s holds the election's lock and is not on standby; make it stand by, or stop it", lock.holder)
	}
	won, err := y.election.bid(y.lease, lock.stat)
	if err == nil && !won {
		err = errors.New("another ResourceManager has just taken the election's lock")
	}
	return err
}

// rule recovers and serves until the mandate ends. first is the order that led to it, if any.
func (y *candidacy) rule(ctx context.Context, first *order) error {
	began := time.Now()
	y.locked(func() { y.recovering = true })
	y.scout.follow(y.id)
	if y.election != nil {
		y.background.Go(func() { y.election.keep(y.lease) })
	}
	defer context.AfterFunc(y.lease.ctx, y.leave)() // which also ends any call to ZooKeeper
	term, err := y.candidate.Recover(y.lease.ctx, Mandate{Lease: y.lease, Forced: first != nil && first.forced})
	if err != nil {
		err = cmp.Or(y.lease.failure(), err)
		y.locked(func() { y.recovering, y.obstacle = false, cmp.Or(y.obstacle, errStarting) })
		y.yieldUntil = time.Now().Add(failedTermYield)
		first.answer(err)
		return err
	}
	y.endStandby()
	admin := term.Serve()
	y.locked(func() { y.admin, y.Controller.lease, y.recovering, y.obstacle = admin, y.lease, false, nil })
	y.Log.Info("now active", "id", y.id, "took", time.Since(began).Round(time.Millisecond))
	first.answer(nil)

	last := y.serve(term)
	y.locked(func() { y.admin, y.obstacle = nil, errStarting })
	y.leave()
	y.standBy(ctx)
	switch err := cmp.Or(term.Wait(), y.lease.failure()); {
	case last != nil:
		y.Log.Info("standing by, as an administrator asked", "id", y.id)
		if y.election != nil {
			y.yieldUntil = time.Now().Add(y.session.Granted())
		}
		last.answer(nil)
	case err != nil:
		y.Log.Error("no longer active", "id", y.id, "why", err)
		y.yieldUntil = time.Now().Add(failedTermYield)
	}
	return nil
}

// serve returns when the term is to end, with the order that says so, if any.
func (y *candidacy) serve(term Term) *order {
	for {
		select {
		case <-term.Done():
			return nil
		case o := <-y.orders:
			if !o.active {
				return &o
			}
			o.answer(nil)
		}
	}
}
