package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// User is someone whose access is checked. Groups are needed only if the tree says so.
type User = auth.User

// ErrDenied is in the errors by which an ACL refuses. Stock's messages carry
// the class name, and clients look for it.
var ErrDenied = errors.New(string(yarnerr.AccessControl))

// Submission is what the scheduler needs to know of a new application.
type Submission struct {
	ID          ids.App
	User        User
	PlaceAs     *User // if set, rules place it as this user's, provided that User may submit there
	Name, Queue string
	Tags        []string
	Priority    *int32        // nil for the queue's default
	Lifetime    time.Duration // zero for the queue's default
	// Recovered marks an application that was accepted before a restart. It
	// stays in its queue, whatever rules and limits say now.
	Recovered bool
}

// Placement is what the queues' rules make of a submission.
type Placement struct {
	Queue    string // a leaf's path, or the name as submitted if there is no such leaf
	Priority int32
	Lifetime time.Duration // zero for no limit

	mapped bool // by a rule
}

// Place applies the queues' rules, defaults and ACLs. It changes nothing. An
// error fails the submitting call, whereas an unknown queue is for Admit to reject.
func (s *Scheduler) Place(sub Submission) (Placement, error) {
	p := Placement{Queue: cmp.Or(sub.Queue, queueconf.DefaultQueue), Lifetime: max(sub.Lifetime, 0)}
	if sub.Priority != nil {
		p.Priority = *sub.Priority
	}
	leaf, err := s.route(sub, &p)
	if leaf == nil {
		return p, err
	}
	p.Queue, p.Lifetime = leaf.Path, leaf.Lifetime(sub.Lifetime)
	if sub.Recovered {
		return p, nil
	}
	if s.tree.EnforceACLs && !leaf.MaySubmit(sub.User) && !leaf.MayAdminister(sub.User) {
		return p, fmt.Errorf("%w: User %s does not have permission to submit %s to queue %s", ErrDenied, sub.User.Name, sub.ID, leaf.Path)
	}
	if imposed, ok := s.tree.WorkflowPriority(leaf, sub.Tags); ok {
		p.Priority = imposed
	} else if sub.Priority == nil {
		p.Priority = leaf.DefaultPriorityOf(sub.User)
	}
	p.Priority, err = s.checkPriority(sub.ID, leaf, sub.User, p.Priority)
	return p, err
}

// route returns the leaf that a rule chooses, or else the one asked for, or nil.
func (s *Scheduler) route(sub Submission, p *Placement) (*queueconf.Queue, error) {
	if sub.PlaceAs != nil {
		leaf, _ := s.tree.Route(s.queues.settings, queueconf.Applicant{User: *sub.PlaceAs, Name: sub.Name, Queue: p.Queue})
		if leaf != nil && leaf.MaySubmit(sub.User) {
			p.mapped = true
			return leaf, nil
		}
	}
	if !sub.Recovered {
		leaf, err := s.tree.Route(s.queues.settings, queueconf.Applicant{User: sub.User, Name: sub.Name, Queue: p.Queue})
		if err != nil {
			return nil, fmt.Errorf("%s of user %s cannot be placed: %w", sub.ID, sub.User.Name, err)
		}
		if leaf != nil {
			p.mapped = true
			return leaf, nil
		}
	}
	leaf, _ := s.tree.Resolve(s.queues.settings, p.Queue) // Admit has the words for a failure
	return leaf, nil
}

func (s *Scheduler) checkPriority(app ids.App, leaf *queueconf.Queue, by User, priority int32) (int32, error) {
	if s.tree.Scheduler != queueconf.Capacity {
		return 0, nil // the others have no priorities
	}
	priority = min(priority, s.maxPriority)
	if !leaf.MayPrioritize(by, priority) {
		return 0, fmt.Errorf("%w: User %s does not have permission to submit/update %s for {Priority: %d}", ErrDenied, by.Name, app, priority)
	}
	return priority, nil
}

// A rejection is worded as stock's, since scripts and Hadoop's own tests match it.
type rejection string

func (r rejection) Error() string { return string(r) }

func rejectf(format string, args ...any) error { return rejection(fmt.Sprintf(format, args...)) }

// Admit puts the application in its queue. An error is the reason for which it fails.
func (s *Scheduler) Admit(sub Submission, p Placement) (*App, error) {
	leaf, err := s.findLeaf(sub, p)
	if err != nil {
		return nil, err
	}
	if !sub.Recovered {
		// The Fair scheduler heeds its file's ACLs here even where yarn.acl.enable is off.
		if s.partition.fair() && !leaf.conf.MaySubmit(sub.User) && !leaf.conf.MayAdminister(sub.User) {
			return nil, rejectf("User %s does not have permission to submit %s to queue %s", sub.User.Name, sub.ID, leaf.conf.Path)
		}
		if s.queues.root.liveApps() >= s.tree.MaxApps {
			return nil, rejectf("Maximum system application limit reached,cannot accept submission of application: %s", sub.ID)
		}
		if err := leaf.checkAccepts(sub.ID, sub.User.Name); err != nil {
			return nil, err
		}
	}
	return s.newApp(sub, p.Priority, leaf), nil
}

