package pages

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/internal/httpd/page"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

const (
	// longWait passes over the moment that any application takes to be placed.
	longWait      = 5 * time.Second
	recentFailure = time.Hour
	// mostPerKind keeps one kind of trouble from hiding the others.
	mostPerKind = 3
)

// A concern is something that needs attention now.
type concern struct {
	Tone string
	page.Link
	User, Detail string
	Since        time.Time
}

func (s *server) concerns(by cluster.Caller, tree *queueconf.Tree, apps []*appRow, nodes []*nodeRow, queues []*queueRow) []concern {
	all := slices.Concat(nodeConcerns(nodes), s.appConcerns(by, apps), queueConcerns(queues), s.settingConcerns(tree))
	slices.SortStableFunc(all, func(a, b concern) int { return rankOfTone[a.Tone] - rankOfTone[b.Tone] })
	return all
}

var rankOfTone = map[string]int{"bad": 0, "warn": 1, "quiet": 2}

// several describes the first rows that matter, and sums up the others in a line that leads to them all.
func several[T any](rows []*T, matters func(*T) bool, describe func(*T) concern, others string, list string) (found []concern) {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row *T) bool { return !matters(row) })
	named := len(rows)
	if named > mostPerKind {
		named = mostPerKind - 1
	}
	for _, row := range rows[:named] {
		found = append(found, describe(row))
	}
	if named < len(rows) {
		found = append(found, concern{Tone: found[0].Tone, Link: page.Link{Text: page.Count(int64(len(rows)-named)) + " more " + others, URL: list}})
	}
	return found
}

func nodeConcerns(nodes []*nodeRow) (found []concern) {
	if len(nodes) == 0 {
		return []concern{{
			Tone: "bad", Link: page.Link{Text: "The cluster has no nodes", URL: nodesSection.URL},
			Detail: "Nothing can run until a NodeManager registers. Start one with: bobbin nodemanager",
		}}
	}
	for _, status := range []string{"UNHEALTHY", "LOST", "SILENT"} {
		word := strings.ToLower(status)
		found = append(found, several(nodes, func(n *nodeRow) bool { return n.Status() == status }, func(n *nodeRow) concern {
			return concern{Tone: page.Tone(status), Link: page.Link{Text: fmt.Sprintf("Node %s is %s", n.ID, word), URL: n.URL()}, Detail: n.Cause, Since: n.Since}
		}, "nodes are "+word, nodesSection.URL+"?state="+word)...)
	}
	return append(found, several(nodes, func(n *nodeRow) bool { return n.Status() == "HEALTHY" && n.Cause != "" }, func(n *nodeRow) concern {
		return concern{Tone: "warn", Link: page.Link{Text: fmt.Sprintf("Node %s reports a fault", n.ID), URL: n.URL()}, Detail: n.Cause}
	}, "nodes report a fault", nodesSection.URL)...)
}

func (s *server) appConcerns(by cluster.Caller, apps []*appRow) []concern {
	now, oldestFirst := time.Now(), slices.Clone(apps)
	slices.Reverse(oldestFirst)
	describe := func(a *appRow, what string, since time.Time) concern {
		s.explain(by, a)
		return concern{Tone: page.Tone(a.Status()), Link: page.Link{Text: a.Name() + " " + what, URL: a.URL()}, User: a.User, Detail: a.Why, Since: since}
	}
	failed := several(apps, func(a *appRow) bool { return a.Status() == "FAILED" && now.Sub(a.Ended) < recentFailure },
		func(a *appRow) concern { return describe(a, "failed", a.Ended) },
		"applications failed in the last hour", appsSection.URL+"?state=failed")
	waiting := several(oldestFirst, func(a *appRow) bool { return a.Status() == "WAITING" && now.Sub(a.WaitingSince) > longWait },
		func(a *appRow) concern { return describe(a, "is waiting", a.WaitingSince) },
		"applications are waiting to start", appsSection.URL+"?state=waiting")
	return append(failed, waiting...)
}

func queueConcerns(queues []*queueRow) []concern {
	return several(queues, func(q *queueRow) bool { return q.Status() == "AT_MAXIMUM" }, func(q *queueRow) concern {
		return concern{
			Tone: "warn", Link: page.Link{Text: "Queue " + q.Name() + " is at its maximum", URL: q.URL()},
			Detail: fmt.Sprintf("It holds %s of at most %s, with %s pending in %s.", page.MiB(float64(q.Used()[resource.Memory])),
				page.MiB(float64(q.Maximum[resource.Memory])), page.MiB(float64(q.Pending[resource.Memory])), page.Plural(q.Asked, "container")),
		}
	}, "queues are at their maximum", queuesSection.URL)
}

func (s *server) settingConcerns(tree *queueconf.Tree) (found []concern) {
	if !s.rm.Conf.QueuesAreStored() && tree.TextOnDisk(s.rm.Conf) != tree.Text {
		found = append(found, concern{
			Tone: "warn", Link: page.Link{Text: "The queue file on disk is not the one in use", URL: queueFilePath},
			Detail: "It has changed since it was loaded. To load it, run: bobbin rmadmin -refreshQueues",
		})
	}
	if n := len(s.ignored()); n > 0 {
		found = append(found, concern{Tone: "quiet", Link: page.Link{
			Text: "The ResourceManager ignores " + page.Plural(n, "setting"), URL: settingsSection.URL + "?show=ignored",
		}})
	}
	return found
}
