package simulate

import (
	"maps"
	"math"
	"strings"
)

// traceReader builds a workload from the objects of a file.
type traceReader struct {
	*Workload
	known    map[string]bool // host names
	lastSize amounts         // which the next task most likely shares
}

func newTraceReader() *traceReader {
	return &traceReader{Workload: &Workload{}, known: map[string]bool{}}
}

// The priorities of MapReduce's maps and reduces.
const mapPriority, reducePriority = 20, 10

// The fields of an SLS master or task that are not resources.
var notResources = map[string]bool{
	"type": true, "host": true, "start.ms": true, "end.ms": true, "duration.ms": true, "priority": true,
	"execution.type": true, "allocation.id": true, "request.delay": true,
}

// addEntry takes one object of an SLS trace: a count of nodes, or a job.
func (r *traceReader) addEntry(entry object) {
	if entry.has("num.nodes") {
		for _, host := range numberedHosts(int(entry.number("num.nodes", 0, maxNodes)), int(entry.number("num.racks", 1, maxNodes))) {
			r.addHost(entry, host)
		}
		if !entry.has("job.tasks") {
			return
		}
	}
	tasks := entry.list("job.tasks")
	if len(tasks) == 0 {
		entry.fail("it has no job.tasks, num.nodes or apps")
		return
	}
	var mappers, reducers []task
	for _, fields := range tasks {
		t := r.readTask(fields)
		if fields.text("container.type", "map") == "reduce" {
			t.priority = reducePriority
			reducers = append(reducers, t)
		} else {
			mappers = append(mappers, t)
		}
	}
	r.add(entry, job{
		name: entry.text("job.id", ""), user: entry.text("job.user", "default"), queue: entry.text("job.queue.name", "default"),
		label:     entry.text("job.label.expression", ""),
		submitted: entry.millis("job.start.ms"), master: r.readSize(entry, "am."), stages: [][]task{mappers, reducers},
	}, max(entry.number("job.count", 1, maxJobs), 1))
}

func (r *traceReader) readTask(fields object) task {
	t := task{
		size: r.readSize(fields, "container."), count: max(fields.number("count", 1, math.MaxInt32), 1),
		priority: int32(fields.number("container.priority", mapPriority, math.MaxInt32)),
		delay:    fields.millis("container.request.delay"),
	}
	switch {
	case fields.has("container.duration.ms"):
		t.duration = fields.millis("container.duration.ms")
	case fields.has("duration.ms"):
		t.duration = fields.millis("duration.ms")
	default:
		t.duration = fields.millis("container.end.ms") - fields.millis("container.start.ms")
	}
	if t.duration <= 0 {
		fields.fail("a task needs container.duration.ms, or a container.end.ms after its container.start.ms")
	}
	if path := fields.text("container.host", ""); path != "" {
		slash := strings.LastIndexByte(path, '/')
		t.host = Host{"/" + strings.TrimPrefix(path[:max(slash, 0)], "/"), path[slash+1:]}
		r.addHost(fields, t.host)
	}
	if fields.text("container.execution.type", "") == "OPPORTUNISTIC" {
		r.notice("opportunistic containers are simulated as guaranteed ones")
	}
	return t
}

func (r *traceReader) readSize(fields object, prefix string) amounts {
	size := amounts{"memory-mb": 1024, "vcores": 1}
	for key := range fields.values {
		if name, ok := strings.CutPrefix(key, prefix); ok && !notResources[name] {
			size[name] = fields.number(key, 0, maxAmount)
		}
	}
	if !maps.Equal(size, r.lastSize) {
		r.lastSize = maps.Clone(size)
	}
	return r.lastSize
}

func (r *traceReader) addHost(from object, host Host) {
	switch {
	case r.known[host.Name]:
	case len(r.hosts) == maxNodes:
		from.fail("the workload is over the limit of %d nodes", maxNodes)
	default:
		r.known[host.Name] = true
		r.hosts = append(r.hosts, host)
	}
}
