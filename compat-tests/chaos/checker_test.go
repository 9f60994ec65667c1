package chaos

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

// The promises.
const (
	nothingLost  = "no acknowledged submission or end is lost"
	startedOnce  = "no container is started twice"
	notKilled    = "no container is killed by a daemon's crash"
	exitsKept    = "exit codes are kept"
	notOverfull  = "no node is overfilled"
	oneActive    = "two ResourceManagers never both act"
	clearFailure = "a call fails only with a clear cause"
	goesOn       = "the cluster goes on"
)

// A violation is an event that breaks a promise.
type violation struct {
	promise, why string
	at           int
}

// What a refusal, or the end of a container that never ran, may be put down to.
var clearCause = regexp.MustCompile(`no space left on device|ZooKeeper|taken over the state store|zk-max-znode-size|allocated by a previous RM`)

// A containerLife is what the history has said of a container so far.
type containerLife struct {
	node            string
	granted, ran    bool
	started         bool
	code            string // with which it exited by itself
	lostWithItsNode bool
	writtenOff      bool // its master was told why it could not run
}

// A checker reads a history in order.
type checker struct {
	slots      int // containers that fit on a node
	at         int
	violations []violation

	containers map[ids.Container]*containerLife
	open       map[ids.Container]*containerLife // those that have seen no power cut
	running    map[string]map[ids.Container]bool
	// over holds the attempts whose containers the RM may take back: their masters have finished, or lost power.
	over map[ids.Attempt]bool

	issuedAt    map[string]int
	acceptedAt  map[string]int
	ends        map[string]string
	endedAt     map[string]int
	lastCut     int
	listingAt   int
	listedSince map[string]bool

	askedAt      map[string]int
	firstAnswer  map[string]int // of each term
	supersededAt map[string]int
}

func check(events []event, slots int) []violation {
	k := &checker{
		slots: slots, containers: map[ids.Container]*containerLife{}, open: map[ids.Container]*containerLife{},
		running: map[string]map[ids.Container]bool{}, over: map[ids.Attempt]bool{},
		issuedAt: map[string]int{}, acceptedAt: map[string]int{}, ends: map[string]string{}, endedAt: map[string]int{}, lastCut: -1,
		askedAt: map[string]int{}, firstAnswer: map[string]int{}, supersededAt: map[string]int{},
	}
	for i, e := range events {
		k.at = i
		if id, err := ids.ParseContainer(e.subject); err == nil {
			k.containerEvent(id, e)
		}
		k.applicationEvent(e)
		k.clusterEvent(e)
	}
	return k.violations
}

func (k *checker) require(holds bool, promise, format string, args ...any) {
	if !holds {
		k.violations = append(k.violations, violation{promise, fmt.Sprintf(format, args...), k.at})
	}
}

func (k *checker) containerEvent(id ids.Container, e event) {
	c := k.containers[id]
	if c == nil {
		c = &containerLife{}
		k.containers[id], k.open[id] = c, c
	}
	switch e.kind {
	case granted:
		k.require(!c.granted, startedOnce, "%s was granted twice", id)
		c.granted, c.node = true, e.detail
	case started:
		c.started = true
	case ran:
		k.require(!c.ran, startedOnce, "%s ran again", id)
		c.ran, c.node = true, e.detail
		k.occupy(id, c.node)
	case exited:
		c.code = e.detail
		delete(k.running[c.node], id)
	case killed:
		k.require(k.over[id.Attempt], notKilled, "%s was killed, though its master lived and had not asked for that", id)
		delete(k.running[c.node], id)
	case completed:
		k.judgeEnd(id, c, e.detail)
	}
}

func (k *checker) occupy(id ids.Container, node string) {
	if k.running[node] == nil {
		k.running[node] = map[ids.Container]bool{}
	}
	k.running[node][id] = true
	// As in stock, the room of an ended attempt's containers is granted again before they are gone.
	maps.DeleteFunc(k.running[node], func(other ids.Container, _ bool) bool { return k.over[other.Attempt] })
	k.require(len(k.running[node]) <= k.slots, notOverfull, "%s runs %v", node, slices.SortedFunc(maps.Keys(k.running[node]), ids.Container.Compare))
}

func (k *checker) judgeEnd(id ids.Container, c *containerLife, told string) {
	status, _, _ := strings.Cut(told, " ")
	switch {
	case status == c.code, k.over[id.Attempt]:
	case c.lostWithItsNode && (status == "154" || status == "137"): // its shell may have seen the end coming
	case c.code != "":
		k.require(false, exitsKept, "%s exited with %s, and its master was told %s", id, c.code, told)
	case c.ran:
		k.require(false, notKilled, "%s did not get to exit, and its master was told %s", id, told)
	default:
		c.writtenOff = c.writtenOff || clearCause.MatchString(told)
		k.require(!c.started || c.writtenOff, notKilled, "%s was accepted but never ran, and its master was told %s", id, told)
	}
}

