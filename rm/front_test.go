package rm

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/conf/conftest"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

const fromBrowser = "User-Agent: Mozilla/5.0\nAccept: text/html"

func (r *testRM) webURL() string { return "http://" + r.Addresses()[conf.RMWebAddress.Name()] }

// fetch sends "METHOD URL BODY" and returns the whole reply as text: status, headers and body.
func (r *testRM) fetch(request string, headers ...string) string {
	r.Helper()
	parts := append(strings.SplitN(request, " ", 3), "")
	if strings.HasPrefix(parts[1], "/") {
		parts[1] = r.webURL() + parts[1]
	}
	req, err := http.NewRequestWithContext(r.Context(), parts[0], parts[1], strings.NewReader(parts[2]))
	must(r, err)
	req.Close = true
	req.Header.Set("Content-Type", "application/json")
	for header := range strings.Lines(strings.Join(headers, "\n")) {
		name, value, _ := strings.Cut(strings.TrimSpace(header), ": ")
		req.Header.Set(name, value)
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	must(r, err)
	defer resp.Body.Close()
	var reply strings.Builder
	fmt.Fprintln(&reply, "status", resp.StatusCode)
	must(r, resp.Header.Write(&reply))
	_, err = io.Copy(&reply, resp.Body)
	must(r, err)
	return reply.String()
}

// wantReply checks for each part, or for its absence if it begins with an exclamation mark.
func (r *testRM) wantReply(reply string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if text, absent := strings.CutPrefix(part, "!"); strings.Contains(reply, text) == absent {
			r.Errorf("want %q in:\n%.2000s", part, reply)
		}
	}
}

// masterAt registers one of alice's masters with the address of its pages.
func (r *testRM) masterAt(pages string) ids.App {
	app := r.submit("alice", func(s *submission) { s.UnmanagedAm = new(true) })
	var token *pb.Token
	for token == nil {
		token = r.report("alice", app).GetAmRmToken()
	}
	call(r, r.withToken(conf.RMSchedulerAddress, token), protocols.RegisterApplicationMaster, &pb.RegisterApplicationMasterRequest{TrackingUrl: &pages})
	return app
}

func TestTheProxyKeepsAMasterAndItsViewerApart(t *testing.T) {
	r := startRM(t, values{conf.ACLEnable.Name(): "true", conf.AdminACL.Name(): "ops", conf.CapacityPrefix + "root.acl_administer_queue": "ops"})
	master := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set("Set-Cookie", "hadoop.auth=u=eve")
		w.Header().Set("Content-Security-Policy", "sandbox allow-same-origin allow-scripts")
		switch req.URL.Path {
		case "/ui/":
			http.Redirect(w, req, "http://"+req.Host+"/ui/jobs/?page=2", http.StatusFound)
		case "/ui/away":
			http.Redirect(w, req, r.webURL()+"/conf", http.StatusFound)
		default:
			fmt.Fprintf(w, "got %s %s with [%s] and [%s]", req.Method, req.URL, req.Header.Get("Cookie"), req.Header.Get("Authorization"))
		}
	}))
	defer master.Close()
	path := "/proxy/" + r.masterAt(master.URL+"/ui/").String()
	second := fmt.Sprint("http://127.0.0.1:", r.proxyPort.Turn().Port())
	const alice = "Cookie: hadoop.auth=u=alice; session=1\nAuthorization: Basic abc"

	r.wantReply(r.fetch("GET "+path+"/a%2Fb?x=1&user.name=alice"), "got GET /ui/a%2Fb?x=1 with [proxy-user=alice] and []")
	r.wantReply(r.fetch("PUT "+path+"/kill", alice), "got PUT /ui/kill with [proxy-user=alice] and []", "Content-Security-Policy: sandbox allow-scripts\r", "!Set-Cookie")
	r.wantReply(r.fetch("GET "+path+"/jobs", alice, fromBrowser), "status 302", "Location: "+second+path+"/jobs\r")
	r.wantReply(r.fetch("GET "+path+"/jobs", alice, fromBrowser, "X-Forwarded-Host: knox"), "status 200", "Policy: sandbox allow-scripts\r")
	r.wantReply(r.fetch("GET "+second+path+"/jobs", alice, fromBrowser), "got GET /ui/jobs", "!Policy: sandbox allow-scripts\r", "!Set-Cookie")
	r.wantReply(r.fetch("GET "+second+path+"/", alice), "Location: "+path+"/jobs/?page=2\r")
	r.wantReply(r.fetch("GET "+second+path+"/away", alice), "Location: "+r.webURL()+"/conf\r", "!<configuration>")
	r.wantReply(r.fetch("GET "+second+"/ws/v1/cluster/apps", alice), "Location: "+r.webURL()+"/ws/v1/cluster/apps\r")
	r.wantReply(r.fetch("GET "+strings.Replace(path, "/proxy/", "/proxy/redirect/", 1)+"/jobs?x=1", alice), "Location: "+path+"/jobs?x=1\r")
	r.wantReply(r.fetch("GET "+path+"/jobs?user.name=eve"), "status 403")
	r.wantReply(r.fetch("GET /proxy/application_1_0001/"), "status 404")

	for pages, want := range map[string]string{r.webURL(): "status 403", second: "status 403", "": "/cluster/app/", "javascript://a/%0aalert(1)": "/cluster/app/"} {
		r.wantReply(r.fetch("GET /proxy/"+r.masterAt(pages).String()+"/conf", alice), want, "!<configuration>")
	}
}

