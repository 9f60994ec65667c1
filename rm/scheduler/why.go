package scheduler

import (
	"fmt"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// Cause is the kind of thing that holds an application back. Scripts may rely on these names.
type Cause string

// The causes.
const (
	NoNodes          Cause = "no-nodes"
	NoNodeThatLarge  Cause = "no-node-large-enough"
	ResourceUsedUp   Cause = "resource-used-up" // another than memory
	QueueMaximum     Cause = "queue-maximum"
	UserLimit        Cause = "user-limit"
	MasterShare      Cause = "am-share"
	ApplicationCount Cause = "application-count"
	Label            Cause = "label"
	Locality         Cause = "locality"
	Blacklist        Cause = "blacklist"
	OthersAhead      Cause = "others-ahead"
	ClusterFull      Cause = "cluster-full"
	Scheduling       Cause = "scheduling" // nothing does, and a grant is on its way
)

// Reason is why an application waits.
type Reason struct {
	Cause Cause
	// Text gives the limit, its numbers, who has the room, and what would change it.
	Text string
	Setting
}

// Setting is a key, or under the Fair scheduler an element, and the file in which to change it.
type Setting struct {
	Key, File string
}

func (s Setting) String() string { return s.Key + " in " + s.File }

const siteFile = "yarn-site.xml"

func because(cause Cause, format string, args ...any) Reason {
	return Reason{Cause: cause, Text: fmt.Sprintf(format, args...)}
}

// then adds the change that lifts the limit.
func (r Reason) then(verb string, s Setting) Reason {
	r.Text, r.Setting = fmt.Sprintf("%s %s %s.", r.Text, verb, s), s
	return r
}

// Why is the text of [Scheduler.Explain].
func (s *Scheduler) Why(now time.Time, a *App) string { return s.Explain(now, a).Text }

// Explain says what holds the application back now, by the checks that
// scheduling itself makes. It is zero if the application asks for nothing.
func (s *Scheduler) Explain(now time.Time, a *App) (reason Reason) {
	e, what := explainer{s, a, now}, "to start"
	switch a.stage {
	case gated:
		reason = e.gate()
	case waiting:
		reason = e.masterShare()
	case active, idle:
		if r := a.firstWaiting(); r != nil {
			reason, what = e.request(r), "for "+e.describe(r)
		}
	}
	if reason.Cause != "" {
		reason.Text = fmt.Sprintf("Waiting %s: %s", what, reason.Text)
	}
	return reason
}

func (a *App) firstWaiting() (first *request) {
	for r := range a.requests.all() {
		if r.count > 0 && (first == nil || r.rank().before(first.rank())) {
			first = r
		}
	}
	return first
}

// An explainer puts the scheduler's own checks into words.
type explainer struct {
	*Scheduler
	app *App
	now time.Time
}

func (e explainer) describe(r *request) string {
	what := fmt.Sprintf("%s of %s", count(r.count, "container"), e.format(r.size))
	if r.master {
		what = "its master's container of " + e.format(r.size)
	} else if r.grows != nil {
		what = fmt.Sprintf("%s more for %s", e.format(r.size), r.grows.ID)
	}
	return what + r.partition().where()
}

// where is for the end of a phrase about the partition.
func (p *partition) where() string {
	if p.label == "" {
		return ""
	}
	return " on nodes labelled " + p.label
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

// setting names a queue's setting as its scheduler's file does.
func (e explainer) setting(q *queueconf.Queue, capacityKey interface{ Name() string }, fairElement string) Setting {
	if e.partition.fair() {
		return Setting{fmt.Sprintf("<%s> of queue %s", fairElement, q.Path), e.tree.File}
	}
	return Setting{strings.Replace(capacityKey.Name(), "*", q.LabelPath(), 1), e.tree.File}
}

func (e explainer) gate() Reason {
	const format = "%s %s runs %s, and may run %d at once."
	g, q := e.app.shutGate()
	switch {
	case g == nil:
		return Reason{}
	case q != nil:
		return because(ApplicationCount, format, "queue", q.conf.Path, count(g.running, "application"), g.limit).
			then("Raise", e.setting(q.conf, conf.QueueMaxParallel, "maxRunningApps"))
	}
	user := e.app.user.name
	key := conf.CapacityUserMaxParallel.For(user).Name()
	if e.partition.fair() {
		key = "<maxRunningApps> of user " + user
	}
	return because(ApplicationCount, format, "user", user, count(g.running, "application"), g.limit).then("Raise", Setting{key, e.tree.File})
}

// masterShare includes stock's phrases, which operators search for.
func (e explainer) masterShare() Reason {
	a, u, p := e.app, e.app.home.account, e.app.home.partition
	if reason := e.closed(a.home); reason.Cause != "" {
		return reason
	}
	if p.fair() && u.share.masters == nothing && u.share.wouldAdmit(a, a.masterSize) {
		return because(ClusterFull, "containers hold %s of %s%s, which leaves too little for the first master of queue %s. Let containers end, or add a node.",
			e.format(p.root.allocated()), e.format(p.total), e.largestHolder(p.root), a.path)
	}
	verb := "Raise"
	if p.fair() {
		verb = "Raise, or for no limit set to -1,"
	}
	held, limit, whose, phrase := u.share.masters, u.share.masterLimit(), "queue "+a.path, "Queue's"
	if u.share.conf.Users.Limited && p.calc.Fits(held.Plus(a.masterSize), limit) {
		held, limit, whose, phrase = u.masters, u.masterLimit(), fmt.Sprintf("user %s in queue %s", u.name, a.path), "User's"
	}
	return because(MasterShare, "the masters of %s hold %s%s and may hold %s, and this one needs %s (%s AM resource limit exceeded).",
		whose, e.format(held), p.where(), e.format(limit), e.format(a.masterSize), phrase).
		then(verb, e.setting(u.share.conf, conf.QueueMasterShare, "maxAMShare"))
}

// closed gives a reason for which the claim can get nothing of any size.
func (e explainer) closed(c *claim) Reason {
	p, leaf := c.partition, c.app.queue.conf
	switch {
	case e.NumNodes() == 0:
		return because(NoNodes, "the cluster has no nodes. Start a NodeManager, or look for unhealthy ones with yarn node -list -all.")
	case len(p.all.nodes) == 0 && p.label != "":
		return because(Label, "no working node has the label %s. Give it to one with yarn rmadmin -replaceLabelsOnNode HOST=%[1]s.", p.label)
	case len(p.all.nodes) == 0 && len(e.shared) == 0:
		return because(Label, "it asks for no label, and every node has an exclusive one. Submit it with a label, or take a node's label away.").
			then("For all of the queue's applications, set", e.setting(leaf, conf.QueueDefaultLabel, ""))
	case !leaf.MayUse(p.label):
		return because(Label, "queue %s may no longer use the label %s.", leaf.Path, p.label).then("Add it to", e.setting(leaf, conf.QueueLabels, ""))
	}
	var reason Reason
	for s := c.account.share; s != nil; s = s.parent {
		if !s.conf.HasPartIn(p.label) {
			reason = because(Label, "queue %s has no capacity for the label %s.", s.conf.Path, p.label).then("Set", e.setting(s.conf, conf.QueueCapacity, ""))
		}
	}
	return reason
}

func (e explainer) request(r *request) Reason {
	if reason := e.closed(r.claim); reason.Cause != "" {
		return reason
	}
	nodes := e.survey(r)
	if reason := nodes.never(); reason.Cause != "" {
		return reason
	}
	if r.reservations.len < r.count {
		if reason := e.limit(r); reason.Cause != "" {
			return reason
		}
	}
	if r.turn.line == &r.partition().delayed {
		return e.locality(r)
	}
	return nodes.busy()
}

func (e explainer) limit(r *request) Reason {
	u, p := r.claim.account, r.partition()
	for s := u.share; s != nil; s = s.parent {
		if l := s.limits(); !p.calc.Fits(r.size, l.ceiling.Minus(s.used).Max(nothing)) {
			return because(QueueMaximum, "queue %s holds %s, and its maximum is %s%s.", s.conf.Path, e.format(s.used), e.format(l.maximum), e.largestHolder(s)).
				then("Raise", e.setting(s.bindingMaximum().conf, conf.QueueMaxCapacity, "maxResources"))
		}
	}
	if s := u.share.stalledBy(); s != nil && !u.overLimit() {
		return because(QueueMaximum, "queue %s holds %s, and keeps the rest of its maximum of %s for an ask that is ahead in line and needs more.",
			s.conf.Path, e.format(s.used), e.format(s.limits().maximum)).then("Raise", e.setting(s.bindingMaximum().conf, conf.QueueMaxCapacity, ""))
	}
	if !u.overLimit() || !p.all.anyOpen() && u.share.users.active < 2 {
		return Reason{}
	}
	key, limit := conf.QueueUserLimitFactor, u.limit()
	cause := fmt.Sprintf("%g times the queue's capacity", u.share.conf.Users.Factor)
	if ceiling := p.calc.ScaleDown(u.share.limits().userCeiling, u.weight); p.calc.Compare(limit.Plus(p.smallest), ceiling, p.total) <= 0 {
		key, cause = conf.QueueUserLimitPercent, "a part among "+count(u.share.users.active, "active user")
	}
	return because(UserLimit, "user %s holds %s in queue %s, and the user limit is %s, which is %s.", u.name, e.format(u.used), r.app.path, e.format(limit), cause).
		then("Raise", e.setting(r.app.queue.conf, key, ""))
}

// bindingMaximum returns the share whose setting this one's maximum comes from.
func (s *share) bindingMaximum() *share {
	for s.parent != nil && !s.partition.fair() && s.limits().maximum == s.parent.limits().maximum {
		s = s.parent
	}
	return s
}

func (e explainer) locality(r *request) Reason {
	reason := because(Locality, "the hosts that it prefers have no room, and it holds out for them for another %v.",
		time.Unix(0, r.turn.rank.tier).Sub(e.now).Round(time.Millisecond))
	switch {
	case e.partition.fair() && e.tree.Locality.ByTime():
		return reason.then("To hold out for nothing, remove", Setting{conf.FairNodeDelay.Name(), siteFile})
	case e.partition.fair():
		return reason.then("To hold out for nothing, remove", Setting{conf.FairNodeThreshold.Name(), siteFile})
	case r.hopeful[inRack].len > 0:
		return reason.then("Lower", Setting{conf.CapacityNodeDelay.Name(), e.tree.File})
	}
	return reason.then("To hold out for nothing, set to 0 both "+conf.CapacityNodeDelay.Name()+" and", Setting{conf.CapacityRackDelay.Name(), e.tree.File})
}