// findLeaf creates the leaf if need be.
func (s *Scheduler) findLeaf(sub Submission, p Placement) (*queue, error) {
	name, user := p.Queue, sub.User.Name
	leaf, err := s.tree.Resolve(s.queues.settings, name)
	switch {
	case err == nil && sub.Recovered:
		return s.queues.ensure(leaf), nil
	case err == nil && leaf.Dynamic && leaf.Parent.Creation.Managed && !p.mapped:
		return nil, rejectf("Application %s submission by user : %s to specified queue : %s is prohibited: only a queue mapping leads there", sub.ID, user, name)
	case err == nil:
		if err := s.queues.checkRoomFor(leaf); err != nil {
			return nil, err
		}
		return s.queues.ensure(leaf), nil
	case sub.Recovered:
		return nil, rejectf("Application killed on recovery as it was submitted to queue %s which is no longer a leaf queue after restart.", name)
	case s.queues.find(name) != nil:
		return nil, rejectf("Application %s submitted by user : %s to non-leaf queue : %s", sub.ID, user, name)
	case s.queues.ambiguous(name):
		return nil, rejectf("Application %s submitted by user %s to ambiguous queue: %s please use full queue path instead.", sub.ID, user, name)
	case strings.Contains(name, "."):
		name = fmt.Sprintf("%s (%v)", name, err)
	}
	return nil, rejectf("Application %s submitted by user %s to unknown queue: %s", sub.ID, user, name)
}

func (q *queue) checkAccepts(app ids.App, user string) error {
	path, most := q.conf.Path, q.maxApps()
	var own int
	if u := q.share.users.byName[user]; u != nil {
		own = u.apps - u.gated // as in stock
	}
	switch {
	case q.conf.Stopped:
		return fmt.Errorf("%w: Queue %s is STOPPED. Cannot accept submission of application: %s", ErrDenied, path, app)
	case q.apps.len >= most:
		return fmt.Errorf("%w: Queue %s already has %d applications, cannot accept submission of application: %s", ErrDenied, path, q.apps.len, app)
	case own >= q.maxAppsPerUser(most):
		return fmt.Errorf("%w: Queue %s already has %d applications from user %s cannot accept submission of application: %s", ErrDenied, path, own, user, app)
	}
	return nil
}

func (q *queue) maxApps() int {
	awaitsNodes := q.conf.Guarantee[resource.Memory].Kind == queueconf.Absolute && q.share.partition.total == nothing
	if !q.conf.ScaleMaxApps || awaitsNodes {
		return q.conf.MaxApps
	}
	var part float32
	for _, s := range q.shares {
		part = max(part, s.limits().guaranteePart[resource.Memory])
	}
	return int(float32(q.conf.MaxApps) * part)
}

func (q *queue) maxAppsPerUser(most int) int {
	users := &q.conf.Users
	if !users.Limited || users.Factor < 0 {
		return most
	}
	return int(min(float32(most), float32(most)*(float32(users.MinimumPercent)/100)*users.Factor))
}

// SetPriority changes the application's priority, and returns it as capped.
func (s *Scheduler) SetPriority(a *App, by User, priority int32) (int32, error) {
	priority, err := s.checkPriority(a.ID, a.queue.conf, by, priority)
	if err != nil {
		return 0, err
	}
	a.priority = priority
	if a.stage == waiting {
		a.lineUpMaster()
	}
	a.rerank()
	return priority, nil
}

// Move takes the application and its containers to another leaf.
func (s *Scheduler) Move(a *App, name string) error {
	from, to := a.queue, s.queues.find(name)
	switch {
	case to == nil:
		return rejectf("The specified Queue: %s doesn't exist", name)
	case !to.conf.Leaf:
		return rejectf("The specified Queue: %s is not a Leaf Queue.", name)
	case to == from:
		return nil
	}
	if err := cmp.Or(checkLabelMove(a, to), to.checkAccepts(a.ID, a.user.name)); err != nil {
		return err
	}
	if s.partition.fair() {
		if err := checkFairMove(a, to); err != nil {
			return err
		}
	}
	if was := s.relocate(a, to); was == gated || was == waiting {
		s.passGates(a)
	}
	s.reopenGates(from, a.user)
	return nil
}
