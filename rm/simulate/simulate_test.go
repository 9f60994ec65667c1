package simulate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/conf/conftest"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
	"github.com/bobbin-yarn/bobbin/rm/scheduler"
)

// replayOn runs a workload on nodes of 10 GiB, shared equally by the queues etl and adhoc.
func replayOn(t testing.TB, text string, nodes int, settings ...string) *Result {
	t.Helper()
	return replayLabelled(t, text, nodes, nil, settings...)
}

func replayLabelled(t testing.TB, text string, nodes int, labels []Label, settings ...string) *Result {
	t.Helper()
	values := map[string]string{}
	for _, setting := range append([]string{
		"root.queues=etl,adhoc", "root.etl.capacity=50", "root.adhoc.capacity=50", "maximum-am-resource-percent=0.5",
	}, settings...) {
		key, value, _ := strings.Cut(setting, "=")
		if !strings.HasPrefix(key, "yarn.") {
			key = "yarn.scheduler.capacity." + key
		}
		values[key] = value
	}
	queues, err := queueconf.Load(conftest.New(t, values), resource.Types{})
	must(t, err)
	workload, err := read(strings.NewReader(text))
	must(t, err)
	hosts, err := workload.Hosts(nodes)
	must(t, err)
	result, err := Replay(t.Context(), workload, Setup{
		Name: "test", Queues: queues, Hosts: hosts, Labels: labels, NodeSize: resource.Of(10240, 10), Heartbeat: time.Second,
		User: func(name string) scheduler.User { return scheduler.User{Name: name} },
	})
	must(t, err)
	return result
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestAReplayEndsWherePreemptionLetsNoTaskFinish(t *testing.T) {
	const rules = "yarn.resourcemanager.monitor.capacity.preemption."
	result := replayOn(t, `{"job.queue.name": "adhoc", "job.tasks": [{"container.duration.ms": 100000, "container.memory-mb": 8192}]}
		{"job.queue.name": "etl", "am.memory-mb": 6144, "job.tasks": [{"container.duration.ms": 1000}]}`, 1,
		"root.etl.maximum-capacity=50", "yarn.resourcemanager.scheduler.monitor.enable=true", rules+"total_preemption_per_round=1")
	want(t, "the trouble", result.Queues["root.adhoc"].Trouble, "its tasks are preempted again and again")
}

func slsJob(queue string, startSeconds, tasks, seconds int) string {
	return fmt.Sprintf(`{"job.queue.name": %q, "job.start.ms": %d, "job.tasks": [{"count": %d, "container.duration.ms": %d}]}`,
		queue, startSeconds*1000, tasks, seconds*1000)
}

const (
	etlMayBorrow = "root.etl.user-limit-factor=2"
	preemption   = "yarn.resourcemanager.scheduler.monitor.enable=true"
)

func TestAMaximumTradesOneQueuesTimeForAnothersWait(t *testing.T) {
	trace := slsJob("etl", 0, 18, 100) + slsJob("adhoc", 10, 4, 5)

	free := replayOn(t, trace, 1, etlMayBorrow)
	want(t, "etl's peak", free.Queues["root.etl"].PeakMB(), 10240)
	want(t, "adhoc's wait behind etl's first wave", free.Queues["root.adhoc"].StartWait(1), 90*time.Second)

	capped := replayOn(t, trace, 1, etlMayBorrow, "root.etl.maximum-capacity=50")
	want(t, "adhoc's wait", capped.Queues["root.adhoc"].StartWait(1), 0)
	want(t, "etl's time for five waves of four", capped.Queues["root.etl"].JobTime(1), 500*time.Second)
	want(t, "etl's mean task wait", capped.Queues["root.etl"].ContainerWait().Round(time.Second), 178*time.Second) // (4×(100+200+300) + 2×400) ÷ 18
}

func TestPreemptedTasksRunAgain(t *testing.T) {
	result := replayOn(t, slsJob("etl", 0, 9, 1000)+slsJob("adhoc", 10, 4, 5), 1, etlMayBorrow, preemption)
	etl, adhoc := result.Queues["root.etl"], result.Queues["root.adhoc"]
	if etl.Preempted == 0 || etl.Containers != 9+etl.Preempted || etl.Unfinished != 0 || adhoc.JobTime(1) > 5*time.Minute {
		t.Errorf("etl ran %d tasks and lost %d; adhoc took %v", etl.Containers, etl.Preempted, adhoc.JobTime(1))
	}
}

func TestAnSLSTraceWithHostsStagesAndQuotedNumbers(t *testing.T) {
	result := replayOn(t, "\ufeff"+`{"num.nodes": 2, "num.racks": "2"}`+"\r\n"+`{
		"am.type": "mapreduce", "job.start.ms": "5000", "job.queue.name": "etl", "job.count": "2", "am.memory-mb": "2048",
		"job.tasks": [
			{"container.host": "/rack9/far", "container.start.ms": "100", "container.end.ms": "3100", "container.type": "map"},
			{"container.duration.ms": 4000, "container.type": "reduce", "container.memory-mb": 3072, "container.request.delay": 500}]}`, 0)
	etl := result.Queues["root.etl"]
	want(t, "nodes", result.Nodes, 3)
	want(t, "tasks", etl.Containers, 4)
	want(t, "peak", etl.PeakMB(), 2*(2048+3072))
	want(t, "a job's time", etl.JobTime(1), 7500*time.Millisecond)
}

func TestAnApplicationListKeepsEachApplicationsMemoryAndTime(t *testing.T) {
	result := replayOn(t, `{"apps": {"app": [
		{"queue": "root.etl", "user": "ann", "priority": -1, "startedTime": 1700000000000, "launchTime": 1700000030000,
		 "finishedTime": 1700000130000, "memorySeconds": 1228800, "vcoreSeconds": 800},
		{"queue": "adhoc", "startedTime": 1700000001000, "finishedTime": 0, "elapsedTime": 20000, "memorySeconds": 20480, "vcoreSeconds": 20},
		{"queue": "adhoc", "startedTime": 1700000002000, "finishedTime": 1700000002001, "memorySeconds": 0, "vcoreSeconds": 0}]}}`, 4)
	want(t, "the peak of eight containers of 1536 MB", result.Queues["root.etl"].PeakMB(), 12288)
	want(t, "their time", result.Queues["root.etl"].JobTime(1), 100*time.Second)
	want(t, "a lone master's time", result.Queues["root.adhoc"].JobTime(1), 20*time.Second)
	want(t, "adhoc's jobs", result.Queues["root.adhoc"].Jobs, 1)
}

func TestJobsThatCannotFinishAreExplainedAsText(t *testing.T) {
	const tooLarge = `{"job.queue.name": "adhoc", "job.tasks": [{"container.duration.ms": 1, "container.memory-mb": 8192}]}`
	results := []*Result{replayOn(t, slsJob("<b>\\x", 0, 1, 1)+tooLarge+slsJob("etl", 0, 1, 100), 1,
		"root.adhoc.maximum-capacity=50", "root.etl.maximum-application-lifetime=10", preemption)}
	var table, page strings.Builder
	must(t, WriteTable(&table, results))
	must(t, WritePage(&page, results))
	for _, text := range []string{"unknown queue", "root.adhoc.maximum-capacity", "limit on lifetime"} {
		if !strings.Contains(table.String(), text) || !strings.Contains(page.String(), text) {
			t.Errorf("no %q in:\n%s", text, &table)
		}
	}
	if strings.Contains(page.String(), "<b>\\x") || !strings.Contains(page.String(), "<polyline") {
		t.Errorf("the page is:\n%s", &page)
	}
}

func TestBadWorkloadsNameTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		``:                                "no jobs",
		`{"apps": null}`:                  "no jobs",
		`<apps/>`:                         "invalid character",
		`{"num.nodes": 1} {"jobID": "x"}`: "JSON object 2: it has no job.tasks",
		`{"num.nodes": 1e9}`:              `num.nodes is "1e9"`,
		`{"job.tasks": [{"count": 2}]}`:   "needs container.duration.ms",
		`{"job.tasks": ["x"]}`:            "not a list of objects",
		`{"job.count": 1000000, "job.tasks": [{"duration.ms": 1, "count": 2000000000}]}`: "over the limit",
	} {
		if _, err := read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", text, err, cause)
		}
	}
}

