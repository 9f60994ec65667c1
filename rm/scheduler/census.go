package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// Holding is what an application, a user or a queue has in one partition.
type Holding struct {
	Label                           string
	Allocated, Reserved, Pending    resource.Vector
	Containers, Reservations, Asked int
	Masters, MasterLimit            resource.Vector
}

// Used counts reservations too, as the limits do.
func (h Holding) Used() resource.Vector { return h.Allocated.Plus(h.Reserved) }

func (t *tally) holding(p *partition) Holding {
	return Holding{
		Label: p.label, Allocated: t.allocated(), Reserved: t.reserved, Pending: t.pending,
		Containers: t.containers, Reservations: t.reservations, Asked: t.asked,
	}
}

// ShareReport is a queue's part in one partition.
type ShareReport struct {
	Holding
	Conf                      *queueconf.Queue // as it applies to this partition
	Total, Guarantee, Maximum resource.Vector
	UserMasterLimit           resource.Vector // of a user of weight one
	Capacities                *pb.QueueConfigurations
	OfGuarantee, OfTotal      float32 // what it uses, as fractions
	NormalizedWeight          float32 // among its siblings; 0 unless its guarantee is a weight
}

// UserReport is a user's part in a leaf.
type UserReport struct {
	Name            string
	Weight          float64
	Asking          bool
	Active, Waiting int // applications
	Limit           resource.Vector
	Holdings        []Holding // the default partition's first
}

// History counts what has happened in a queue and below it.
type History struct {
	Submitted, Finished, Failed, Killed int // applications
	OnHost, InRack, Elsewhere           int // containers granted, by how near they were to a place asked for
	Released, Preempted                 int
}

// Granted counts all containers.
func (h History) Granted() int { return h.OnHost + h.InRack + h.Elsewhere }

// QueueReport is one queue, without those below it.
type QueueReport struct {
	Conf   *queueconf.Queue
	State  pb.QueueState
	Shares []ShareReport // the default partition's first
	History
	Pending, Running int // applications here and below, by whether they have had a container

	// Under the Fair scheduler.
	Fair, SteadyFair resource.Vector

	// Of a leaf.
	Active, Waiting         int // applications, by whether they have been let start
	Asking                  int // applications that want containers
	MaxApps, MaxAppsPerUser int
	Users                   []UserReport
}

// QueueReport takes time in proportion to a leaf's applications. It returns false for a queue that has gone.
func (s *Scheduler) QueueReport(path string) (QueueReport, bool) {
	q := s.queues.find(path)
	if q == nil {
		return QueueReport{}, false
	}
	n := &q.counts
	report := QueueReport{
		Conf: q.conf, State: q.state(), Pending: n[pendingApp], Running: n[runningApp],
		History: History{
			Submitted: n[submittedApp], Finished: n[finishedApp], Failed: n[failedApp], Killed: n[killedApp],
			OnHost: n[grantOnHost], InRack: n[grantInRack], Elsewhere: n[grantElsewhere], Released: n[releasedGrant], Preempted: n[preemptedGrant],
		},
	}
	for _, part := range q.shares {
		if label := part.partition.label; q.conf.HasPartIn(label) || part.containers+part.asked > 0 {
			report.Shares = append(report.Shares, part.report())
		}
	}
	if q.share.partition.fair() {
		report.Fair, report.SteadyFair = q.share.fairShare(instant), q.share.fairShare(steady)
	}
	if q.conf.Leaf {
		q.reportLeaf(&report)
	}
	return report, true
}

