package secure

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/compat-tests/jobs"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
)

func TestAServiceObeysOnlyItsOwnerAndItsModifyList(t *testing.T) {
	t.Parallel()
	// The RM then gives anyone a token for the master, which must guard itself.
	c := harness.Start(t, harness.Options{Nodes: 1, HDFS: harness.SharedSecureHDFS(t), Settings: harness.Settings{"yarn.acl.enable": "false"}})
	s := jobs.HeadsAndWorkers(t, c.As(t, "alice"), "", " bob")

	mallory := c.As(t, "mallory")
	for _, args := range [][]string{{"status", s.App}, {"scale", s.App, "worker=0"}, {"stop", s.App}} {
		result := mallory.Bobbin(t, append([]string{"service"}, args...)...).WithEnv("HADOOP_USER_NAME=alice").Try(t)
		if result.Code != 1 || !strings.Contains(result.Stderr, "mallory may not") {
			t.Errorf("%s by mallory gave %+v", args[0], result)
		}
	}
	report := c.Report(t, s.App)
	tokenless := hadooprpc.NewClient(fmt.Sprint(report.GetHost(), ":", report.GetRpcPort()), hadooprpc.ClientOptions{User: "alice"})
	defer tokenless.Close()
	err := tokenless.Invoke(t.Context(), hadooprpc.Protocol{Name: "bobbin.Service", Version: 1}, "control", new(wrapperspb.BytesValue), new(wrapperspb.BytesValue))
	if err == nil || !strings.Contains(err.Error(), "SIMPLE authentication is not enabled") {
		t.Errorf("a caller who only claims a name got %v", err)
	}
	c.As(t, "bob").Bobbin(t, "service", "scale", s.App, "worker=3").Run(t)
	if counts := s.Status(t).Counts; counts["worker"] != 3 {
		t.Errorf("the counts are %v", counts)
	}
	s.Weather(t)
}

func TestAJobOfBobbinRunFetchesItsFilesWithTokens(t *testing.T) {
	t.Parallel()
	fs := harness.SharedSecureHDFS(t)
	c := harness.Start(t, harness.Options{Nodes: 1, HDFS: fs, Settings: fs.Kerberos.SPNEGO(t)}).As(t, harness.Me(t))
	local, encrypted := harness.WriteFile(t, filepath.Join(t.TempDir(), "local"), "staged\n"), harness.Zone+"/"+filepath.Base(c.Dir)
	fs.Write(t, encrypted, []byte("encrypted\n"))
	if got := c.Bobbin(t, "run", "-f", local, "-f", fs.URI+encrypted+"#remote", "cat", "local", "remote").Run(t).Stdout; got != "staged\nencrypted\n" {
		t.Errorf("got %q", got)
	}
}