func (k *checker) applicationEvent(e event) {
	outcome := strings.Join(append(strings.Fields(e.detail), "", "")[:2], " ")
	switch e.kind {
	case issued:
		_, again := k.issuedAt[e.subject]
		k.require(!again, nothingLost, "the id %s was given out twice", e.subject)
		k.issuedAt[e.subject] = k.at
	case accepted:
		k.acceptedAt[e.subject] = k.at
	case refused:
		attempt, _ := ids.ParseAttempt(e.subject)
		container, _ := ids.ParseContainer(e.subject)
		k.require(clearCause.MatchString(e.detail) || k.over[attempt] || k.over[container.Attempt], clearFailure, "%s: %s", e.subject, e.detail)
	case ended:
		told, again := k.ends[e.subject]
		k.require(!again || told == outcome, nothingLost, "%s was %s, and is now %s", e.subject, told, outcome)
		k.ends[e.subject], k.endedAt[e.subject] = outcome, k.at
		k.require(!strings.HasPrefix(outcome, "FAILED") || k.lastCut > k.issuedAt[e.subject] || clearCause.MatchString(e.detail),
			notKilled, "%s is %s", e.subject, e.detail)
	case listing:
		k.listingAt, k.listedSince = k.at, map[string]bool{}
	case listed:
		k.listedSince[e.subject] = true
		told, over := k.ends[e.subject]
		k.require(!over || k.endedAt[e.subject] > k.listingAt || told == outcome, nothingLost, "%s was %s, and is now %s", e.subject, told, outcome)
	case listEnds:
		for _, app := range slices.Sorted(maps.Keys(k.acceptedAt)) {
			k.require(k.listedSince[app] || k.acceptedAt[app] > k.listingAt, nothingLost, "%s was accepted, and is now unknown", app)
		}
	}
}

func (k *checker) clusterEvent(e event) {
	switch e.kind {
	case finishing:
		attempt, _ := ids.ParseAttempt(e.subject)
		k.over[attempt] = true
	case powerCut:
		k.lastCut = k.at
		k.loseNode(e.subject)
	case asking:
		k.askedAt[e.subject] = k.at
	case answered:
		k.judgeTerm(e.detail, k.askedAt[e.subject])
	case broke:
		k.require(false, goesOn, "%s %s", e.subject, e.detail)
	}
}

func (k *checker) loseNode(node string) {
	for id, c := range k.open {
		if c.node != node {
			continue
		}
		// An end that the master has heard of may be told again, from a node that has forgotten it.
		c.lostWithItsNode = true
		if !c.granted { // only masters run without a grant that we saw
			k.over[id.Attempt] = true
		}
		delete(k.open, id)
	}
	clear(k.running[node])
}

// judgeTerm refuses an answer from a term, to a call that began after a later term had answered.
func (k *checker) judgeTerm(term string, askedAt int) {
	since, superseded := k.supersededAt[term]
	k.require(!superseded || askedAt < since, oneActive, "term %s answered after another had taken over", term)
	if _, known := k.firstAnswer[term]; known {
		return
	}
	for earlier, at := range k.firstAnswer {
		if _, already := k.supersededAt[earlier]; !already && at < askedAt {
			k.supersededAt[earlier] = k.at
		}
	}
	k.firstAnswer[term] = k.at
}

func TestCheckerTellsEachBrokenPromise(t *testing.T) {
	names := strings.NewReplacer("APP", "application_1_0001",
		"MASTER", "container_1_0001_01_000001", "TASK", "container_1_0001_01_000002", "OTHER", "container_1_0002_01_000002")
	for story, want := range map[string]string{
		"accepted APP; ran MASTER n; granted TASK n; ran TASK n; exited TASK 3; ran OTHER n; completed TASK 3; listing -; listed APP; list-ends -": "",
		"ran MASTER m; granted TASK n; ran TASK n; power-cut m; killed TASK":                                                                       "",
		"granted TASK n; ran TASK n; power-cut n; completed TASK 154":                                                                              "",
		"granted TASK n; started TASK; completed TASK -101 no space left on device":                                                                "",
		"asking a; answered a 1; asking b; asking c; answered c 2; answered b 1":                                                                   "",

		"accepted APP; listing -; list-ends -":                                   nothingLost,
		"accepted APP; ended APP KILLED x; listing -; listed APP RUNNING x":      nothingLost,
		"issued APP; issued APP":                                                 nothingLost,
		"ran TASK n; power-cut n; ran TASK n":                                    startedOnce,
		"granted TASK n; granted TASK m":                                         startedOnce,
		"granted TASK n; ran TASK n; power-cut m; killed TASK":                   notKilled,
		"granted TASK n; ran TASK n; completed TASK 154":                         notKilled,
		"granted TASK n; started TASK; completed TASK -100":                      notKilled,
		"accepted APP; ended APP FAILED x":                                       notKilled,
		"ran TASK n; exited TASK 3; completed TASK 0":                            exitsKept,
		"ran MASTER n; ran TASK n; ran OTHER n":                                  notOverfull,
		"asking a; answered a 1; asking b; answered b 2; asking c; answered c 1": oneActive,
		"refused APP EOF": clearFailure,
		"broke rm1 panic": goesOn,
	} {
		var events []event
		for line := range strings.SplitSeq(names.Replace(story), "; ") {
			events = append(events, parseEvent("0 "+line))
		}
		got := ""
		for _, v := range check(events, 2) {
			got += v.promise
		}
		if got != want {
			t.Errorf("%s: breaks %q, want %q", story, got, want)
		}
	}
}
