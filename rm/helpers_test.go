package rm

import (
	"context"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
	"github.com/bobbin-yarn/bobbin/rm/store"
)

const patience = time.Minute

type values = map[string]string

// testRM is a ResourceManager on real sockets, with a configuration folder of its own.
type testRM struct {
	*testing.T
	*Daemon
	dir     string
	values  values
	backend store.Backend
	log     *slog.Logger
	stop    func()
}

func newRM(t *testing.T, settings values) *testRM {
	t.Parallel()
	r := &testRM{T: t, dir: t.TempDir(), backend: new(store.Memory), values: values{
		// The stand-in nodes send heartbeats only when a test needs one.
		conf.RMSilentBeats.Name(): "600", conf.RMSettleTime.Name(): "0",
		"yarn.scheduler.capacity.maximum-am-resource-percent": "1",
	}}
	for _, key := range []conf.RMAddressKey{conf.RMAddress, conf.RMSchedulerAddress, conf.RMTrackerAddress, conf.RMAdminAddress, conf.RMWebAddress} {
		r.values[key.Name()] = "127.0.0.1:0"
	}
	r.values[conf.AttributeStore.Name()] = "file://" + r.dir + "/attributes"
	r.log = slog.New(slog.NewTextHandler(r.Output(), nil))
	r.set(settings)
	return r
}

func startRM(t *testing.T, settings values) *testRM {
	r := newRM(t, settings)
	must(t, r.start())
	return r
}

func (r *testRM) set(settings values) {
	maps.Copy(r.values, settings)
	must(r, conf.WriteSite(filepath.Join(r.dir, "yarn-site.xml"), r.values))
}

func (r *testRM) write(name, text string) {
	must(r, os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o755))
}

func (r *testRM) start() error {
	cfg, err := conf.Load(r.Context(), r.dir, conf.ResourceManager)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(r.Context())
	daemon, err := start(ctx, cfg, r.log, r.backend)
	if err != nil {
		cancel()
		return err
	}
	r.Daemon, r.stop = daemon, func() {
		cancel()
		must(r, daemon.Wait())
	}
	r.Cleanup(r.stop)
	return nil
}

func (r *testRM) dial(port conf.RMAddressKey, options hadooprpc.ClientOptions) *hadooprpc.Client {
	client := hadooprpc.NewClient(r.Addresses()[port.Name()], options)
	r.Cleanup(func() { client.Close() })
	return client
}

func (r *testRM) as(user string) *hadooprpc.Client {
	return r.dial(conf.RMAddress, hadooprpc.ClientOptions{User: user})
}

func (r *testRM) adminAs(user string) *hadooprpc.Client {
	return r.dial(conf.RMAdminAddress, hadooprpc.ClientOptions{User: user})
}

func (r *testRM) withToken(port conf.RMAddressKey, token *pb.Token) *hadooprpc.Client {
	return r.dial(port, hadooprpc.ClientOptions{Token: &hadooprpc.Token{Identifier: token.GetIdentifier(), Password: token.GetPassword()}})
}

func gib(n int64) *pb.Resource { return resource.Types{}.Proto(resource.Of(n<<10, 1)) }

type submission = pb.ApplicationSubmissionContext

func (r *testRM) trySubmit(user string, tweaks ...func(*submission)) (ids.App, error) {
	client := r.as(user)
	id := call(r, client, protocols.GetNewApplication, nil).GetApplicationId()
	context := &submission{
		ApplicationId: id, ApplicationType: new("SPARK"), Resource: gib(1),
		AmContainerSpec: &pb.ContainerLaunchContext{Command: []string{"master"}},
	}
	for _, tweak := range tweaks {
		tweak(context)
	}
	_, err := protocols.SubmitApplication.Call(r.Context(), client, &pb.SubmitApplicationRequest{ApplicationSubmissionContext: context})
	return ids.AppFromProto(id), err
}

func (r *testRM) submit(user string, tweaks ...func(*submission)) ids.App {
	r.Helper()
	id, err := r.trySubmit(user, tweaks...)
	must(r, err)
	return id
}

func (r *testRM) report(user string, id ids.App) *pb.ApplicationReport {
	r.Helper()
	return call(r, r.as(user), protocols.GetApplicationReport, &pb.GetApplicationReportRequest{ApplicationId: id.Proto()}).GetApplicationReport()
}

func (r *testRM) awaitState(id ids.App, state pb.YarnApplicationState) *pb.ApplicationReport {
	r.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		report := r.report("alice", id)
		if report.GetYarnApplicationState() == state {
			return report
		} else if time.Now().After(deadline) {
			r.Fatalf("%s never became %s: %v", id, state, report)
		}
	}
}

func (r *testRM) nodes() []*pb.NodeReport {
	return call(r, r.as("alice"), protocols.GetClusterNodes, nil).GetNodeReports()
}

