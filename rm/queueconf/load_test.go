package queueconf

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// load reads settings written as key=value and separated by semicolons. A key
// is the Capacity scheduler's unless it starts with yarn.
func load(settings string) (*Tree, error) {
	values := map[string]string{}
	for setting := range strings.SplitSeq(settings, "; ") {
		key, value, _ := strings.Cut(setting, "=")
		if !strings.HasPrefix(key, "yarn.") {
			key = conf.CapacityPrefix + key
		}
		values[key] = value
	}
	return loadValues(values)
}

func loadValues(values map[string]string) (*Tree, error) {
	cfg, err := conf.FromMap(values)
	if err != nil {
		return nil, err
	}
	types, err := resource.TypesFromConfig(cfg)
	if err != nil {
		return nil, err
	}
	return Load(cfg, types)
}

func loadAllocations(t testing.TB, text string) (*Tree, error) {
	path := filepath.Join(t.TempDir(), "fair-scheduler.xml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return loadValues(map[string]string{conf.SchedulerClass.Name(): Fair, conf.FairAllocationFile.Name(): path})
}

func queueAt(t *testing.T, tree *Tree, path string) *Queue {
	t.Helper()
	for q := range tree.Root.All() {
		if q.Path == path {
			return q
		}
	}
	t.Fatalf("there is no %s", path)
	return nil
}

func wantError(t *testing.T, input string, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("%s\n\tgave the error %v, want one with %q", input, err, words)
	}
}

func TestWithoutAQueueFileThereIsOneDefaultQueue(t *testing.T) {
	tree, err := loadValues(nil)
	if err != nil {
		t.Fatal(err)
	}
	if q := queueAt(t, tree, "root.default"); !q.Leaf || q.Guarantee[0] != (Amount{Percent, 100}) || !q.MaySubmit(auth.User{Name: "ann"}) {
		t.Errorf("the queue is %+v", q)
	}
}

func TestQueuesInherit(t *testing.T) {
	tree, err := load("root.queues= a ,b; root.a.capacity=100; root.a.queues=x; root.a.x.capacity=100; root.a.state=stopped; " +
		"root.a.maximum-allocation=memory=2Gi,vcores=2; root.a.user-settings.a.nn.weight=0.5; user-limit-factor=2; " +
		"root.maximum-application-lifetime=100; root.default-application-lifetime=50; root.a.x.maximum-application-lifetime=20; root.c.capacity=5")
	if err != nil {
		t.Fatal(err)
	}
	x, b := queueAt(t, tree, "root.a.x"), queueAt(t, tree, "root.b")
	if !x.Stopped || x.MaxAllocation != resource.Of(2048, 2) || x.Users.Weight("a.nn") != 0.5 || x.Users.Factor != 2 || x.DefaultLifetime != 20*time.Second {
		t.Errorf("root.a.x is %+v", x)
	}
	if b.Stopped || b.MaxAllocation != tree.MaxAllocation || b.DefaultLifetime != 50*time.Second {
		t.Errorf("root.b is %+v", b)
	}
	if len(tree.Notices) != 1 || !strings.Contains(tree.Notices[0], "root.c are ignored") {
		t.Errorf("the notices are %q", tree.Notices)
	}
}

