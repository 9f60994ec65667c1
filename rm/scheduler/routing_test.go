package scheduler

import (
	"strings"
	"testing"
	"time"
)

// wantRoutes takes submissions written as "user:group,group queue name", and where each should go or a part of its error.
func (s *sim) wantRoutes(routes map[string]string) {
	s.t.Helper()
	for text, want := range routes {
		fields := append(strings.Fields(text), "", "")
		name, groups, _ := strings.Cut(fields[0], ":")
		a, err := s.trySubmit(Submission{User: User{Name: name, Groups: strings.FieldsFunc(groups, func(r rune) bool { return r == ',' })}, Queue: fields[1], Name: fields[2]})
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && a.Queue() != want {
			s.t.Errorf("%q gave %v and error %v, want %s", text, a != nil && a.Queue() == want, err, want)
		}
	}
	s.run()
}

var teams = []string{
	"root.queues=default,etl,ops,users", "root.default.capacity=1w", "root.etl.capacity=1w", "root.ops.capacity=1w", "root.users.capacity=1w",
	"root.users.auto-queue-creation-v2.enabled=true",
}

func TestQueueMappings(t *testing.T) {
	settings := append([]string{
		"queue-mappings=u:ann:etl, g:staff:users.%user, u:cy:%secondary_group, u:di:%primary_group",
		"yarn.scheduler.queue-placement-rules.app-name=nightly:etl",
	}, teams...)
	newSim(t, settings...).wantRoutes(map[string]string{
		"ann":                 "root.etl",
		"ann ops":             "root.ops",
		"b.ob:x,staff":        "root.users.b_dot_ob",
		"cy:etl,x,ops":        "root.ops",
		"di:nowhere":          "root.default",
		"eve":                 "root.default",
		"eve default nightly": "root.etl",
	})
	newSim(t, append(settings, "queue-mappings-override.enable=true")...).wantRoutes(map[string]string{"ann ops": "root.etl", "eve ops": "root.ops"})
}

func TestJSONPlacementRules(t *testing.T) {
	newSim(t, append([]string{"mapping-rule-format=json", "queue-mappings-override.enable=true", `mapping-rule-json={"rules": [
		{"type": "user", "matches": "mallory", "policy": "reject"},
		{"type": "user", "matches": "*", "policy": "specified", "create": false},
		{"type": "group", "matches": "staff", "policy": "primaryGroupUser", "parentQueue": "root.users"},
		{"type": "user", "matches": "bob", "policy": "user", "parentQueue": "users", "create": false, "fallbackResult": "reject"},
		{"type": "application", "matches": "load", "policy": "setDefaultQueue", "value": "root.etl"},
		{"type": "user", "matches": "*", "policy": "defaultQueue"}]}`}, teams...)...).wantRoutes(map[string]string{
		"mallory etl":      "rejected by a mapping rule, number 1",
		"ann ops":          "root.ops",
		"ann:dev,staff":    "root.users.dev.ann",
		"bob":              "may not create it",
		"cy root.users.cy": "root.default",
		"cy default load":  "root.etl",
	})
}

func TestWorkflowsImposePriorities(t *testing.T) {
	s := newSim(t, "yarn.cluster.max-application-priority=9", "workflow-priority-mappings=Nightly:root.default:7", "workflow-priority-mappings-override.enable=true")
	for tag, want := range map[string]int32{"workflowid:nightly": 7, "workflowid:other": 2} {
		p, _ := s.Place(Submission{Tags: []string{tag}, Priority: new(int32(2))})
		wantEqual(t, "the priority of "+tag, p.Priority, want)
	}
}