func (s *share) report() ShareReport {
	p, l := s.partition, s.limits()
	report := ShareReport{
		Holding: s.holding(p), Conf: s.conf, Total: p.total, Guarantee: l.guarantee, Maximum: l.maximum,
		Capacities:  s.capacities(),
		OfGuarantee: float32(p.calc.Share(s.used, l.guarantee.Max(p.smallest))), OfTotal: float32(p.calc.Share(s.used, p.total)),
	}
	if own := s.conf.Guarantee[resource.Memory]; own.Kind == queueconf.Weight && s.parent != nil {
		report.NormalizedWeight = float32(own.Value) / float32(s.parent.promised[resource.Memory].weight)
	}
	if s.conf.Leaf && s.conf.MasterShare >= 0 {
		report.Masters, report.MasterLimit = s.masters, s.masterLimit()
		report.UserMasterLimit = (&account{share: s, weight: 1}).masterLimit().Min(report.MasterLimit)
	}
	return report
}

func (q *queue) reportLeaf(report *QueueReport) {
	report.MaxApps = q.maxApps()
	report.MaxAppsPerUser = q.maxAppsPerUser(report.MaxApps)
	places := map[string]int{}
	for i, name := range slices.Sorted(maps.Keys(q.share.users.byName)) {
		places[name] = i
		report.Users = append(report.Users, q.userReport(name))
	}
	for a := range q.apps.all() {
		user := &report.Users[places[a.user.name]]
		if a.stage == active {
			report.Active, user.Active = report.Active+1, user.Active+1
		} else {
			report.Waiting, user.Waiting = report.Waiting+1, user.Waiting+1
		}
		if a.claim.asked > 0 {
			report.Asking++
		}
	}
}

func (q *queue) userReport(name string) UserReport {
	own := q.share.users.byName[name]
	report := UserReport{Name: name, Weight: own.weight, Limit: q.share.limits().maximum}
	if q.conf.Users.Limited {
		report.Limit = own.limit()
	}
	for _, part := range q.shares {
		if u := part.users.byName[name]; u != nil {
			holding := u.holding(part.partition)
			holding.Masters, holding.MasterLimit = u.masters, u.masterLimit().Min(part.masterLimit())
			report.Holdings, report.Asking = append(report.Holdings, holding), report.Asking || u.asking > 0
		}
	}
	return report
}

// Holdings reports on an application in each partition where it has had a part.
func (s *Scheduler) Holdings(a *App) (holdings []Holding) {
	for c := range a.claims() {
		holding := c.holding(c.partition)
		if c == a.home {
			holding.Masters = a.masterSize
		}
		holdings = append(holdings, holding)
	}
	return holdings
}

// Asks lists at most so many of what the application still asks for.
func (s *Scheduler) Asks(a *App, most int) (asks []Ask) {
	for r := range a.requests.all() {
		if r.count == 0 || r.grows != nil {
			continue
		}
		ask := Ask{Priority: r.priority, RequestID: r.id, Place: Anywhere, Size: r.size, Count: int32(r.count), Relax: r.relax, Label: r.partition().label}
		asks = append(asks, ask)
		for name, w := range r.wishes {
			if len(asks) >= most {
				break
			}
			ask.Place, ask.Count, ask.Relax = name, int32(w.count), w.relax
			asks = append(asks, ask)
		}
		if len(asks) >= most {
			break
		}
	}
	slices.SortFunc(asks, func(a, b Ask) int {
		return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(a.RequestID, b.RequestID), cmp.Compare(a.Place, b.Place))
	})
	return asks
}

// Blacklists returns the places that the attempt has refused, and those that its master avoids.
func (s *Scheduler) Blacklists(a *App) (own, master []string) {
	return slices.Sorted(maps.Keys(a.blacklist)), slices.Sorted(maps.Keys(a.masterBlacklist))
}

// counter is where a new container counts.
func (o origin) counter() appStatus {
	switch {
	case o.host:
		return grantOnHost
	case o.rack:
		return grantInRack
	}
	return grantElsewhere
}

// CountPreempted notes in the queue's history that a container is about to be taken back.
func (s *Scheduler) CountPreempted(c *Container) { c.App.queue.count(preemptedGrant, 1) }

// QueuePaths lists the queues, parents first.
func (s *Scheduler) QueuePaths() (paths []string) {
	for q := range s.queues.root.all() {
		paths = append(paths, q.conf.Path)
	}
	return paths
}