func TestBadCapacityFilesNameTheKey(t *testing.T) {
	const two = "root.queues=a,b; root.a.capacity=50; root.b.capacity=50; "
	const json = "mapping-rule-format=json; mapping-rule-json="
	for settings, want := range map[string]string{
		two + "root.b.capacity=40":                                                                 "root.queues: the capacities of the children of root add up to 90",
		two + "root.a.queues=x":                                                                    "children of root.a add up to 0",
		two + "root.b.capacity=half":                                                               "root.b.capacity",
		two + "root.b.capacity=NaN":                                                                "root.b.capacity",
		two + "root.b.capacity=1w":                                                                 "mix percentages, weights",
		two + "root.b.maximum-capacity=150":                                                        "root.b.maximum-capacity",
		two + "root.a.queues=x; root.a.x.capacity=[memory=1]":                                      "must all have absolute resources",
		two + "root.a.state=PAUSED":                                                                "root.a.state",
		two + "root.state=STOPPED; root.a.state=RUNNING":                                           "its parent is STOPPED",
		two + "root.a.ordering-policy=lottery":                                                     "root.a.ordering-policy",
		two + "root.a.maximum-allocation-mb=99999":                                                 "root.a.maximum-allocation-mb",
		two + "root.a.user-settings.ann.weight=2":                                                  "the weight of ann exceeds 1",
		two + "root.a.acl_application_max_priority=[user=ann]":                                     "needs a max_priority",
		two + "root.maximum-application-lifetime=5; root.a.default-application-lifetime=9":         "root.a.default-application-lifetime",
		two + "queue-mappings=u:ann":                                                               "is not a mapping",
		two + "queue-mappings=u:ann:nowhere":                                                       "there is no queue nowhere",
		two + "queue-mappings=u:%user:a.%user":                                                     "root.a is a leaf queue",
		two + "workflow-priority-mappings=w:root.a:high":                                           "workflow-priority-mappings",
		two + "root.a.auto-create-child-queue.enabled=true; root.a.leaf-queue-template.capacity=x": "leaf-queue-template.capacity",
		json + `{"rules": [`:                                                                       "mapping-rule-json",
		json + `{"rules": [{"type": "user", "matches": "*", "policy": "dice"}]}`:                   `rule 1: "dice" is not a policy`,
		"root.queues=a,a":                                                                          "is there twice",
		"root.queues=a; root.a.capacity=[memory=2":                                                 "closing ]",
		"root.queues=a; root.a.capacity=[memory=9]; root.a.maximum-capacity=[memory=8]":            "less than the capacity",
		"resource-calculator=com.example.Mine":                                                     "resource-calculator",
		"yarn.resource-types=gpu":                                                                  "use DominantResourceCalculator",
		"yarn.scheduler.minimum-allocation-mb=9999":                                                "exceeds the maximum",
		"yarn.scheduler.minimum-allocation-mb=0":                                                   "must be above 0",
		"yarn.resourcemanager.scheduler.class=a.Mine":                                              "scheduler.class",
	} {
		_, err := load(settings)
		wantError(t, settings, err, want)
	}
}

func TestFairResourcesInEverySpelling(t *testing.T) {
	for text, want := range map[string][2]Amount{
		"1024 mb, 2 vcores":            {{Absolute, 1024}, {Absolute, 2}},
		"2vcores 1024MB":               {{Absolute, 1024}, {Absolute, 2}},
		"12.5%":                        {{Percent, 12.5}, {Percent, 12.5}},
		"55.0% memory, 30% cpu":        {{Percent, 55}, {Percent, 30}},
		"vcores=50.0%, memory-mb=8192": {{Absolute, 8192}, {Percent, 50}},
		"vcores = 3":                   {{}, {Absolute, 3}},
	} {
		if got, err := parseFairResources(text, resource.Types{}); err != nil || [2]Amount(got[:2]) != want {
			t.Errorf("%q is %v, %v; want %v", text, got[:2], err, want)
		}
	}
}

func TestAnAllocationFileAsWindowsSavesIt(t *testing.T) {
	tree, err := loadAllocations(t, "\ufeff<?xml version=\"1.0\"?>\r\n<allocations>\r\n<pool name=\" etl \">\r\n<weight>\r\n2.5\r\n</weight>"+
		"<aclSubmitApps> loaders</aclSubmitApps><colour>red</colour></pool><queueMaxAppsDefault>7</queueMaxAppsDefault></allocations>\r\n")
	if err != nil {
		t.Fatal(err)
	}
	q := queueAt(t, tree, "root.etl")
	if q.Weight != 2.5 || q.MaxRunning != 7 || q.SubmitACL.Allows(auth.User{Name: "loaders"}) || !q.SubmitACL.Allows(auth.User{Groups: []string{"loaders"}}) {
		t.Errorf("the queue is %+v", q)
	}
	if len(tree.Notices) != 1 || !strings.Contains(tree.Notices[0], "<colour>") {
		t.Errorf("the notices are %q", tree.Notices)
	}
}

