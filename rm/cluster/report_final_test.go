package cluster

import (
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

func TestAKeptReportFollowsTheLogsAndIsOnlyForViewers(t *testing.T) {
	s := newSim(t, func(c *Config) { c.ACLs, c.LogAggregation = true, true })
	s.addNode("n1", 8)
	j := s.run(unmanaged)
	j.tasks(1, 1)
	a := s.apps[j.attempt.App]
	owner, stranger := Caller{User: auth.User{Name: a.user}}, Caller{User: auth.User{Name: "mallory"}}
	want(t, "a live application has one", s.FinalReport(owner, a.id) != nil, false)
	s.kill(a, "")
	s.settle()
	for _, logs := range []pb.LogAggregationStatus{logsNotStarted, logsTimedOut} {
		fresh, err := s.AppReport(owner, a.id)
		s.must(err)
		want(t, "the logs", fresh.GetLogAggregationStatus(), logs)
		if stale, _ := s.AppSummary(owner, a.id); stale.Final != nil {
			t.Errorf("the summary holds a report from before %v", logs)
		}
		if kept := decoded[pb.ApplicationReport](s.FinalReport(owner, a.id)); !proto.Equal(kept, fresh.ApplicationReport) {
			t.Errorf("kept %v, not %v", kept, fresh)
		}
		summary, _ := s.AppSummary(stranger, a.id)
		want(t, "a stranger gets it", summary.Final != nil || s.FinalReport(stranger, a.id) != nil, false)
		s.pass(time.Hour)
	}
}
