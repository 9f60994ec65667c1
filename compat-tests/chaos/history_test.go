package chaos

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

// The kinds of event, each with its subject and detail.
const (
	// What clients were told.
	issued    = "issued"    // an application's id
	accepted  = "accepted"  // an application: its submission was acknowledged
	refused   = "refused"   // an application or a container: the error
	ended     = "ended"     // an application: its final state, final status and diagnostics
	granted   = "granted"   // a container: its node
	started   = "started"   // a container: its start was acknowledged
	completed = "completed" // a container: its exit status and diagnostics
	asking    = "asking"    // a probe, about to be sent to one ResourceManager
	answered  = "answered"  // a probe: the term that answered
	listing   = "listing"   // a list of all applications is about to be asked for
	listed    = "listed"    // an application: as for ended
	listEnds  = "list-ends"

	// What containers wrote themselves.
	ran     = "ran"     // a container: its node
	offered = "offered" // a master: its tokens' file
	exited  = "exited"  // a container: its own exit code
	killed  = "killed"  // a container: it got SIGTERM

	// What the test did and saw.
	finishing = "finishing" // an attempt's master is about to unregister
	struck    = "struck"    // a target: the fault
	healed    = "healed"    // a target
	powerCut  = "power-cut" // a node: all its processes are dead
	broke     = "broke"     // a daemon that ended by itself, or something that never happened: how
)

type event struct{ time, kind, subject, detail string }

func (e event) String() string {
	return strings.Join([]string{e.time, e.kind, e.subject, e.detail}, " ")
}

func parseEvent(line string) event {
	f := append(strings.SplitN(strings.TrimSpace(line), " ", 4), "", "", "")
	return event{f[0], f[1], f[2], f[3]}
}

// A history is one file, off the daemons' disks, to which clients and containers append lines. So an event that
// is written before its act, or after its answer, stands in the order in which things happened.
type history struct {
	file *os.File

	mu      sync.Mutex
	reader  *bufio.Reader
	partial string
	events  []event
}

func newHistory(t harness.T, path string) *history {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	harness.Check(t, err)
	tail, err := os.Open(path)
	harness.Check(t, err)
	t.Cleanup(func() { _, _ = file.Close(), tail.Close() })
	return &history{file: file, reader: bufio.NewReader(tail)}
}

func (h *history) add(kind string, subject any, detail ...any) {
	text := strings.Join(strings.Fields(fmt.Sprintln(detail...)), " ")
	if _, err := fmt.Fprintf(h.file, "%.6f %s %v %.1500s\n", float64(time.Now().UnixMicro())/1e6, kind, subject, text); err != nil {
		panic(err)
	}
}

// all returns the events so far.
func (h *history) all() []event {
	h.mu.Lock()
	defer h.mu.Unlock()
	for {
		text, err := h.reader.ReadString('\n')
		if h.partial += text; err != nil {
			return h.events
		}
		h.events, h.partial = append(h.events, parseEvent(h.partial)), ""
	}
}

// watch returns a function that reports whether a matching event has come since the call to watch.
func (h *history) watch(match func(event) bool) func() bool { return h.watchFrom(len(h.all()), match) }

func (h *history) watchFrom(next int, match func(event) bool) func() bool {
	return func() bool {
		for events := h.all(); next < len(events); next++ {
			if match(events[next]) {
				return true
			}
		}
		return false
	}
}
