package scheduler

import (
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// App is an application in a queue, and its current attempt.
type App struct {
	ID    ids.App
	Owner any // the caller's own record

	// What every grant reads comes first, and shares a few cache lines.
	queue                      *queue // nil once removed
	priority                   int32
	stage                      stage
	overlooked                 bool // its user had no other running application in the leaf, and it had to wait
	status                     appStatus
	arrival                    int64
	attempt                    ids.Attempt
	issued                     int64 // containers of this attempt
	containers                 list[*Container]
	blacklist, masterBlacklist map[string]bool
	claim                      claim // in the default partition

	path           string
	user           *user
	inQueue        link[*App]
	wait           ticket[*App] // at a gate, or for the masters' share
	refusalsBefore uint64       // its leaf's, when the attempt began
	masterAsks     []Ask
	masterSize     resource.Vector
	home           *claim // in the partition whose masters' share it takes
	guest          ticket[*App]
	guests         line[*request]
	requests       list[*request]
	byKey          map[requestKey]*request
	debt           *debt // nil until the Fair scheduler's preemption looks at it
}

// A user owns applications, in any queues.
type user struct {
	name string
	apps int
	gate gate
}

// Queue is the path of the application's queue.
func (a *App) Queue() string { return a.path }

// Priority ranks the application in its queue. Higher goes first.
func (a *App) Priority() int32 { return a.priority }

// Outcome is how an application ended.
type Outcome = appStatus

// The outcomes.
const (
	Finished = finishedApp
	Failed   = failedApp
	Killed   = killedApp
)

func (s *Scheduler) newApp(sub Submission, priority int32, leaf *queue) *App {
	owner := s.users[sub.User.Name]
	if owner == nil {
		owner = &user{name: sub.User.Name, gate: gate{limit: s.tree.UserMaxRunning(sub.User.Name)}}
		s.users[owner.name] = owner
	}
	owner.apps++
	s.arrivals++
	a := &App{ID: sub.ID, user: owner, priority: priority, arrival: s.arrivals}
	a.inQueue.item, a.wait.item, a.guest.item, a.home = a, a, a, &a.claim
	a.claim.turn.item, a.claim.app, a.claim.partition = &a.claim, a, s.partition
	s.join(a, leaf)
	leaf.count(submittedApp, 1)
	return a
}

// Remove ends the application and releases its containers. Removing it again does nothing.
func (s *Scheduler) Remove(a *App, outcome Outcome) {
	if a.queue == nil {
		return
	}
	s.EndAttempt(a)
	for c := range a.containers.all() {
		s.Release(c)
	}
	a.queue.count(outcome, 1)
	s.quit(a)
	if a.user.apps--; a.user.apps == 0 {
		delete(s.users, a.user.name)
	}
}

// join books an idle application, with all that it holds and asks for, in a leaf.
func (s *Scheduler) join(a *App, leaf *queue) {
	a.queue, a.path = leaf, leaf.conf.Path
	for c := range a.claims() {
		c.open()
	}
	leaf.apps.push(&a.inQueue)
	if leaf.apps.len == 1 {
		s.queues.occupancyChanged(leaf)
	}
	a.transfer(1)
}

// quit undoes join.
func (s *Scheduler) quit(a *App) {
	a.transfer(-1)
	a.inQueue.leave()
	if a.queue.apps.len == 0 {
		s.queues.occupancyChanged(a.queue)
	}
	for c := range a.claims() {
		c.close()
	}
	a.queue = nil
}

// open enters the claim in its user's account with the application's leaf.
func (c *claim) open() {
	u := c.app.queue.shareIn(c.partition).account(c.app.user.name)
	u.apps++
	c.account, c.up = u, &u.tally
}

func (c *claim) close() {
	u := c.account
	if u.apps--; u.apps == 0 {
		delete(u.share.users.byName, u.name)
	}
	c.account, c.up = nil, nil
}

func (a *App) transfer(sign int) {
	a.queue.count(a.status, sign)
	for c := range a.claims() {
		c.account.add(&c.tally, sign)
		c.account.charged(&c.used, sign)
		c.partition.eased = true
	}
	a.rerank()
}

func (a *App) markRunning() {
	if a.stage != idle {
		a.setStatus(runningApp)
	}
}

func (a *App) setStatus(status appStatus) {
	if a.status != status {
		a.queue.count(a.status, -1)
		a.queue.count(status, 1)
		a.status = status
	}
}

// relocate moves the application to another leaf. One that has started keeps
// running; one that has not is left for the caller to pass through the new gates.
func (s *Scheduler) relocate(a *App, leaf *queue) (was stage) {
	was = a.stage
	s.leaveStage(a)
	s.quit(a)
	s.join(a, leaf)
	if was == active {
		s.enter(a, active)
	}
	return was
}
