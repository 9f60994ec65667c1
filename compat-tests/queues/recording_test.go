package queues

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// A step is one event, and what stock made of it.
type step struct {
	Verb    string
	Subject int             // the index of an application, or of a node
	Count   int             // of nodes or tasks
	Size    resource.Vector // of a node
	Job     job

	Outcome outcome
}

// The verbs.
const (
	join   = "join"
	grow   = "grow"
	submit = "submit"
	want   = "want"
	finish = "finish"
	kill   = "kill"
)

func (r *rig) do(s step) {
	switch s.Verb {
	case join:
		r.addNodes(s.Count, s.Size)
	case grow:
		r.resize(s.Subject, s.Size)
	case submit:
		r.submit(s.Job)
	case want:
		r.want(r.apps[s.Subject], s.Count)
	case finish:
		r.finish(r.apps[s.Subject], s.Count)
	case kill:
		r.kill(r.apps[s.Subject])
	}
}

func (s step) String() string {
	switch s.Verb {
	case join, grow:
		return fmt.Sprintf("%s: node %d, %d of %v", s.Verb, s.Subject, s.Count, s.Size[:2])
	case submit:
		return fmt.Sprintf("submit: application %d of %s to %s, %v at priority %d", s.Subject, s.Job.User, s.Job.Queue, s.Job.Size[:2], s.Job.Priority)
	}
	return fmt.Sprintf("%s: application %d, %d tasks", s.Verb, s.Subject, s.Count)
}

// A recording is a trial as it went on stock.
type recording struct {
	Settings harness.Settings
	Files    map[string]string
	Refusal  string
	Queues   []string // as loaded
	Steps    []step
	// Cut says why the steps end early: stock fails on the next one.
	Cut string
}

// A recorder plays steps on stock.
type recorder struct {
	*rig
	*recording
	preempts bool
}

// record plays a trial on stock. With $BOBBIN_QUEUE_RECORDINGS it does so once, and keeps the result there.
func record(t *testing.T, stock *stockManager, tr trial) *recording {
	result := &recording{Settings: tr.settings, Files: tr.files}
	dir := os.Getenv("BOBBIN_QUEUE_RECORDINGS")
	file := filepath.Join(dir, fmt.Sprintf("%s-%.4x.json", t.Name(), sha256.Sum256(fmt.Append(nil, tr.setup))))
	if data, err := os.ReadFile(file); dir != "" && err == nil {
		harness.Check(t, json.Unmarshal(data, result))
		return result
	}
	if !t.Run("stock", func(t *testing.T) {
		r, err := startRig(t, stock, tr.setup)
		if err != nil {
			result.Refusal = err.Error()
			return
		}
		result.Queues = r.queues()
		tr.history(&recorder{r, result, tr.preempts})
	}) {
		t.FailNow()
	}
	if dir != "" {
		data, err := json.Marshal(result)
		harness.Check(t, err)
		harness.WriteFile(t, file, string(data))
	}
	return result
}

func (r *recorder) play(s step) {
	if r.Cut != "" {
		return
	}
	var err error
	if s.Outcome, err = r.rig.play(s, r.preempts); err != nil {
		r.Cut = err.Error()
		return
	}
	r.Steps = append(r.Steps, s)
}
