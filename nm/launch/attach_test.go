package launch

import (
	"bytes"
	"errors"
	"os"
	"syscall"
	"testing"
)

func mustAttach(t *testing.T, spec *Spec) *Process {
	t.Helper()
	p, err := Attach(Direct{}, spec.Record)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAttachFindsARunningOrEndedCommand(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, "echo >up; sleep 600")
	own := mustLaunch(t, spec)
	awaitFile(t, spec, "up")
	attached := mustAttach(t, spec)
	if attached.PID() != own.PID() || attached.Signal(syscall.SIGKILL) != nil {
		t.Fatalf("attached to pid %d, want %d", attached.PID(), own.PID())
	}
	if during, after := attached.ExitCode(), mustAttach(t, spec).ExitCode(); during != 137 || after != 137 {
		t.Errorf("exit codes %d and %d, want 137", during, after)
	}
}

func TestAttachTellsWhenTheShellWasKilled(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, "sleep 600")
	_ = syscall.Kill(mustLaunch(t, spec).Session(), syscall.SIGKILL)
	if code := mustAttach(t, spec).ExitCode(); code != NoExitCode {
		t.Errorf("exit code %d", code)
	}
}

func TestScriptWaitsForRecorded(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, "echo >ran")
	refusal := errors.New("no room")
	spec.Recorded = func() error { return refusal }
	if _, err := (Direct{}).Launch(spec); !errors.Is(err, refusal) || read(spec.WorkDir, "ran") != "" {
		t.Errorf("got %v, and the script ran: %t", err, read(spec.WorkDir, "ran") != "")
	}
	if _, err := Attach(Direct{}, spec.Record); !errors.Is(err, ErrNeverStarted) {
		t.Errorf("attaching gives %v", err)
	}
}

// These are the process records that version 1 of the recovery store leads to.
const firstLine = `{"user":"ann","session":4194305,"started":77,"boot":"b1","marker":"M=1"}` + "\n"
const bareLine = `{"user":"ann","session":7,"bare":true,"cgroup":"/c","gpus":"0,2"}` + "\n"

func TestRecordsOfVersion1(t *testing.T) {
	ann := tree{User: "ann", Session: 4194305, Started: 77, Boot: "b1", Marker: "M=1"}
	for text, want := range map[string]record{
		bareLine:                        {tree: tree{User: "ann", Session: 7, Bare: true, Cgroup: "/c", GPUs: "0,2"}, complete: true, pid: 7, exitCode: NoExitCode},
		firstLine[:30]:                  {exitCode: NoExitCode},
		firstLine + "unstarted\n":       {tree: ann, complete: true, unstarted: true, exitCode: NoExitCode},
		firstLine + "pid 9\nexit 1":     {tree: ann, complete: true, pid: 9, exitCode: NoExitCode},
		firstLine + "pid 9\nexit 143\n": {tree: ann, complete: true, pid: 9, exitCode: 143},
	} {
		if got := parseRecord([]byte(text)); got != want {
			t.Errorf("%q: got %+v", text, got)
		}
		path := t.TempDir() + "/record"
		_ = os.WriteFile(path, []byte(text), 0o600)
		if _, err := Attach(Direct{}, path); errors.Is(err, ErrNeverStarted) != (want.pid == 0) {
			t.Errorf("%q: attaching gives %v", text, err)
		}
	}
}

func FuzzParseRecord(f *testing.F) {
	f.Add([]byte(firstLine + "pid 9\nexit 1\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if r := parseRecord(data); (r.complete && r.tree.Session <= 1) || (r.exitCode != NoExitCode && !bytes.Contains(data, []byte("exit"))) {
			t.Errorf("read %+v", r)
		}
	})
}
