package simulate

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/scheduler"
)

// run plays one job's master. It asks for a stage at a time, and again for what is preempted.
type run struct {
	*replay
	job        *job
	app        *scheduler.App
	queue      *Queue
	masterAsk  scheduler.Ask
	label      string // of its tasks
	attempt    int32
	master     *scheduler.Container
	started    bool
	ended      bool
	stages     [][]*request // the first is under way
	unfinished int64        // of the first stage's tasks
	running    map[*scheduler.Container]*batch
}

func (r *replay) submit(j *job) {
	submission := scheduler.Submission{
		ID:   ids.App{Cluster: epoch.UnixMilli(), Number: int32(len(r.runs) + 1)},
		User: r.User(j.user), Name: j.name, Queue: j.queue, Priority: j.priority,
	}
	u := &run{replay: r, job: j, running: map[*scheduler.Container]*batch{}}
	placement, err := r.sched.Place(submission)
	if err == nil {
		err = u.plan(placement.Queue)
	}
	if err == nil {
		u.app, err = r.sched.Admit(submission, placement)
	}
	if err != nil {
		queue := r.result.queue(cmp.Or(placement.Queue, j.queue))
		queue.Jobs++
		queue.unfinished(err.Error())
		return
	}
	u.app.Owner, u.queue = u, r.result.queue(u.app.Queue())
	u.queue.Jobs++
	r.runs = append(r.runs, u)
	if placement.Lifetime > 0 {
		r.after(placement.Lifetime, func() { u.end(scheduler.Killed) })
	}
	u.startAttempt()
}

// plan turns the job's tasks into requests that the queue accepts.
func (u *run) plan(queue string) (err error) {
	u.masterAsk = scheduler.Ask{Place: scheduler.Anywhere, Count: 1, Relax: true}
	u.masterAsk.Label, u.label = u.labelsIn(queue)
	if u.masterAsk.Size, err = u.normalize(u.job.master, u.masterAsk.Label, queue); err != nil {
		return err
	}
	for _, tasks := range u.job.stages {
		var stage []*request
		requests := map[requestKey]*request{}
		for _, t := range tasks {
			key := requestKey{priority: t.priority, delay: t.delay}
			if key.size, err = u.normalize(t.size, u.label, queue); err != nil {
				return err
			}
			if u.job.estimated {
				t.count = int64(math.Round(float64(t.count+1)*float64(t.size["memory-mb"])/float64(key.size[resource.Memory]))) - 1
			}
			if requests[key] == nil {
				requests[key] = newRequest(u, key, int64(len(stage)))
				stage = append(stage, requests[key])
			}
			requests[key].batches = append(requests[key].batches, &batch{request: requests[key], host: t.host, duration: t.duration, waiting: max(t.count, 0)})
		}
		if len(stage) > 0 {
			u.stages = append(u.stages, stage)
		}
	}
	return nil
}

func (u *run) normalize(size amounts, label, queue string) (resource.Vector, error) {
	ask := scheduler.Ask{Place: scheduler.Anywhere, Count: 1, Relax: true, Label: label}
	for name, amount := range size {
		i, known := u.Queues.Types.Index(name)
		if !known {
			return ask.Size, fmt.Errorf("the configuration has no resource type %q", name)
		}
		ask.Size[i] = amount
	}
	most := u.sched.MaxAllocation(queue, true)
	if u.job.estimated {
		ask.Size = ask.Size.Min(most)
	}
	err := u.sched.Normalize(&ask, queue, most)
	return ask.Size, err
}

func (u *run) startAttempt() {
	u.attempt++
	u.sched.StartAttempt(u.app, u.app.ID.Attempt(u.attempt), []scheduler.Ask{u.masterAsk}, nil)
}

func (u *run) granted(c *scheduler.Container) {
	u.queue.change(u.now, c.Size()[resource.Memory])
	if !c.Master {
		u.startTask(c)
		return
	}
	u.master = c
	if u.started { // The new master takes up where a preempted one left off.
		for _, q := range u.stages[0] {
			q.askAgain()
		}
		u.taskEnded(0)
		return
	}
	u.started = true
	u.queue.startWaits = append(u.queue.startWaits, u.now-u.job.submitted)
	u.startStage()
}

func (u *run) startStage() {
	if len(u.stages) == 0 {
		u.end(scheduler.Finished)
		return
	}
	for _, q := range u.stages[0] {
		for _, b := range q.batches {
			u.unfinished += max(b.waiting, 1)
		}
		u.after(q.delay, q.open)
	}
}

func (u *run) startTask(c *scheduler.Container) {
	b := u.stages[0][c.RequestID].take(c.Node.ID.Host)
	u.running[c] = b
	u.queue.Containers++
	u.queue.containerWait += (u.now - b.since).Seconds()
	u.after(b.duration, func() {
		if u.running[c] != nil {
			u.release(c)
			u.taskEnded(1)
		}
	})
}

func (u *run) taskEnded(count int64) {
	if count > 0 {
		u.progressed = u.now
	}
	if u.unfinished -= count; u.unfinished == 0 && u.master != nil {
		u.stages = u.stages[1:]
		u.startStage()
	}
}

func (u *run) release(c *scheduler.Container) {
	delete(u.running, c)
	u.queue.change(u.now, -c.Size()[resource.Memory])
	u.sched.Release(c)
}

func (u *run) preempted(c *scheduler.Container) {
	switch b := u.running[c]; {
	case b != nil:
		u.queue.Preempted++
		u.release(c)
		b.request.add(b, 1)
	case c == u.master:
		u.queue.Preempted++
		for _, task := range u.held() {
			u.preempted(task)
		}
		u.release(c)
		u.master = nil
		u.startAttempt()
	}
}

// held lists the running tasks in a repeatable order.
func (u *run) held() []*scheduler.Container {
	return slices.SortedFunc(maps.Keys(u.running), func(a, b *scheduler.Container) int { return a.ID.Compare(b.ID) })
}

func (u *run) end(outcome scheduler.Outcome) {
	if u.ended {
		return
	}
	for _, c := range u.held() {
		u.release(c)
	}
	if u.master != nil {
		u.release(u.master)
	}
	u.sched.Remove(u.app, outcome)
	u.ended, u.master, u.stages, u.running = true, nil, nil, nil
	if outcome == scheduler.Killed {
		u.queue.unfinished("it reached its queue's limit on lifetime")
	} else {
		u.queue.jobTimes = append(u.queue.jobTimes, u.now-u.job.submitted)
	}
}
