package run

import (
	"archive/zip"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/client/internal/minicluster"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// TestMain lets the test binary be the master that the tests ship.
func TestMain(m *testing.M) {
	if !slices.Contains(os.Args, MasterCommand) {
		os.Exit(m.Run())
	}
	if err := Master(context.Background(), slog.Default()); err != nil {
		slog.Error(err.Error())
		os.Exit(1)
	}
}

func shellJob(t testing.TB, containers int, script string) Job {
	binary, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return Job{Command: []string{"sh", "-c", script}, Containers: containers, MemoryMB: 1024, VCores: 1, MasterMemoryMB: 256, Binary: binary, Quiet: true}
}

func runJob(t testing.TB, cfg *conf.Config, job Job) (stdout, stderr string, err error) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var out, errOut strings.Builder
	err = Run(ctx, cfg, job, &out, &errOut, nil)
	return out.String(), errOut.String(), err
}

// onlyApp returns a client, and the report of the cluster's one application.
func onlyApp(t *testing.T, cfg *conf.Config) (*client.Client, *pb.ApplicationReport) {
	t.Helper()
	rm := client.New(client.RMEndpoint(cfg, conf.RMAddress), hadooprpc.ClientOptions{}, nil)
	t.Cleanup(func() { rm.Close() })
	apps, err := rm.Applications(t.Context(), &pb.GetApplicationsRequest{})
	if err != nil || len(apps) != 1 {
		t.Fatalf("got %v, %v; want one application", apps, err)
	}
	return rm, apps[0]
}

// startIdleJob returns once the job's one container has printed a line.
func startIdleJob(ctx context.Context, t *testing.T, cfg *conf.Config) (stderr *bytes.Buffer, done <-chan error) {
	t.Helper()
	r, w := io.Pipe()
	stderr, result := new(bytes.Buffer), make(chan error, 1)
	job := shellJob(t, 1, "echo ready; exec sleep 600")
	go func() {
		err := Run(ctx, cfg, job, w, stderr, nil)
		w.CloseWithError(err)
		result <- err
	}()
	if line, err := bufio.NewReader(r).ReadString('\n'); line != "ready\n" {
		t.Fatalf("got %q, %v", line, err)
	}
	return stderr, result
}

func TestMoreContainersThanFitRunInTurn(t *testing.T) {
	t.Parallel()
	cfg := minicluster.For(t, nil)
	job := shellJob(t, 20, `echo $BOBBIN_INDEX/$BOBBIN_COUNT "$WORD"; printf e >&2`)
	job.Name, job.Env = "twenty", []string{"WORD={{a  b}}"}
	stdout, stderr, err := runJob(t, cfg, job)
	if err != nil || strings.Count(stdout, "\n") != 20 {
		t.Fatalf("got %q, %q, %v", stdout, stderr, err)
	}
	for i := range 20 {
		if !strings.Contains(stdout, fmt.Sprintf("[%d] %d/20 {{a  b}}\n", i, i)) || !strings.Contains(stderr, fmt.Sprintf("[%d] e\n", i)) {
			t.Errorf("container %d is missing from %q or %q", i, stdout, stderr)
		}
	}
	if _, app := onlyApp(t, cfg); app.GetName() != "twenty" || app.GetYarnApplicationState() != pb.YarnApplicationState_FINISHED ||
		app.GetFinalApplicationStatus() != pb.FinalApplicationStatus_APP_SUCCEEDED {
		t.Errorf("the report is %v", app)
	}
}

func TestOneContainersOutputIsUnchanged(t *testing.T) {
	t.Parallel()
	data := bytes.Repeat([]byte("\x00\xff\rLogContents:"), 300_000)
	job := shellJob(t, 1, "cat data")
	job.Files = []string{writeFile(t, "data", data)}
	if stdout, stderr, err := runJob(t, minicluster.For(t, nil), job); err != nil || stdout != string(data) {
		t.Errorf("got %d of %d bytes, %q, %v", len(stdout), len(data), stderr, err)
	}
}

func TestAFailureIsNamedAndOthersFinish(t *testing.T) {
	t.Parallel()
	cfg := minicluster.For(t, nil)
	stdout, stderr, err := runJob(t, cfg, shellJob(t, 3, `[ $BOBBIN_INDEX != 1 ] || no-such-program; code=$?; echo done; exit $code`))
	if failure, ok := errors.AsType[*Failure](err); !ok || failure.ExitCode() != 127 || failure.Error() != "1 of 3 containers failed" {
		t.Fatalf("got %v", err)
	}
	if strings.Count(stdout, "done") != 3 || !strings.Contains(stderr, "no-such-program") || !strings.HasSuffix(stderr, "exited with code 127\n") {
		t.Errorf("got %q and %q", stdout, stderr)
	}
	if _, app := onlyApp(t, cfg); app.GetFinalApplicationStatus() != pb.FinalApplicationStatus_APP_FAILED || !strings.Contains(app.GetDiagnostics(), "container 1 ") {
		t.Errorf("the report is %v", app)
	}
}