func TestAStandbyTellsOfItself(t *testing.T) {
	settings := values{
		conf.RMHAEnabled.Name(): "true", "yarn.resourcemanager.ha.rm-ids": "a,b", "yarn.resourcemanager.ha.id": "a",
		"yarn.resourcemanager.ha.automatic-failover.enabled": "false",
	}
	for _, key := range conf.RMAddresses() {
		settings[key.Name()+".a"], settings[key.Name()+".b"] = "127.0.0.1:0", "127.0.0.1:0"
	}
	r := startRM(t, settings)
	r.wantReply(r.fetch("GET /healthz"), "status 200")
	r.wantReply(r.fetch("GET /readyz"), "status 503", "standby")
	r.wantReply(r.fetch("GET /isActive"), "status 405", "I am not Active!")
	r.wantReply(r.fetch("GET /metrics"), "\nyarn_resourcemanager_active 0\n", "!yarn_queue")
	r.wantReply(r.fetch("GET /jmx"), `{"beans":[]}`)
}

func TestAnonymousCallersSubmitNothing(t *testing.T) {
	r := startRM(t, nil)
	const submit = `POST /ws/v1/cluster/apps%s {"application-id": "application_1_0001", "resource": {"memory": 1024, "vCores": 1}, "am-container-spec": {%s}}`
	r.wantReply(r.fetch("POST /ws/v1/cluster/apps/new-application"), "status 401", "user.name=YOUR_NAME")
	r.wantReply(r.fetch(fmt.Sprintf(submit, "", "")), "status 401")
	for spec, want := range map[string]string{
		`"local-resources": {"entry": {"key": "a", "value": {"resource": "hdfs:///a", "type": "ZIP"}}}`: `\"ZIP\" is no type`,
		`"local-resources": {"entry": {"key": "a"}}`:                                                    "has no address",
		`"credentials": {"tokens": {"entry": {"key": "a", "value": "AAAA"}}}`:                           "Could not parse credentials",
		`"service-data": {"entry": {"key": "a", "value": "?"}}`:                                         "illegal base64",
	} {
		r.wantReply(r.fetch(fmt.Sprintf(submit, "?user.name=alice", spec)), "status 400", want)
	}
	r.wantReply(r.fetch("GET /ws/v1/cluster/apps"), `{"apps":{}}`)
}

func TestALimitFollowsTheFinalStatus(t *testing.T) {
	r := startRM(t, nil)
	killed, _ := r.submit("alice"), r.submit("alice")
	r.wantReply(r.fetch(fmt.Sprintf(`PUT /ws/v1/cluster/apps/%s/state?user.name=alice {"state": "KILLED"}`, killed)), "status 200", "KILLED")
	r.wantReply(r.fetch("GET /ws/v1/cluster/apps?finalStatus=KILLED&limit=1"), killed.String())
	r.wantReply(r.fetch("GET /ws/v1/cluster/apps?limit=1"), "ACCEPTED", "!KILLED")
}