// randomTrace returns a trace, and the MB-seconds of its tasks.
func randomTrace(random *rand.Rand, jobs, tasksPerJob, nodes int) (string, float64) {
	var text strings.Builder
	var work float64
	fmt.Fprintf(&text, `{"num.nodes": %d, "num.racks": 2}`, nodes)
	for i := range jobs {
		fmt.Fprintf(&text, `{"job.queue.name": %q, "job.user": "u%d", "job.start.ms": %d, "job.tasks": [`,
			[]string{"etl", "adhoc"}[random.IntN(2)], random.IntN(5), i*2000)
		for task := range tasksPerJob {
			host, memory, seconds := random.IntN(nodes), 1024*(1+random.IntN(2)), 1+random.IntN(60)
			fmt.Fprintf(&text, `%s{"container.host": "/rack%d/node%d", "container.memory-mb": %d, "container.duration.ms": %d, "container.type": %q}`,
				strings.Repeat(",", min(task, 1)), host%2, host, memory, seconds*1000, []string{"map", "reduce"}[task%5/4])
			work += float64(memory * seconds)
		}
		text.WriteString("]}\n")
	}
	return text.String(), work
}

func TestRandomTracesRunEveryTaskAndGiveAllRoomBack(t *testing.T) {
	for seed := range uint64(24) {
		trace, work := randomTrace(rand.New(rand.NewPCG(seed, 1)), 12, 15, 3)
		settings := [][]string{
			nil, {etlMayBorrow, preemption},
			{"yarn.resourcemanager.scheduler.class=org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler"},
		}[seed%3]
		result := replayOn(t, trace, 0, settings...)
		var tasks int
		var held float64
		for name, q := range result.Queues {
			tasks += q.Containers - q.Preempted
			held += q.MeanMB(result.Length(), 1)[0] * result.Length().Seconds()
			if left := q.use[len(q.use)-1].memoryMB; q.Unfinished > 0 || left != 0 {
				t.Errorf("seed %d: %s still holds %d MB: %s", seed, name, left, q.Trouble)
			}
		}
		if tasks != 12*15 || held < work || held > math.Ceil(float64(result.MemoryMB)*result.Length().Seconds()) {
			t.Errorf("seed %d: %d tasks ran, holding %.0f MB-seconds for work of %.0f", seed, tasks, held, work)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"num.nodes": 2}` + slsJob("etl", 1, 2, 3))
	f.Add(`{"apps": {"app": [{"startedTime": 1, "finishedTime": 2, "memorySeconds": 3, "vcoreSeconds": 4}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if w, err := read(strings.NewReader(text)); err == nil && (w.jobs[0].submitted != 0 || w.containers > maxContainers) {
			t.Errorf("accepted %d containers from %v on", w.containers, w.jobs[0].submitted)
		}
	})
}

// Each container is listed by itself and wants a host, which is the costliest form of trace.
func BenchmarkMillionContainers(b *testing.B) {
	trace, _ := randomTrace(rand.New(rand.NewPCG(1, 1)), 5000, 200, 500)
	for b.Loop() {
		replayOn(b, trace, 0, etlMayBorrow)
	}
}
