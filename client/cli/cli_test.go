package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/client/internal/minicluster"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// These tests cover what `yarn` lacks. The compatibility tests compare the rest with `yarn` itself.

// cluster has one application, whose master prints a line, waits for [cluster.release] and prints another.
type cluster struct {
	t    *testing.T
	ctx  context.Context
	cfg  *conf.Config
	rm   *client.Client
	app  ids.App
	gate string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newCluster(t *testing.T, settings map[string]string) *cluster {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	c := &cluster{t: t, ctx: ctx, cfg: minicluster.For(t, settings), gate: filepath.Join(t.TempDir(), "gate")}
	must(t, unix.Mkfifo(c.gate, 0o600))
	c.rm = client.New(client.RMEndpoint(c.cfg, conf.RMAddress), hadooprpc.ClientOptions{}, nil)
	t.Cleanup(func() { c.rm.Close() })
	var err error
	c.app, _, err = c.rm.NewApplication(ctx)
	must(t, err)
	must(t, c.rm.Submit(ctx, &pb.ApplicationSubmissionContext{
		ApplicationId: c.app.Proto(), ApplicationName: new("a\x1b[2Jb"), MaxAppAttempts: new(int32(1)),
		Resource: &pb.Resource{Memory: new(int64(2048)), VirtualCores: new(int32(1))},
		AmContainerSpec: &pb.ContainerLaunchContext{
			Command: []string{"exec ><LOG_DIR>/stdout; echo first; cat " + c.gate + "; printf last"},
		},
	}))
	c.await("logs -applicationId $APP -log_files stdout", "first\n")
	return c
}

// release ends the application.
func (c *cluster) release() {
	must(c.t, os.WriteFile(c.gate, nil, 0))
	_, err := c.rm.Await(c.ctx, c.app, client.Ended)
	must(c.t, err)
}

func (c *cluster) master() string { return c.app.Attempt(1).Container(0, 1).String() }

func (c *cluster) command(line string) (*Command, Env, []string) {
	words := strings.Fields(strings.NewReplacer("$APP", c.app.String(), "$MASTER", c.master()).Replace(line))
	all := Commands()
	env := Env{Config: func(string) (*conf.Config, error) { return c.cfg, nil }, Stderr: c.t.Output()}
	return all[slices.IndexFunc(all, func(cmd *Command) bool { return cmd.Name == words[0] })], env, words[1:]
}

func (c *cluster) try(line string) (stdout string, status int) {
	var out strings.Builder
	cmd, env, args := c.command(line)
	env.Stdout = &out
	status, cause := cmd.Run(c.ctx, env, args)
	if cause != nil {
		c.t.Log(line, ": ", cause)
	}
	return out.String(), status
}

func (c *cluster) want(line string, parts ...string) string {
	c.t.Helper()
	out, status := c.try(line)
	if status != 0 || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(out, part) }) {
		c.t.Errorf("%s: got status %d and %q, want %q", line, status, out, parts)
	}
	return out
}

func (c *cluster) await(line, part string) {
	c.t.Helper()
	for pace := client.NewPace(time.Second); ; must(c.t, pace.Wait(c.ctx)) {
		if out, _ := c.try(line); strings.Contains(out, part) {
			return
		}
	}
}

// start runs a command in the background. Its output ends with its status.
func (c *cluster) start(line string) *bufio.Reader {
	r, w := io.Pipe()
	cmd, env, args := c.command(line)
	env.Stdout = w
	go func() {
		status, cause := cmd.Run(c.ctx, env, args)
		fmt.Fprintf(w, "<%d %v>", status, cause)
		w.Close()
	}()
	return bufio.NewReader(r)
}

func TestJSON(t *testing.T) {
	c := newCluster(t, nil)
	for line, parts := range map[string][]string{
		"application -list --json":                                 {`"applicationId": "` + c.app.String(), `"finalApplicationStatus": "UNDEFINED"`, `"memory": 2048`},
		"application -list -appStates FAILED --json":               {"[]"},
		"applicationattempt -list $APP --json":                     {`"amContainerId": "` + c.master()},
		"container -status $MASTER --json":                         {`"containerState": "RUNNING"`},
		"node -list --json":                                        {`"nodeState": "RUNNING"`},
		"queue -list all --json":                                   {`"queuePath": "root.default"`},
		"rmadmin -getGroups no-such-user --json":                   {`"no-such-user": []`},
		"top --json":                                               {`"allocatedMemoryMb": 2048`, c.app.String()},
		"logs -containerId $MASTER -log_files stdout --json":       {`"file":"stdout","text":"first\n"}`},
		"logs -applicationId $APP -show_container_log_info --json": {`"file": "stdout"`, `"size": 6`},
	} {
		if out := c.want(line, parts...); !json.Valid([]byte(out)) {
			t.Errorf("%s: %q is not JSON", line, out)
		}
	}
	if out, status := c.try("application -status application_1_0001 --json"); out != "" || status != statusRefused {
		t.Errorf("an unknown application gave status %d and %q", status, out)
	}
}

