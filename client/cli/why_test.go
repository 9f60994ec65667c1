package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/conf/conftest"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/nm"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/rm"
)

type (
	values     = map[string]string
	submission = pb.ApplicationSubmissionContext
)

// A site is a ResourceManager whose files a test may edit, and the nodes that the test adds.
type site struct {
	*cluster
	dir   string
	files map[string]values
	nodes int
}

const (
	capacity     = conf.CapacityPrefix
	capacityFile = "capacity-scheduler.xml"
	siteFile     = "yarn-site.xml"
)

// newSite has the queues adhoc, with a quarter of the cluster, and etl. Only the given settings limit them.
func newSite(t *testing.T, settings values) *site {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	s := &site{cluster: &cluster{t: t, ctx: ctx}, dir: t.TempDir(), files: map[string]values{
		siteFile: {conf.RMSettleTime.Name(): "600000", conf.RMSilentBeats.Name(): "600", conf.LabelStore.Name(): "file://" + t.TempDir()},
		capacityFile: {
			capacity + "root.queues": "adhoc,etl", capacity + "root.adhoc.capacity": "25", capacity + "root.etl.capacity": "75",
			capacity + "maximum-am-resource-percent": "10", capacity + "user-limit-factor": "-1",
		},
	}}
	for _, key := range conf.RMAddresses() {
		s.set(siteFile, key.Name(), "127.0.0.1:0")
	}
	s.set(capacityFile, capacity+"root.queues", "adhoc,etl")
	for key, value := range settings {
		switch {
		case strings.HasPrefix(key, capacity):
			s.set(capacityFile, key, value)
		case strings.HasSuffix(key, ".xml"):
			must(t, os.WriteFile(filepath.Join(s.dir, key), []byte(value), 0o600))
		default:
			s.set(siteFile, key, value)
		}
	}
	cfg, err := conf.Load(ctx, s.dir, conf.ResourceManager)
	must(t, err)
	daemon, err := rm.Start(ctx, cfg, slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(func() { must(t, daemon.Wait()) })
	maps.Copy(s.files[siteFile], daemon.Addresses())
	s.cfg = conftest.New(t, s.files[siteFile])
	s.rm = client.New(client.RMEndpoint(s.cfg, conf.RMAddress), hadooprpc.ClientOptions{}, nil)
	t.Cleanup(func() { s.rm.Close() })
	return s
}

func (s *site) set(file, key, value string) {
	s.files[file][key] = value
	must(s.t, conf.WriteSite(filepath.Join(s.dir, file), s.files[file]))
}

// addNode starts a NodeManager with 8 GiB and 8 vcores. The n-th is the host 127.0.1.n.
func (s *site) addNode(settings values) {
	s.nodes++
	all, dir := maps.Clone(s.files[siteFile]), s.t.TempDir()
	maps.Copy(all, values{
		"yarn.nodemanager.hostname": fmt.Sprint("127.0.1.", s.nodes), "yarn.nodemanager.webapp.address": "127.0.0.1:0",
		"yarn.nodemanager.local-dirs": dir + "/local", "yarn.nodemanager.log-dirs": dir + "/logs", "yarn.nodemanager.disk-health-checker.enable": "false",
		conf.NodeMemoryMB.Name(): "8192", conf.NodeVCores.Name(): "8",
	})
	maps.Copy(all, settings)
	cfg, err := conf.Load(s.ctx, conftest.Dir(s.t, all), conf.NodeManager)
	must(s.t, err)
	daemon, err := nm.Start(s.ctx, cfg, slog.New(slog.DiscardHandler))
	must(s.t, err)
	s.t.Cleanup(func() { must(s.t, daemon.Wait()) })
	select {
	case <-daemon.Registered():
	case <-s.ctx.Done():
		s.t.Fatal("the node did not register")
	}
}

// submit submits a job whose master sleeps, and returns a check of whether it has started.
func (s *site) submit(queue string, gib int64, tweaks ...func(*submission)) (started func() bool) {
	var err error
	s.app, _, err = s.rm.NewApplication(s.ctx)
	must(s.t, err)
	mark := filepath.Join(s.dir, s.app.String())
	job := &submission{
		ApplicationId: s.app.Proto(), Queue: &queue, Resource: &pb.Resource{Memory: new(gib << 10), VirtualCores: new(int32(1))},
		AmContainerSpec: &pb.ContainerLaunchContext{Command: []string{": >" + mark + "; exec sleep 600"}},
	}
	for _, tweak := range tweaks {
		tweak(job)
	}
	must(s.t, s.rm.Submit(s.ctx, job))
	return func() bool { _, err := os.Stat(mark); return err == nil }
}

func (s *site) until(what string, done func() bool) {
	s.t.Helper()
	for pace := client.NewPace(100 * time.Millisecond); !done(); {
		if pace.Wait(s.ctx) != nil {
			s.t.Fatalf("%s never happened", what)
		}
	}
}

// second runs a job on a new node, and then submits one more of 1 GiB.
func (s *site) second(gib int64, tweaks ...func(*submission)) func() bool {
	s.addNode(nil)
	s.until("the first job's start", s.submit("adhoc", gib, tweaks...))
	return s.submit("adhoc", 1)
}

// shunning starts a master that wants a container anywhere but on the first host, and returns a check of whether it has one.
func (s *site) shunning() func() bool {
	app, token, err := s.rm.SubmitUnmanaged(s.ctx, &submission{Queue: new("adhoc")})
	must(s.t, err)
	s.app = app
	master := client.NewMaster(client.MasterOptions{Scheduler: client.RMEndpoint(s.cfg, conf.RMSchedulerAddress), Token: token})
	s.t.Cleanup(func() { master.Close() })
	_, err = master.Register(s.ctx)
	must(s.t, err)
	master.Blacklist("127.0.1.1", true)
	master.Ask(client.Ask{Size: &pb.Resource{Memory: new(int64(1024))}, Count: 1})
	return func() bool {
		reply, err := master.Allocate(s.ctx, 0)
		must(s.t, err)
		return len(reply.GetAllocatedContainers()) > 0
	}
}

func onHost(host string, relax bool) func(*submission) {
	return func(job *submission) {
		job.AmContainerResourceRequest = []*pb.ResourceRequest{
			{ResourceName: new("*"), Capability: job.Resource, RelaxLocality: &relax}, {ResourceName: &host},
			{ResourceName: new("/default-rack"), RelaxLocality: &relax},
		}
	}
}

func withGPU(job *submission) {
	job.Resource.ResourceValueMap = []*pb.ResourceInformation{{Key: new("yarn.io/gpu"), Value: new(int64(1))}}
}

func labelled(job *submission) { job.NodeLabelExpression = new("gpu") }

// advice is what bobbin why --json prints.
type advice struct {
	ApplicationID, Cause, Explanation, Setting, File string
	Waiting                                          bool
}

func (s *site) why() (a advice) {
	must(s.t, json.Unmarshal([]byte(s.want("why $APP --json")), &a))
	return a
}

// refreshed sets the suggested key in the suggested file.
func refreshed(value string) func(*site, advice) {
	return func(s *site, a advice) {
		s.set(a.File, a.Setting, value)
		s.want("rmadmin -refreshQueues")
	}
}

// onNewNode starts a node with the suggested key.
func onNewNode(value string) func(*site, advice) {
	return func(s *site, a advice) { s.addNode(values{a.Setting: value}) }
}

func anotherNode(s *site, _ advice) { s.addNode(nil) }

func TestWhyNamesTheCauseAndItsCureWorks(t *testing.T) {
	t.Parallel()
	type started = func() bool
	second := func(gib int64) func(*site) started { return func(s *site) started { return s.second(gib) } }
	labels := values{conf.LabelsOn.Name(): "true", capacity + "root.etl.accessible-node-labels.gpu.capacity": "100"}
	const dominant = capacity + "resource-calculator"
	fair := `<allocations><queue name="adhoc"><maxAMShare>-1</maxAMShare><maxResources>%d%%</maxResources></queue></allocations>`

	for name, c := range map[string]struct {
		settings    values
		scene       func(*site) started
		cause, text string
		cure        func(*site, advice)
	}{
		"no nodes": {nil, func(s *site) started { return s.submit("adhoc", 1) }, "no-nodes", "Start a NodeManager", anotherNode},
		"too large": {nil, func(s *site) started {
			s.addNode(values{conf.NodeMemoryMB.Name(): "2048"})
			return s.submit("adhoc", 3)
		}, "no-node-large-enough", "the most that nodes have is 2048 MB", onNewNode("4096")},
		"vcores": {values{dominant: "DominantResourceCalculator", conf.MaxAllocationVCores.Name(): "8"}, func(s *site) started {
			return s.second(1, func(job *submission) { job.Resource.VirtualCores = new(int32(8)) })
		}, "resource-used-up", "there is memory on 1 node, but not enough vcores", onNewNode("1")},
		"GPUs": {values{dominant: "DominantResourceCalculator", conf.ResourceTypes.Name(): "yarn.io/gpu"}, func(s *site) started {
			s.addNode(values{conf.NodeResourceAmount.For("yarn.io/gpu").Name(): "1"})
			s.until("the first job's start", s.submit("etl", 1, withGPU))
			return s.submit("adhoc", 1, withGPU)
		}, "resource-used-up", "but not enough yarn.io/gpu", onNewNode("1")},
		"queue maximum": {values{capacity + "root.adhoc.maximum-capacity": "50"}, second(4),
			"queue-maximum", "queue root.adhoc holds 4096 MB, and its maximum is 4096 MB; application_", refreshed("75")},
		"user limit": {values{capacity + "user-limit-factor": "1"}, second(3),
			"user-limit", "holds 3072 MB in queue root.adhoc, and the user limit is 2048 MB", refreshed("2")},
		"masters' share": {values{capacity + "maximum-am-resource-percent": "0.1"}, second(1),
			"am-share", "hold 1024 MB and may hold 1024 MB", refreshed("1")},
		"application count": {values{capacity + "max-parallel-apps": "9", capacity + "root.adhoc.max-parallel-apps": "1"}, second(1),
			"application-count", "queue root.adhoc runs 1 application", refreshed("2")},
		"label without nodes": {labels, func(s *site) started {
			s.addNode(nil)
			s.want("rmadmin -addToClusterNodeLabels gpu")
			return s.submit("etl", 1, labelled)
		}, "label", "-replaceLabelsOnNode HOST=gpu", func(s *site, _ advice) { s.want("rmadmin -replaceLabelsOnNode 127.0.1.1=gpu") }},
		"label without capacity": {values{conf.LabelsOn.Name(): "true"}, func(s *site) started {
			s.addNode(nil)
			s.want("rmadmin -addToClusterNodeLabels gpu")
			s.want("rmadmin -replaceLabelsOnNode 127.0.1.1=gpu")
			return s.submit("adhoc", 1, labelled)
		}, "label", "queue root.adhoc has no capacity for the label gpu", refreshed("100")},
		"preferred host": {values{conf.RMHeartbeatInterval.Name(): "600000"}, func(s *site) started {
			s.addNode(nil)
			s.until("the first job's start", s.submit("etl", 8))
			s.addNode(nil)
			return s.submit("adhoc", 1, onHost("127.0.1.1", true))
		}, "locality", "holds out for them", refreshed("0")},
		"required host": {nil, func(s *site) started {
			s.addNode(nil)
			return s.submit("adhoc", 1, onHost("127.0.1.2", false))
		}, "locality", "takes only the hosts or racks that it names", anotherNode},
		"blacklist": {nil, func(s *site) started { s.addNode(nil); return s.shunning() }, "blacklist", "Add a node", anotherNode},
		"full":      {nil, second(8), "cluster-full", "containers hold 8192 MB of 8192 MB; application_", onNewNode("1024")},
		"others ahead": {nil, func(s *site) started {
			s.second(8)
			return s.submit("adhoc", 1)
		}, "others-ahead", "Others are ahead, first of all application_", onNewNode("2048")},
		"Fair maximum": {values{conf.SchedulerClass.Name(): "FairScheduler", "fair-scheduler.xml": fmt.Sprintf(fair, 50)}, second(4),
			"queue-maximum", "Raise <maxResources> of queue root.adhoc", func(s *site, a advice) {
				must(s.t, os.WriteFile(a.File, fmt.Appendf(nil, fair, 100), 0o600))
			}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, c.settings)
			started := c.scene(s)
			if started() {
				t.Fatal("the job did not wait")
			}
			a := s.why()
			if !a.Waiting || a.Cause != c.cause || !strings.Contains(a.Explanation, c.text) || a.ApplicationID != s.app.String() {
				t.Fatalf("got %+v, want the cause %s and %q", a, c.cause, c.text)
			}
			for _, line := range []string{"why $APP", "why", "application -status $APP"} {
				s.want(line, s.app.String(), c.text)
			}
			c.cure(s, a)
			s.until("the job's start", started)
		})
	}
}

func TestWhyOfApplicationsThatDoNotWait(t *testing.T) {
	s := newSite(t, nil)
	s.want("why", "No application is waiting.")
	s.submit("adhoc", 1)
	s.want("application -kill $APP")
	s.want("why $APP", "is KILLED in root.adhoc.\nIt is not waiting for anything.")
	s.app = ids.App{Cluster: 1, Number: 1}
	for line, want := range map[string]int{"why $APP": statusFault, "why application_x": statusFault, "why $APP $APP": statusRefused} {
		if _, status := s.try(line); status != want {
			t.Errorf("%s: got status %d, want %d", line, status, want)
		}
	}
}