func writeFile(t *testing.T, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestStagingKeepsOnlyTheBinary(t *testing.T) {
	t.Parallel()
	var archive bytes.Buffer
	z := zip.NewWriter(&archive)
	if err := errors.Join(z.AddFS(os.DirFS(filepath.Dir(writeFile(t, "inner", []byte("zipped "))))), z.Close()); err != nil {
		t.Fatal(err)
	}
	cfg, staging := minicluster.For(t, nil), t.TempDir()
	job := shellJob(t, 1, "cat plain unpacked/inner folder/deep")
	job.Staging = "file:" + staging
	job.Files = []string{writeFile(t, "plain", []byte("plain ")), filepath.Dir(writeFile(t, "deep", []byte("deep"))) + "#folder"}
	job.Archives = []string{writeFile(t, "a.zip", archive.Bytes()) + "#unpacked"}
	var uploads []os.FileInfo
	for range 2 {
		if stdout, stderr, err := runJob(t, cfg, job); err != nil || stdout != "plain zipped deep" {
			t.Fatalf("got %q, %q, %v", stdout, stderr, err)
		}
		left, _ := filepath.Glob(staging + "/*")
		info, err := os.Stat(left[0] + "/bobbin")
		if len(left) != 1 || err != nil {
			t.Fatalf("the staging folder holds %q: %v", left, err)
		}
		uploads = append(uploads, info)
	}
	if !uploads[0].ModTime().Equal(uploads[1].ModTime()) {
		t.Error("the binary was uploaded again")
	}
}

func TestBadJobsAreRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	cfg := minicluster.For(t, nil)
	for want, spoil := range map[string]func(*Job){
		"no command":                func(j *Job) { j.Command = nil },
		"must be from 1":            func(j *Job) { j.Containers = 0 },
		"larger than the cluster's": func(j *Job) { j.MemoryMB = 1 << 20 },
		`variable "a b"`:            func(j *Job) { j.Env = []string{"a b=secret"} },
		"ship a script":             func(j *Job) { j.Command = []string{"echo", strings.Repeat("$", 30_000)} },
		"ship /no/such/file":        func(j *Job) { j.Files = []string{"/no/such/file"} },
		`container as "../up"`:      func(j *Job) { j.Files = []string{j.Binary + "#../up"} },
		"unknown queue":             func(j *Job) { j.Queue = "nowhere" },
		"master's own last complaint": func(j *Job) {
			j.Binary = writeFile(t, "master", []byte("#!/bin/sh\necho \"master's own last complaint\" >&2; exit 1"))
		},
		"broken.zip": func(j *Job) { j.Archives = []string{writeFile(t, "broken.zip", []byte("no zip"))} },
	} {
		job := shellJob(t, 1, "true")
		spoil(&job)
		if _, stderr, err := runJob(t, cfg, job); err == nil || !strings.Contains(stderr+err.Error(), want) {
			t.Errorf("got %q, %v; want %q", stderr, err, want)
		}
	}
}

func TestCancellingKillsTheApplication(t *testing.T) {
	t.Parallel()
	cfg := minicluster.For(t, nil)
	ctx, cancel := context.WithCancel(t.Context())
	_, done := startIdleJob(ctx, t, cfg)
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if _, app := onlyApp(t, cfg); app.GetYarnApplicationState() != pb.YarnApplicationState_KILLED {
		t.Errorf("the report is %v", app)
	}
}

func TestAClosedPipeKillsTheApplication(t *testing.T) {
	t.Parallel()
	cfg := minicluster.For(t, nil)
	r, w := io.Pipe()
	r.CloseWithError(syscall.EPIPE)
	if err := Run(t.Context(), cfg, shellJob(t, 1, "echo x; exec sleep 600"), w, io.Discard, nil); !errors.Is(err, syscall.EPIPE) {
		t.Errorf("got %v", err)
	}
	if _, app := onlyApp(t, cfg); app.GetYarnApplicationState() != pb.YarnApplicationState_KILLED {
		t.Errorf("the report is %v", app)
	}
}

func TestAKillFromElsewhereIsReported(t *testing.T) {
	t.Parallel()
	cfg := minicluster.For(t, nil)
	_, done := startIdleJob(t.Context(), t, cfg)
	rm, app := onlyApp(t, cfg)
	if err := rm.Kill(t.Context(), ids.AppFromProto(app.ApplicationId), "room is needed"); err != nil {
		t.Fatal(err)
	}
	if err := <-done; err == nil || !strings.Contains(err.Error(), "room is needed") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyTheSubmitterHearsTheMaster(t *testing.T) {
	t.Parallel()
	cfg := minicluster.For(t, nil)
	stderr, done := startIdleJob(t.Context(), t, cfg)
	rm, app := onlyApp(t, cfg)
	conn, err := net.Dial("tcp", net.JoinHostPort(app.GetHost(), fmt.Sprint(app.GetRpcPort())))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintln(conn, "a wrong secret")
	if heard, _ := io.ReadAll(conn); len(heard) > 0 {
		t.Errorf("a stranger heard %q", heard)
	}

	task := ids.AttemptFromProto(app.CurrentApplicationAttemptId).Container(0, 2)
	_, err = protocols.SignalToContainer.Call(t.Context(), rm, &pb.SignalContainerRequest{ContainerId: task.Proto(), Command: pb.SignalContainerCommand_FORCEFUL_SHUTDOWN.Enum()})
	if err != nil {
		t.Fatal(err)
	}
	if failure, ok := errors.AsType[*Failure](<-done); !ok || failure.ExitCode() != 137 {
		t.Errorf("the submitter got %v after %q", failure, stderr)
	}
}

func BenchmarkRun(b *testing.B) {
	cfg, job := minicluster.For(b, nil), shellJob(b, 4, "echo hello")
	for b.Loop() {
		if _, stderr, err := runJob(b, cfg, job); err != nil {
			b.Fatal(stderr, err)
		}
	}
}