func TestBadAllocationFilesNameTheQueue(t *testing.T) {
	for inside, want := range map[string]string{
		`<queue name="a">`:                                                                "line 1: malformed XML",
		`<queue name="a.b"/>`:                                                             `"root.a.b"`,
		`<queue name="root"/><queue name="a"/>`:                                           "beside it",
		`<queue name="a"><weight>heavy</weight></queue>`:                                  "<weight> of queue root.a",
		`<queue name="a"><maxResources>1024 mb</maxResources></queue>`:                    "both memory and cores",
		`<queue name="a"><schedulingPolicy>drf</schedulingPolicy></queue>`:                "its parent must have too",
		`<queue name="a" type="parent"><schedulingPolicy>fifo</schedulingPolicy></queue>`: "cannot be fifo",
		`<queue name="a" type="parent"><maxAMShare>0.1</maxAMShare></queue>`:              "only a leaf",
		`<xi:include href="acls.xml"/>`:                                                   "acls.xml does not exist",
		`<queuePlacementPolicy><rule name="specified"/></queuePlacementPolicy>`:           "the last rule",
		`<queuePlacementPolicy><rule name="dice"/></queuePlacementPolicy>`:                `"dice" is not a rule`,
	} {
		_, err := loadAllocations(t, "<allocations>"+inside+"</allocations>")
		wantError(t, inside, err, want)
	}
}

// TestPublishedFilesLoad reads the collection of real sites' files that may lie beside the repository.
func TestPublishedFilesLoad(t *testing.T) {
	files, _ := filepath.Glob("../../../shared/configs/*/*-scheduler*.xml")
	refused := map[string]string{
		"derived-capacity-auto-created/capacity-scheduler.xml": "root.production.ordering-policy", // a parent's policy on a leaf
		"fair-malformed-declaration/fair-scheduler.xml":        "malformed XML",
		"hadoop2-early-production/fair-scheduler.xml":          "not <allocations>",
	}
	for _, path := range files {
		path, _ = filepath.Abs(path)
		values := map[string]string{conf.SchedulerClass.Name(): Fair, conf.FairAllocationFile.Name(): path}
		if filepath.Base(path) == "capacity-scheduler.xml" {
			cfg, err := conf.LoadFile(path)
			if err == nil {
				values, err = cfg.Values()
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		_, err := loadValues(values)
		if want := refused[filepath.Base(filepath.Dir(path))+"/"+filepath.Base(path)]; want != "" {
			wantError(t, path, err, want)
		} else if err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func FuzzCapacitySettings(f *testing.F) {
	f.Add("[memory=8Gi,vcores=2w]", "u:%user:a.%user", "[user=a max_priority=1]", `{"rules":[{"type":"user","matches":"*","policy":"user"}]}`)
	f.Add("100", "g:x:%secondary_group", "*", "")
	f.Fuzz(func(t *testing.T, capacity, mappings, acl, rules string) {
		values := map[string]string{}
		for key, value := range map[string]string{
			"root.queues": "a", "root.a.capacity": capacity, "root.a.auto-queue-creation-v2.enabled": "true", "queue-mappings": mappings,
			"root.a.acl_application_max_priority": acl, "mapping-rule-json": rules, "mapping-rule-format": []string{"legacy", "json"}[min(len(rules), 1)],
		} {
			values[conf.CapacityPrefix+key] = value
		}
		if tree, err := loadValues(values); err == nil {
			checkRoutesToALeaf(t, tree)
		}
	})
}

func FuzzAllocationFile(f *testing.F) {
	f.Add(`<allocations><queue name="a"><minResources>1 mb, 2 vcores</minResources><queue name="b"/></queue><user name="u"><maxRunningApps>1</maxRunningApps></user>
		<queuePlacementPolicy><rule name="nestedUserQueue"><rule name="primaryGroup"/></rule></queuePlacementPolicy></allocations>`)
	f.Fuzz(func(t *testing.T, text string) {
		if tree, err := loadAllocations(t, text); err == nil {
			checkRoutesToALeaf(t, tree)
		}
	})
}

func checkRoutesToALeaf(t *testing.T, tree *Tree) {
	find := func(name string) *Queue {
		for q := range tree.Root.All() {
			if q.Path == tree.Canonical(name) {
				return q
			}
		}
		return nil
	}
	if q, err := tree.Route(find, Applicant{User: auth.User{Name: "ann", Groups: []string{"x"}}, Queue: DefaultQueue}); err == nil && q != nil && !q.Leaf {
		t.Errorf("routed to the parent %s", q.Path)
	}
}