// testNode registers as a NodeManager does, and checks the tokens of those who call it.
type testNode struct {
	*testRM
	id         ids.Node
	registered *pb.RegisterNodeManagerResponse
	responseID int32
	started    chan *pb.StartContainerRequest
	stopped    chan ids.Container
}

func (r *testRM) newNode() *testNode {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(r, err)
	n := &testNode{
		testRM: r, id: ids.Node{Host: "127.0.0.1", Port: int32(listener.Addr().(*net.TCPAddr).Port)},
		started: make(chan *pb.StartContainerRequest, 16), stopped: make(chan ids.Container, 16),
	}
	n.register(nil)
	key := tokens.KeyFromProto(n.registered.GetNmTokenMasterKey())
	server := hadooprpc.NewServer(hadooprpc.ServerOptions{RequireToken: true, Tokens: func(identifier []byte) (hadooprpc.TokenLogin, error) {
		return hadooprpc.TokenLogin{Password: key.Password(identifier), User: "attempt"}, nil
	}})
	protocols.StartContainers.Handle(server, func(_ context.Context, req *pb.StartContainersRequest) (*pb.StartContainersResponse, error) {
		n.started <- req.GetStartContainerRequest()[0]
		return nil, nil
	})
	protocols.StopContainers.Handle(server, func(_ context.Context, req *pb.StopContainersRequest) (*pb.StopContainersResponse, error) {
		n.stopped <- ids.ContainerFromProto(req.GetContainerId()[0])
		return nil, nil
	})
	go server.Serve(listener) //nolint:errcheck // it ends with Close
	r.Cleanup(func() { server.Close() })
	n.beat()
	return n
}

func (n *testNode) tracker() *hadooprpc.Client {
	return n.dial(conf.RMTrackerAddress, hadooprpc.ClientOptions{User: "yarn"})
}

func (n *testNode) register(running []*pb.NMContainerStatus) *pb.RegisterNodeManagerResponse {
	n.responseID, n.registered = 0, call(n, n.tracker(), protocols.RegisterNodeManager, &pb.RegisterNodeManagerRequest{
		NodeId: n.id.Proto(), HttpPort: new(int32(8042)), Resource: gib(8), NmVersion: new("3.3.6"), ContainerStatuses: running,
	})
	return n.registered
}

func (n *testNode) beat(statuses ...*pb.ContainerStatus) *pb.NodeHeartbeatResponse {
	resp := call(n, n.tracker(), protocols.NodeHeartbeat, &pb.NodeHeartbeatRequest{
		NodeStatus: &pb.NodeStatus{NodeId: n.id.Proto(), ResponseId: &n.responseID, ContainersStatuses: statuses},
	})
	n.responseID = resp.GetResponseId()
	return resp
}

// containerIn checks a container token as a node does.
func (n *testNode) containerIn(token *pb.Token) *pb.ContainerTokenIdentifier {
	n.Helper()
	id := new(pb.ContainerTokenIdentifier)
	must(n, proto.Unmarshal(token.GetIdentifier(), id))
	want(n, "signed", tokens.KeyFromProto(n.registered.GetContainerTokenMasterKey()).Signed(token), true)
	want(n, "node", id.GetNmHostAddr(), n.id.String())
	want(n, "ResourceManager", id.GetRmIdentifier(), n.registered.GetRmIdentifier())
	return id
}

func masterTokenIn(t testing.TB, launch *pb.StartContainerRequest) *pb.Token {
	credentials, err := tokens.ParseCredentials(launch.GetContainerLaunchContext().GetTokens())
	must(t, err)
	return credentials.Select(tokens.KindAMRM, "")
}

func receive[T any](t testing.TB, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

func try[Req, Resp any](t testing.TB, to hadooprpc.Invoker, method hadooprpc.Method[Req, Resp], req *Req) (*Resp, error) {
	if req == nil {
		req = new(Req)
	}
	return method.Call(t.Context(), to, req)
}

func call[Req, Resp any](t testing.TB, to hadooprpc.Invoker, method hadooprpc.Method[Req, Resp], req *Req) *Resp {
	t.Helper()
	resp, err := try(t, to, method, req)
	must(t, err)
	return resp
}

func refused[Req, Resp any](t testing.TB, to hadooprpc.Invoker, method hadooprpc.Method[Req, Resp], req *Req, kind yarnerr.Kind, text string) {
	t.Helper()
	_, err := try(t, to, method, req)
	if !kind.Matches(err) || !strings.Contains(err.Error(), text) {
		t.Fatalf("%s: got %v, want a %s with %q", method.Name, err, kind, text)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want[T comparable](t testing.TB, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Fatalf("%s: got %v, want %v", what, got, wanted)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want an error with %q", err, part)
		}
	}
}
