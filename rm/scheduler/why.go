package scheduler

import (
	"fmt"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// Why says what holds the application back now: the limit, its numbers, who
// has the room, and what would change it. It is "" if the application asks for
// nothing. It changes nothing, but may look at every node.
func (s *Scheduler) Why(now time.Time, a *App) string {
	e := explainer{s, a, now}
	switch a.stage {
	case gated:
		return e.gate()
	case waiting:
		return e.masterShare()
	case active, idle:
	}
	var first *request
	for r := range a.requests.all() {
		if r.count > 0 && (first == nil || r.rank().before(first.rank())) {
			first = r
		}
	}
	if first == nil {
		return ""
	}
	what := fmt.Sprintf("%s of %s", count(first.count, "container"), e.format(first.size))
	if first.master {
		what = "its master's container of " + e.format(first.size)
	} else if first.grows != nil {
		what = fmt.Sprintf("%s more for %s", e.format(first.size), first.grows.ID)
	}
	return fmt.Sprintf("Waiting for %s: %s", what, e.request(first))
}

// An explainer puts the scheduler's own checks into words.
type explainer struct {
	*Scheduler
	app *App
	now time.Time
}

func (e explainer) format(v resource.Vector) string {
	if e.tree.Calculator.MemoryOnly() {
		return fmt.Sprintf("%d MB", v[resource.Memory])
	}
	return e.tree.Types.Format(v)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// raise names a queue's setting as its scheduler's file does.
func (e explainer) raise(q *queue, capacityKey interface{ Name() string }, fairElement string) string {
	if e.partition.fair() {
		return fmt.Sprintf("Raise <%s> of queue %s in %s.", fairElement, q.conf.Path, e.tree.File)
	}
	return fmt.Sprintf("Raise %s in %s.", strings.Replace(capacityKey.Name(), "*", q.conf.SettingsPath(), 1), e.tree.File)
}

func (e explainer) gate() string {
	g, q := e.app.shutGate()
	switch {
	case g == nil:
		return ""
	case q != nil:
		return fmt.Sprintf("Waiting to start: queue %s runs %s, and may run %d at once. %s",
			q.conf.Path, count(g.running, "application"), g.limit, e.raise(q, conf.QueueMaxParallel, "maxRunningApps"))
	}
	user, setting := e.app.user.name, conf.CapacityUserMaxParallel.For(e.app.user.name).Name()
	if e.partition.fair() {
		setting = fmt.Sprintf("<maxRunningApps> of user %s", user)
	}
	return fmt.Sprintf("Waiting to start: user %s runs %s, and may run %d at once. Raise %s in %s.",
		user, count(g.running, "application"), g.limit, setting, e.tree.File)
}

// masterShare includes stock's phrases, which operators search for.
func (e explainer) masterShare() string {
	a, u, p := e.app, e.app.claim.account, e.partition
	if len(p.all.nodes) == 0 {
		return "Waiting to start: " + noNodes
	}
	held, limit, whose, phrase := u.share.masters, u.share.masterLimit(), "queue "+a.path, "Queue's"
	if u.share.conf.Users.Limited && p.calc.Fits(held.Plus(a.masterSize), limit) {
		held, limit, whose, phrase = u.masters, u.masterLimit(), fmt.Sprintf("user %s in queue %s", u.name, a.path), "User's"
	}
	return fmt.Sprintf("Waiting to start: the masters of %s hold %s and may hold %s, and this one needs %s (%s AM resource limit exceeded). %s",
		whose, e.format(held), e.format(limit), e.format(a.masterSize), phrase, e.raise(a.queue, conf.QueueMasterShare, "maxAMShare"))
}

const noNodes = "the cluster has no nodes. Start a NodeManager, or look for unhealthy ones with yarn node -list -all."

func (e explainer) request(r *request) string {
	nodes := e.survey(r)
	if reason := nodes.never(); reason != "" {
		return reason
	}
	if r.reservations.len < r.count {
		if reason := e.limit(r); reason != "" {
			return reason
		}
	}
	if r.turn.line == &r.partition().delayed {
		return e.locality(r)
	}
	return nodes.busy()
}

func (e explainer) limit(r *request) string {
	u, p := r.app.claim.account, r.partition()
	for s := u.share; s != nil; s = s.parent {
		if l := s.limits(); !p.calc.Fits(r.size, l.ceiling.Minus(s.used).Max(nothing)) {
			q := s.bindingMaximum().queue
			return fmt.Sprintf("queue %s holds %s, and its maximum is %s%s. %s", s.conf.Path, e.format(s.used), e.format(l.maximum),
				e.largestHolder(s), e.raise(q, conf.QueueMaxCapacity, "maxResources"))
		}
	}
	if !u.overLimit() || !p.all.anyOpen() && u.share.users.active < 2 {
		return ""
	}
	key, limit := conf.QueueUserLimitFactor, u.limit()
	cause := fmt.Sprintf("%g times the queue's capacity", u.share.conf.Users.Factor)
	if ceiling := p.calc.ScaleDown(u.share.limits().userCeiling, u.weight); p.calc.Compare(limit.Plus(p.smallest), ceiling, p.total) <= 0 {
		key, cause = conf.QueueUserLimitPercent, "a part among "+count(u.share.users.active, "active user")
	}
	return fmt.Sprintf("user %s holds %s in queue %s, and the user limit is %s, which is %s. %s",
		u.name, e.format(u.used), r.app.path, e.format(limit), cause, e.raise(r.app.queue, key, ""))
}

// bindingMaximum returns the share whose setting this one's maximum comes from.
func (s *share) bindingMaximum() *share {
	for s.parent != nil && !s.partition.fair() && s.limits().maximum == s.parent.limits().maximum {
		s = s.parent
	}
	return s
}

// largestHolder follows the largest use down to an application.
func (e explainer) largestHolder(s *share) string {
	larger := func(t, than *tally) bool { return s.partition.calc.Compare(t.used, than.used, s.partition.total) > 0 }
	for len(s.queue.children) > 0 {
		largest := s.queue.children[0].share
		for _, child := range s.queue.children {
			if larger(&child.share.tally, &largest.tally) {
				largest = child.share
			}
		}
		s = largest
	}
	var holder *App
	for a := range s.queue.apps.all() {
		if a.claim.containers > 0 && (holder == nil || larger(&a.claim.tally, &holder.claim.tally)) {
			holder = a
		}
	}
	if holder == nil {
		return ""
	}
	return fmt.Sprintf("; %s of %s in %s holds %s", holder.ID, holder.user.name, holder.path, e.format(holder.claim.used))
}

func (e explainer) locality(r *request) string {
	setting := conf.CapacityNodeDelay.Name() + " in " + e.tree.File
	if e.tree.Scheduler == queueconf.Fair {
		setting = conf.FairNodeThreshold.Name() + " in yarn-site.xml"
	}
	return fmt.Sprintf("the hosts that it prefers have no room, and it holds out for them for another %v. Lower %s.",
		time.Unix(0, r.turn.rank.tier).Sub(e.now).Round(time.Millisecond), setting)
}