func TestCompletion(t *testing.T) {
	c := newCluster(t, nil)
	for _, step := range [][3]string{
		{"application", "-ki", "-kill"},
		{"application -kill", "app", c.app.String()},
		{"application -list -appStates NEW", "RU", "RUNNING"},
		{"logs -containerId", "", c.master()},
		{"logs -size 5", "--fo", "--follow"},
		{"queue -status", "", "root.default"},
	} {
		cmd, env, args := c.command(step[0])
		if got := cmd.Complete(c.ctx, env, args, step[1]); len(got) != 1 || strings.Split(got[0], "\t")[0] != step[2] {
			t.Errorf("%s %s: got %q, want %s", step[0], step[1], got, step[2])
		}
	}
}

func TestResizeNode(t *testing.T) {
	c := newCluster(t, nil)
	reports, err := c.rm.Nodes(c.ctx)
	must(t, err)
	resize := "rmadmin -updateNodeResource " + ids.NodeFromProto(reports[0].NodeId).String()
	c.want(resize + " memory-mb=4Gi,vcores=3")
	c.await("node -list -showDetails", "Configured Resources : <memory:4096, vCores:3>")
	for _, bad := range []string{"", " 1024", " -1 1", " memory-mb=1", " gpu=1", " 1024 1 soon"} {
		if _, status := c.try(resize + bad); status != statusRefused {
			t.Errorf("%q gave status %d", bad, status)
		}
	}
}

func TestEndingAMaster(t *testing.T) {
	for line, diagnostics := range map[string]string{
		"container -signal $MASTER FORCEFUL_SHUTDOWN": "137",
		"applicationattempt -fail $ATTEMPT":           "failed by user",
	} {
		t.Run(strings.Fields(line)[0], func(t *testing.T) {
			c := newCluster(t, nil)
			c.want(strings.ReplaceAll(line, "$ATTEMPT", c.app.Attempt(1).String()))
			_, err := c.rm.Await(c.ctx, c.app, client.Ended)
			must(t, err)
			c.want("application -status $APP", "\tState : FAILED", diagnostics)
		})
	}
}

func TestLogsAfterTheEnd(t *testing.T) {
	aggregated := func(format string) map[string]string {
		return map[string]string{
			"yarn.log-aggregation-enable": "true", "yarn.nodemanager.remote-app-log-dir": "${hadoop.tmp.dir}/logs",
			"yarn.log-aggregation.file-formats":                format,
			"yarn.log-aggregation.file-controller.IFile.class": "org.apache.hadoop.yarn.logaggregation.filecontroller.ifile.LogAggregationIndexedFileController",
		}
	}
	for name, settings := range map[string]map[string]string{"on the node": nil, "TFile": aggregated("TFile"), "IFile": aggregated("IFile")} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, settings)
			follower := c.start("logs -applicationId $APP -log_files stdout --follow -size -3")
			prefix := "[" + c.master() + " stdout] "
			if line, err := follower.ReadString('\n'); line != prefix+"st\n" {
				t.Fatalf("--follow began with %q, %v", line, err)
			}
			c.release()
			if rest, _ := io.ReadAll(follower); string(rest) != prefix+"last\n<0 <nil>>" {
				t.Errorf("--follow ended with %q", rest)
			}

			c.want("logs -applicationId $APP", "LogLength:10\nLogContents:\nfirst\nlast")
			c.want("logs -applicationId $APP -am -1 -log_files_pattern ^stdo -size -2", "LogContents:\nst")
			if out := c.want("logs -containerId $MASTER -log_files stdout --follow"); out != "first\nlast" {
				t.Errorf("--follow of one ended file gave %q", out)
			}
			dir := t.TempDir()
			c.want("logs -applicationId $APP -out " + dir)
			if written, _ := filepath.Glob(dir + "/*/" + c.master()); len(written) != 1 {
				t.Errorf("-out wrote %q", written)
			}
			if _, status := c.try("logs -applicationId $APP -size_limit_mb 0"); status != statusFault {
				t.Errorf("past the size limit the status is %d", status)
			}
		})
	}
}

func openTerminal(t *testing.T) (user, program *os.File) {
	user, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	must(t, unix.IoctlSetPointerInt(int(user.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(user.Fd()), unix.TIOCGPTN)
	must(t, err)
	program, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	t.Cleanup(func() { user.Close(); program.Close() })
	return user, program
}

func TestTop(t *testing.T) {
	c := newCluster(t, nil)
	c.want("top", "NodeManager(s): 1 total, 1 active", "Mem(GB): 6 available, 2 allocated", c.app.String(), " 2G ", " a?[2Jb\n")

	user, program := openTerminal(t)
	cmd, env, args := c.command("top -cols 200 -rows 30")
	env.Stdin, env.Stdout = program, program
	status := make(chan int)
	go func() { s, _ := cmd.Run(c.ctx, env, args); status <- s }()
	screen := bufio.NewScanner(user)
	for _, step := range [][2]string{{"", c.app.String()}, {"f", "* u  USER"}, {"u", "  u  USER"}, {"\n", "APPLICATIONID       TYPE"}} {
		fmt.Fprint(user, step[0])
		for screen.Scan() && !strings.Contains(screen.Text(), step[1]) {
		}
	}
	fmt.Fprint(user, "q")
	if s := <-status; s != 0 {
		t.Errorf("status %d", s)
	}
	if modes, err := unix.IoctlGetTermios(int(program.Fd()), unix.TCGETS); err != nil || modes.Lflag&unix.ECHO == 0 {
		t.Errorf("the terminal was not restored: %v", err)
	}
}