func TestFlexibleQueuesComeFromTemplatesAndExpire(t *testing.T) {
	settings := append([]string{
		"root.users.auto-queue-creation-v2.max-queues=3", "yarn.acl.enable=true", "root.acl_submit_applications= ", "root.acl_administer_queue= ",
		"root.users.auto-queue-creation-v2.template.acl_submit_applications=ann,bob",
		"root.users.auto-queue-creation-v2.parent-template.capacity=3w",
		"root.users.*.auto-queue-creation-v2.leaf-template.maximum-capacity=50",
	}, teams...)
	s := newSim(t, settings...)
	s.nodes(2, 8)
	ann, bob := s.running("ann", "root.users.ann"), s.running("bob", "root.users.team.bob")
	s.ask(ann, anywhereAsk(99, 1))
	s.ask(bob, anywhereAsk(99, 1))
	s.wantGiB(map[*App]int64{ann: 8, bob: 8})
	wantEqual(t, "the team's capacity", s.QueueInfo("team", false, false).GetCapacity(), 0.75)

	s.wantRoutes(map[string]string{"ann users.third": "root.users.third"})
	s.wantRoutes(map[string]string{
		"cy root.users.cy":      "does not have permission",
		"ann root.users.fourth": "max-queues",
		"ann root.users.a.b.c":  "deeper than",
		"ann root.users.*":      "not a name",
		"ann root.users.":       "not a name",
		"ann root.etl.x":        "unknown queue",
	})
	wantError(t, s.Refresh(loadTree(t, teams[:5]...)), "while it has 1 applications")
	if err := s.Refresh(loadTree(t, settings...)); err != nil {
		t.Fatal(err)
	}

	s.Remove(bob, Finished)
	s.wantGiB(map[*App]int64{ann: 16})
	s.advance(5 * time.Minute)
	wantEqual(t, "the empty leaf", s.QueueInfo("bob", false, false), nil)
	s.advance(5 * time.Minute)
	wantEqual(t, "its parent", s.QueueInfo("team", false, false), nil)
}

func TestManagedLeavesGetTheirGuaranteeInTurn(t *testing.T) {
	s := newSim(t, "root.queues=users", "root.users.capacity=100", "root.users.auto-create-child-queue.enabled=true",
		"root.users.leaf-queue-template.capacity=50", "queue-mappings=u:%user:users.%user")
	s.nodes(2, 8)
	ann, bob, cy := s.running("ann", ""), s.running("bob", ""), s.running("cy", "")
	for _, a := range []*App{cy, bob, ann} {
		s.ask(a, anywhereAsk(99, 1))
	}
	s.wantGiB(map[*App]int64{ann: 8, bob: 8, cy: 0})
	s.wantRoutes(map[string]string{"di root.users.ann": "is prohibited"})
	s.Remove(ann, Finished)
	s.wantGiB(map[*App]int64{bob: 8, cy: 8})
	wantEqual(t, "cy's capacity", s.QueueInfo("cy", false, false).GetCapacity(), 0.5)
	wantEqual(t, "ann's capacity", s.QueueInfo("ann", false, false).GetCapacity(), 0)
}

func TestFairPlacementPolicies(t *testing.T) {
	const queues = `fair=<queue name="etl"/><queue name="ops"/><queue name="users" type="parent"/>`
	newSim(t, queues).wantRoutes(map[string]string{
		"a.nn": "root.a_dot_nn", "ann etl": "root.etl", "ann new.deep": "root.new.deep",
		"ann users": "not a leaf", "root": "not a leaf", "ann etl.x": "creates none", "ann .x": "not a name",
	})
	newSim(t, queues, "yarn.scheduler.fair.allow-undeclared-pools=false").wantRoutes(map[string]string{"ann new": "root.default", "ops": "root.ops"})
	newSim(t, queues+`<queuePlacementPolicy><rule name="specified" create="false"/>
		<rule name="nestedUserQueue"><rule name="primaryGroup" create="false"/></rule>
		<rule name="secondaryGroupExistingQueue"/><rule name="reject"/></queuePlacementPolicy>`).wantRoutes(map[string]string{
		"ann etl": "root.etl", "ann:users new": "root.users.ann", "bob:x,ops": "root.ops", "cy:x": "rejected by placement rules",
	})
}
