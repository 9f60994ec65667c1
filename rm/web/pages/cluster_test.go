package pages_test

import (
	"context"
	"html"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/dev"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// cluster is both daemons in this process, seen through their pages.
type cluster struct {
	*testing.T
	dir      string
	cfg      *conf.Config
	rm, node string // where the pages are
	nodeID   ids.Node
}

func start(t *testing.T, settings map[string]string) *cluster {
	t.Parallel()
	c := &cluster{T: t, dir: t.TempDir()}
	must(t, os.Chmod(c.dir, 0o700))
	all := map[string]string{
		"yarn.nodemanager.resource.memory-mb": "8192", "yarn.nodemanager.resource.cpu-vcores": "8",
		"yarn.nodemanager.log-dirs": c.dir + "/userlogs", "yarn.log-aggregation-enable": "false",
	}
	for _, key := range conf.RMAddresses() {
		all[key.Name()] = "127.0.0.1:0"
	}
	maps.Copy(all, settings)
	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(stop)
	daemons, err := dev.Start(ctx, c.dir, all, slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(func() {
		stop()
		must(t, daemons.Wait())
	})
	c.cfg, err = conf.Load(ctx, filepath.Join(c.dir, "conf"), conf.Client)
	must(t, err)
	nodes, err := c.as("anyone").Nodes(ctx)
	must(t, err)
	c.rm, c.node = "http://"+c.cfg.Get(conf.RMWebAddress.Name()), "http://"+nodes[0].GetHttpAddress()
	c.nodeID = ids.NodeFromProto(nodes[0].GetNodeId())
	return c
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (c *cluster) as(user string) *client.Client {
	rm := client.New(client.RMEndpoint(c.cfg, conf.RMAddress), hadooprpc.ClientOptions{User: user}, nil)
	c.Cleanup(func() { _ = rm.Close() })
	return rm
}

func (c *cluster) admin() *client.Admin {
	login, err := client.Login(c.cfg)
	must(c, err)
	admin := client.NewAdmin(client.RMEndpoint(c.cfg, conf.RMAdminAddress), login, nil)
	c.Cleanup(func() { _ = admin.Close() })
	return admin
}

// submit returns the container of a master that is a shell command. Its view ACL names the user friend.
func (c *cluster) submit(user, name, command string, edits ...func(*pb.ApplicationSubmissionContext)) ids.Container {
	c.Helper()
	rm := c.as(user)
	app, _, err := rm.NewApplication(c.Context())
	must(c, err)
	submission := &pb.ApplicationSubmissionContext{
		ApplicationId: app.Proto(), ApplicationName: &name, MaxAppAttempts: new(int32(1)), Resource: resource.Types{}.Proto(resource.Of(1024, 1)),
		AmContainerSpec: &pb.ContainerLaunchContext{
			Command:         []string{"cd <LOG_DIR>; " + command},
			ApplicationAcls: []*pb.ApplicationACLMap{{AccessType: pb.ApplicationAccessType_APPACCESS_VIEW_APP.Enum(), Acl: new("friend")}},
		},
	}
	for _, edit := range edits {
		edit(submission)
	}
	must(c, rm.Submit(c.Context(), submission))
	return app.Attempt(1).Container(0, 1)
}

type reply struct {
	status int
	header http.Header
	body   string
}

var tags = regexp.MustCompile(`<[^>]*>`)

// text is what a page shows, with single spaces.
func (r reply) text() string {
	return html.UnescapeString(strings.Join(strings.Fields(tags.ReplaceAllString(r.body, " ")), " "))
}

func (c *cluster) get(url string) reply {
	c.Helper()
	req, err := http.NewRequestWithContext(c.Context(), http.MethodGet, url, nil)
	must(c, err)
	req.Header.Set("Accept", "text/html")
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	must(c, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	must(c, err)
	return reply{resp.StatusCode, resp.Header, string(body)}
}

// want waits until a page has the status and shows the texts, but none of those that begin with !.
func (c *cluster) want(url string, status int, texts ...string) reply {
	c.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
		r := c.get(url)
		shown, ok := r.text(), r.status == status
		for _, text := range texts {
			unwanted, negated := strings.CutPrefix(text, "!")
			ok = ok && strings.Contains(shown, unwanted) != negated
		}
		if ok {
			return r
		}
		if r.status == http.StatusInternalServerError || time.Now().After(deadline) {
			c.Fatalf("%s: want %d with %q, got %d: %s", url, status, texts, r.status, shown)
		}
	}
}
