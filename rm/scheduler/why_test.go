package scheduler

import (
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// Each case leaves an application waiting, reads why, does what that says, and sees it served.
func TestWhyNamesTheCauseAndItsCure(t *testing.T) {
	type scene = func(s *sim) *App
	asking := func(asks ...Ask) scene {
		return func(s *sim) *App { a := s.running("ann", "adhoc"); s.ask(a, asks...); return a }
	}
	secondMaster := func(s *sim) *App { s.start("ann", "adhoc", 1); return s.start("ann", "adhoc", 1) }
	behind := func(ask Ask, then scene) scene {
		return func(s *sim) *App { s.ask(s.running("bob", "etl"), ask); s.run(); return then(s) }
	}
	addNode := func(s *sim, _ *App) { s.node("home", 16) }
	cores := anywhereAsk(2, 1)
	cores.Size[resource.VCores] = 8
	one := anywhereAsk(1, 1)

	for name, c := range map[string]struct {
		settings []string
		nodes    int
		scene    scene
		want     string
		setting  string // that cures it
		cure     func(*sim, *App)
	}{
		"no nodes":  {nil, 0, asking(one), "the cluster has no nodes", "", addNode},
		"too large": {nil, 2, asking(anywhereAsk(1, 9)), "no node is that large; the most that nodes have is 8192 MB", "", addNode},
		"cores":     {[]string{dominant, noFactor}, 2, behind(cores, asking(one)), "there is memory on 2 nodes, but not enough vcores", "", addNode},
		"full": {[]string{noFactor}, 2, behind(anywhereAsk(16, 1), asking(one)),
			"containers hold 16384 MB of 16384 MB; application_1_0001 of bob in root.etl holds 16384 MB", "", addNode},
		"others ahead": {[]string{noFactor}, 1, func(s *sim) *App { asking(anywhereAsk(9, 1))(s); return asking(one)(s) },
			"Others are ahead, first of all application_1_0001 in root.adhoc", "", addNode},
		"maximum": {[]string{"root.adhoc.maximum-capacity=25"}, 2, asking(anywhereAsk(5, 1)),
			"queue root.adhoc holds 4096 MB, and its maximum is 4096 MB", "root.adhoc.maximum-capacity=50", nil},
		"user factor": {nil, 2, asking(anywhereAsk(6, 1)),
			"user ann holds 5120 MB in queue root.adhoc, and the user limit is 4096 MB", "root.adhoc.user-limit-factor=2", nil},
		"user percent": {[]string{noFactor, "root.adhoc.minimum-user-limit-percent=10"}, 2,
			func(s *sim) *App {
				s.ask(s.running("bob", "adhoc"), anywhereAsk(1, 9))
				return asking(anywhereAsk(4, 1))(s)
			},
			"a part among 2 active users", "root.adhoc.minimum-user-limit-percent=100", nil},
		"masters":        {nil, 1, secondMaster, "Queue's AM resource limit exceeded", "root.adhoc.maximum-am-resource-percent=1", nil},
		"user's masters": {nil, 4, secondMaster, "User's AM resource limit exceeded", "root.adhoc.maximum-am-resource-percent=1", nil},
		"queue's count":  {[]string{anyMasters, "root.max-parallel-apps=1"}, 2, secondMaster, "queue root runs 1 application", "root.max-parallel-apps=2", nil},
		"user's count":   {[]string{anyMasters, "user.max-parallel-apps=1"}, 2, secondMaster, "user ann runs 1 application", "user.ann.max-parallel-apps=2", nil},
		"locality":       {[]string{noFactor}, 2, asking(localAsks(9, "/default-rack", "n1")...), "holds out for them for another 500ms", "node-locality-delay=0", nil},
		"strict":         {nil, 2, asking(one.strictly(), one.at("home")), "takes only the hosts or racks that it names", "", addNode},
		"blacklist": {nil, 1, func(s *sim) *App { a := asking(one)(s); s.UpdateBlacklist(a, []string{"n1"}, nil); return a },
			"has blacklisted each of the nodes", "", addNode},
		"silent": {nil, 0, func(s *sim) *App { s.SetEligible(s.node("n1", 8), false); return asking(one)(s) }, "silent or being decommissioned", "", addNode},
		"fair maximum": {[]string{`fair=<queue name="adhoc"><maxResources>25%</maxResources></queue>`}, 1, asking(anywhereAsk(3, 1)),
			"Raise <maxResources> of queue root.adhoc", `fair=<queue name="adhoc"><maxResources>50%</maxResources></queue>`, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSim(t, twoQueues(c.settings...)...)
			s.nodes(c.nodes, 8)
			a := c.scene(s)
			s.run()
			why := s.Why(s.now, a)
			key, _, _ := strings.Cut(c.setting, "=")
			if !strings.Contains(why, c.want) || !strings.Contains(why, key) {
				t.Fatalf("got %q, want %q and the key %q", why, c.want, key)
			}
			if c.cure != nil {
				c.cure(s, a)
			} else if err := s.Refresh(loadTree(t, twoQueues(append(slices.Clone(c.settings), c.setting)...)...)); err != nil {
				t.Fatal(err)
			}
			s.run()
			wantEqual(t, "the explanation afterwards", s.Why(s.now, a), "")
		})
	}
}