func TestStoredQueuesOutlastTheirFile(t *testing.T) {
	for store, key := range map[string]string{"fs": conf.QueueStoreFolder.Name(), "leveldb": conf.QueueStoreLocal.Name()} {
		t.Run(store, func(t *testing.T) {
			r := newRM(t, values{
				conf.QueueStore.Name(): store, key: t.TempDir(), conf.AdminACL.Name(): "ops", conf.QueueStorePolicy.Name(): conf.QueueAdminsPolicy,
			})
			file := func(queue string) {
				const root = conf.CapacityPrefix + "root."
				r.write("capacity-scheduler.xml", string(conf.FormatSite(values{
					root + "queues": queue, root + queue + ".capacity": "100", root + "acl_administer_queue": "ops", root + queue + ".acl_administer_queue": "alice",
				})))
			}
			file("etl")
			must(t, r.start())
			const path = "/ws/v1/cluster/scheduler-conf"
			const add = ` {"add-queue": {"queue-name": "root.etl.a", "params": {"entry": {"key": "capacity", "value": "%d"}}}}`
			const stop = ` {"update-queue": {"queue-name": "root.etl", "params": {"entry": {"key": "state", "value": "STOPPED"}}}}`
			r.wantReply(r.fetch("PUT "+path+"?user.name=alice"+stop), "status 200")
			r.wantReply(r.fetch("PUT "+path+"?user.name=bob"+fmt.Sprintf(add, 100)), "status 400", "not admin of all modified queues")
			r.wantReply(r.fetch("PUT "+path+"?user.name=alice"+fmt.Sprintf(add, 70)), "status 400", "Failed to re-init queues")
			r.wantReply(r.fetch("PUT "+path+"?user.name=alice"+fmt.Sprintf(add, 100)), "status 200")
			r.wantReply(r.fetch("PUT "+path+`?user.name=ops {"global-updates": {"entry": {"key": "yarn.admin.acl", "value": "*"}}}`), "status 400")
			refused(t, r.adminAs("ops"), protocols.RefreshQueues, nil, yarnerr.General, "configuration is mutable")

			r.stop()
			file("other")
			must(t, r.start())
			r.wantReply(r.fetch("GET /ws/v1/cluster/scheduler"), "root.etl.a", "!root.other")
			r.wantReply(r.fetch("GET "+path+"/version"), `"versionID":"3"`)
			r.wantReply(r.fetch("GET "+path+"/format"), "status 403")
			r.wantReply(r.fetch("GET "+path+"/format?user.name=ops"), "status 200")
			r.wantReply(r.fetch("GET /ws/v1/cluster/scheduler"), "root.other", "!root.etl")
		})
	}
}

func BenchmarkRESTList(b *testing.B) {
	settings := values{conf.RMMaxCompletedApps.Name(): "10000"}
	for _, key := range conf.RMAddresses() {
		settings[key.Name()] = "127.0.0.1:0"
	}
	daemon, err := Start(b.Context(), conftest.New(b, settings), slog.New(slog.DiscardHandler))
	must(b, err)
	client := hadooprpc.NewClient(daemon.Addresses()[conf.RMAddress.Name()], hadooprpc.ClientOptions{User: "alice"})
	defer client.Close()
	for range 10_000 {
		id := call(b, client, protocols.GetNewApplication, nil).GetApplicationId()
		call(b, client, protocols.SubmitApplication, &pb.SubmitApplicationRequest{ApplicationSubmissionContext: &submission{
			ApplicationId: id, Resource: gib(1), AmContainerSpec: new(pb.ContainerLaunchContext),
		}})
		call(b, client, protocols.ForceKillApplication, &pb.KillApplicationRequest{ApplicationId: id})
	}
	b.ReportAllocs()
	for b.Loop() {
		resp, err := http.Get("http://" + daemon.Addresses()[conf.RMWebAddress.Name()] + "/ws/v1/cluster/apps")
		must(b, err)
		size, err := io.Copy(io.Discard, resp.Body)
		must(b, errors.Join(err, resp.Body.Close()))
		b.SetBytes(size)
	}
}
