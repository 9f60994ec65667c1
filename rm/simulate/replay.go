package simulate

import (
	"cmp"
	"container/heap"
	"context"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
	"github.com/bobbin-yarn/bobbin/rm/scheduler"
)

// Setup is a cluster to replay a workload on.
type Setup struct {
	Name      string
	Queues    *queueconf.Tree
	Hosts     []Host
	Labels    []Label // that have passed [CheckLabels]
	NodeSize  resource.Vector
	Heartbeat time.Duration               // locality delays are counted in it
	User      func(string) scheduler.User // adds the groups that placement rules and ACLs look at
}

// patience is how long the replay waits for the scheduler's own timers once no task runs and no job is to come.
const patience = time.Hour

// epoch is the fake clock's start.
var epoch = time.Unix(1e9, 0)

type replay struct {
	Setup
	sched  *scheduler.Scheduler
	result *Result
	now    time.Duration
	events events
	asking []*request // whose asks have changed
	grants []scheduler.Grant
	runs   []*run

	progressed time.Duration // when a job last came or a task last ended
	longest    time.Duration // of the delays so far
}

// Replay runs the workload to its end, or until nothing more can start or finish.
func Replay(ctx context.Context, w *Workload, setup Setup) (*Result, error) {
	r := &replay{
		Setup:  setup,
		sched:  scheduler.New(setup.Queues, scheduler.Options{HeartbeatInterval: setup.Heartbeat}),
		result: newResult(setup),
	}
	r.addNodes()
	r.submitFrom(w.jobs)
	for lastEvent, more := r.now, true; more; more = r.advance(lastEvent) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for len(r.events) > 0 && r.events[0].at <= r.now {
			heap.Pop(&r.events).(event).happen()
			lastEvent = r.now
		}
		r.preempt()
		r.schedule()
	}
	for _, run := range r.runs {
		if !run.ended {
			run.queue.unfinished(cmp.Or(r.sched.Why(r.clock(), run.app), "its tasks are preempted again and again"))
		}
	}
	return r.result, nil
}

func (r *replay) clock() time.Time { return epoch.Add(r.now) }

// submitFrom keeps one submission at a time among the events.
func (r *replay) submitFrom(jobs []job) {
	if len(jobs) > 0 {
		r.after(jobs[0].submitted-r.now, func() {
			r.progressed = r.now
			r.submit(&jobs[0])
			r.submitFrom(jobs[1:])
		})
	}
}

// advance moves the clock to whatever is due next, and reports whether there is anything.
func (r *replay) advance(lastEvent time.Duration) bool {
	next, found := lastEvent+patience, len(r.events) > 0
	if found {
		next = r.events[0].at
	}
	for _, timer := range []func() (time.Time, bool){r.sched.NextWake, r.sched.NextPreemption} {
		if at, set := timer(); set && at.Sub(epoch) < next {
			next, found = max(at.Sub(epoch), r.now+time.Millisecond), true
		}
	}
	r.now = next
	return found && !r.goesInCircles()
}

// goesInCircles reports whether preemption has long killed every task before its end.
func (r *replay) goesInCircles() bool {
	const tries = 10
	return r.Queues.Preemption.Enabled && (r.now-r.progressed-patience)/tries > r.longest
}

func (r *replay) schedule() {
	for r.sendAsks(); r.sched.Due(r.clock()); r.sendAsks() {
		r.grants = r.sched.Schedule(r.clock(), scheduler.SliceSteps, r.grants[:0])
		for _, grant := range r.grants {
			grant.Container.App.Owner.(*run).granted(grant.Container)
		}
	}
}

func (r *replay) preempt() {
	_, kill := r.sched.Preempt(r.clock())
	for _, c := range kill {
		c.App.Owner.(*run).preempted(c)
	}
}

func (r *replay) after(delay time.Duration, happen func()) {
	r.longest = max(r.longest, delay)
	heap.Push(&r.events, event{r.now + delay, happen})
}

type event struct {
	at     time.Duration
	happen func()
}

// events is a heap, the earliest first.
type events []event

func (e events) Len() int           { return len(e) }
func (e events) Less(i, j int) bool { return e[i].at < e[j].at }
func (e events) Swap(i, j int)      { e[i], e[j] = e[j], e[i] }
func (e *events) Push(x any)        { *e = append(*e, x.(event)) }
func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
