package simulate

import (
	"maps"
	"slices"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// Result is how a workload fared on one setup.
type Result struct {
	Name     string
	Nodes    int
	MemoryMB int64 // of all nodes
	Queues   map[string]*Queue
}

// Queue is how the jobs of one queue fared.
type Queue struct {
	Jobs, Unfinished      int // rejected jobs count in both
	Containers, Preempted int
	Trouble               string // why the first unfinished job is so

	startWaits, jobTimes []time.Duration // from submission to the master's grant, and to the end
	containerWait        float64         // seconds, of all tasks
	use                  []level
}

// level is the memory that a queue holds from some time on.
type level struct {
	from     time.Duration
	memoryMB int64
}

func newResult(setup Setup) *Result {
	nodes := len(setup.Hosts)
	return &Result{Name: setup.Name, Nodes: nodes, MemoryMB: int64(nodes) * setup.NodeSize[resource.Memory], Queues: map[string]*Queue{}}
}

func (r *Result) queue(name string) *Queue {
	if r.Queues[name] == nil {
		r.Queues[name] = &Queue{use: []level{{}}}
	}
	return r.Queues[name]
}

func (q *Queue) unfinished(why string) {
	if q.Unfinished++; q.Trouble == "" {
		q.Trouble = why
	}
}

func (q *Queue) change(now time.Duration, memoryMB int64) {
	if last := q.use[len(q.use)-1]; last.from != now {
		q.use = append(q.use, level{now, last.memoryMB})
	}
	q.use[len(q.use)-1].memoryMB += memoryMB
}

// Length is the time from the first submission to the last change in any queue.
func (r *Result) Length() (length time.Duration) {
	for _, q := range r.Queues {
		length = max(length, q.use[len(q.use)-1].from)
	}
	return length
}

// StartWait is the wait from submission to the master's grant that the fraction of jobs did not exceed.
func (q *Queue) StartWait(fraction float64) time.Duration { return quantile(q.startWaits, fraction) }

// JobTime is like StartWait, for the time from submission to the end.
func (q *Queue) JobTime(fraction float64) time.Duration { return quantile(q.jobTimes, fraction) }

// ContainerWait is the mean time from a task's ask to its grant.
func (q *Queue) ContainerWait() time.Duration {
	return time.Duration(q.containerWait / float64(max(q.Containers, 1)) * float64(time.Second))
}

// PeakMB is the most memory that the queue held.
func (q *Queue) PeakMB() (peak int64) {
	for _, l := range q.use {
		peak = max(peak, l.memoryMB)
	}
	return peak
}

// MeanMB divides a length of time into equal parts, and returns the mean memory held in each.
func (q *Queue) MeanMB(length time.Duration, parts int) []float64 {
	means := make([]float64, parts)
	width := float64(max(length, 1)) / float64(parts)
	for i, l := range q.use {
		from, to := float64(l.from)/width, float64(parts)
		if i+1 < len(q.use) {
			to = min(to, float64(q.use[i+1].from)/width)
		}
		for part := int(from); float64(part) < to; part++ {
			means[part] += float64(l.memoryMB) * (min(to, float64(part+1)) - max(from, float64(part)))
		}
	}
	return means
}

func quantile(values []time.Duration, fraction float64) time.Duration {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[min(int(fraction*float64(len(values))), len(values)-1)]
}

// queueNames lists the queues of any of the results.
func queueNames(results []*Result) []string {
	var names []string
	for _, r := range results {
		names = slices.AppendSeq(names, maps.Keys(r.Queues))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
