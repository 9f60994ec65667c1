package logs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// A journal is what the next NodeManager needs to finish a run's upload: an
// appRecord, then a containerRecord for each start and end and a rollRecord
// for each rolled upload, as lines of JSON. It holds no secret, and is deleted
// once the logs are uploaded or dropped.
type journal string // its path; empty if none could be written

const (
	journalDir     = ".bobbin-uploads" // in a log folder
	journalVersion = 1
)

type appRecord struct {
	Version int               `json:"version"`
	App     string            `json:"app"`
	Node    string            `json:"node"`
	Started time.Time         `json:"started"`
	User    string            `json:"user"`
	ACLs    map[string]string `json:"acls,omitempty"`

	Include          string  `json:"include,omitempty"`
	Exclude          string  `json:"exclude,omitempty"`
	RollInclude      string  `json:"rollInclude,omitempty"`
	RollExclude      string  `json:"rollExclude,omitempty"`
	Policy           string  `json:"policy,omitempty"`
	PolicyParameters *string `json:"policyParameters,omitempty"`
}

type containerState struct {
	Master     bool  `json:"master,omitempty"`
	Ended      bool  `json:"ended,omitempty"`
	ExitStatus int32 `json:"exitStatus,omitempty"`
}

type containerRecord struct {
	ID string `json:"container"`
	containerState
}

// A rollRecord lists the containers that a rolled upload left, and how far their files have gone.
type rollRecord struct {
	Left map[string]map[string]mark `json:"left"`
}

func newRollRecord(left map[ids.Container]containerState, marks map[ids.Container]map[string]mark) rollRecord {
	r := rollRecord{map[string]map[string]mark{}}
	for id := range left {
		r.Left[id.String()] = marks[id]
	}
	return r
}

func newAppRecord(app ids.App, node ids.Node, user string, acls []*pb.ApplicationACLMap, wishes *pb.LogAggregationContext) appRecord {
	r := appRecord{Version: journalVersion, App: app.String(), Node: node.String(), Started: time.Now(), User: user, ACLs: map[string]string{}}
	for _, acl := range acls {
		r.ACLs[strings.TrimPrefix(acl.GetAccessType().String(), "APPACCESS_")] = acl.GetAcl()
	}
	if wishes != nil {
		r.Include, r.Exclude, r.RollInclude = wishes.GetIncludePattern(), wishes.GetExcludePattern(), wishes.GetRolledLogsIncludePattern()
		r.Policy, r.PolicyParameters = wishes.GetLogAggregationPolicyClassName(), wishes.LogAggregationPolicyParameters
		if wishes.RolledLogsExcludePattern != nil { // stock ignores the field's default, which would exclude everything
			r.RollExclude = *wishes.RolledLogsExcludePattern
		}
	}
	return r
}

// createJournal uses the first log folder that takes it.
func createJournal(dirs []string, app appRecord, log *slog.Logger) journal {
	err := errors.New("no log folder is usable")
	for _, dir := range dirs {
		dir = filepath.Join(dir, journalDir)
		j := journal(filepath.Join(dir, fmt.Sprintf("%s.%d.jsonl", app.App, app.Started.UnixNano())))
		if err = os.MkdirAll(dir, 0o700); err == nil {
			err = j.add(app, os.O_CREATE|os.O_EXCL)
		}
		if err == nil {
			return j
		}
	}
	log.Warn("the application's logs will not be uploaded after a restart", "error", err)
	return ""
}

func (j journal) add(record any, flags int) error {
	if j == "" {
		return nil
	}
	file, err := os.OpenFile(string(j), os.O_WRONLY|os.O_APPEND|flags, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(record), file.Close())
}

func (j journal) remove() error {
	return os.RemoveAll(string(j)) // which accepts an empty or missing path
}

// history is a journal's content.
type history struct {
	appRecord
	app        ids.App
	node       ids.Node
	containers map[ids.Container]containerState
	marks      map[ids.Container]map[string]mark
}

func (h *history) roll(r rollRecord) {
	for id := range h.containers {
		marks, left := r.Left[id.String()]
		if h.marks[id] = marks; !left {
			delete(h.containers, id)
		}
	}
}

// parseJournal passes over a container's line that a crash or a full disk has torn.
func parseJournal(data []byte) (h history, err error) {
	first, rest, _ := bytes.Cut(data, []byte("\n"))
	if err := json.Unmarshal(first, &h.appRecord); err != nil {
		return h, err
	}
	if h.Version != journalVersion {
		return h, fmt.Errorf("it has version %d, and this release reads %d", h.Version, journalVersion)
	}
	if h.app, err = ids.ParseApp(h.App); err != nil {
		return h, err
	}
	h.containers, h.marks = map[ids.Container]containerState{}, map[ids.Container]map[string]mark{}
	for line := range bytes.Lines(rest) {
		var c struct {
			containerRecord
			rollRecord
		}
		if json.Unmarshal(line, &c) != nil {
			continue
		}
		if c.Left != nil {
			h.roll(c.rollRecord)
		}
		if !c.Ended {
			c.Ended, c.ExitStatus = true, exitLost // unless a later line says otherwise
		}
		if id, err := ids.ParseContainer(c.ID); err == nil && id.App() == h.app {
			h.containers[id] = c.containerState
		}
	}
	h.node, err = ids.ParseNode(h.Node)
	return h, err
}

// resume takes up the uploads that an earlier NodeManager did not finish.
func (h *Handler) resume() {
	var runs []*run
	for _, dir := range h.options.Dirs() {
		entries, _ := os.ReadDir(filepath.Join(dir, journalDir)) // as a rule there is none
		for _, entry := range entries {
			j := journal(filepath.Join(dir, journalDir, entry.Name()))
			if h.store == nil {
				_ = j.remove() // aggregation has been turned off, so the logs expire as leftovers
			} else if r, err := h.reopen(j); err != nil {
				h.options.Log.Warn("cannot resume a log upload; its logs expire as leftovers", "journal", j, "error", err)
				_ = j.remove()
			} else {
				runs = append(runs, r)
			}
		}
	}
	slices.SortFunc(runs, func(a, b *run) int { return a.started.Compare(b.started) })
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, r := range runs {
		if app, recovered := h.options.Recovered[r.app]; recovered && !app.Ended {
			h.current[r.app] = r // its latest goes on
		}
	}
	for _, r := range runs {
		if h.current[r.app] != r {
			close(r.ended)
		}
		h.start(r)
	}
}

func (h *Handler) reopen(j journal) (*run, error) {
	data, err := os.ReadFile(string(j))
	if err != nil {
		return nil, err
	}
	past, err := parseJournal(data)
	if err != nil {
		return nil, err
	}
	r := h.newRun(past.app, past.node, past.appRecord)
	r.journal, r.containers, r.marks = j, past.containers, past.marks
	return r, nil
}
