package web

import (
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

type fields = httpd.Fields

func (s *server) info(*http.Request) (httpd.Answer, error) {
	info := s.node.Info()
	memory, build := info.Capacity[resource.Memory], info.Version+" from Bobbin"
	return httpd.Document{Root: "nodeInfo", Fields: fields{
		"healthReport", info.Health.GetHealthReport(),
		"totalVmemAllocatedContainersMB", int64(math.Floor(float64(memory) * conf.VirtualMemoryRatio.Get(s.cfg))),
		"totalPmemAllocatedContainersMB", memory, "totalVCoresAllocatedContainers", info.Capacity[resource.VCores],
		"vmemCheckEnabled", conf.VirtualMemoryCheck.Get(s.cfg), "pmemCheckEnabled", conf.PhysicalMemoryCheck.Get(s.cfg),
		"lastNodeUpdateTime", info.Health.GetLastHealthReportTime(), "resourceTypes", strings.Join(info.Types.Names(), ", "),
		"nodeHealthy", info.Health.GetIsNodeHealthy(),
		"nodeManagerVersion", info.Version, "nodeManagerBuildVersion", build, "nodeManagerVersionBuiltOn", "",
		"hadoopVersion", info.Version, "hadoopBuildVersion", build, "hadoopVersionBuiltOn", "",
		"id", info.ID, "nodeHostName", info.ID.Host, "nmStartupTime", info.Started.UnixMilli(),
	}}, nil
}

func describeApp(id ids.App, app App, containers []string) fields {
	return fields{"id", id, "state", app.State, "user", app.User, "containerids", containers}
}

var appStates = []string{"NEW", "INITING", "RUNNING", "FINISHING_CONTAINERS_WAIT", "APPLICATION_RESOURCES_CLEANINGUP", "FINISHED"}

// liveContainers lists, by application, the containers that have not ended.
func (s *server) liveContainers() map[ids.App][]string {
	live := map[ids.App][]string{}
	for _, id := range s.node.Containers() {
		if c, ok := s.node.Container(id); ok && c.Status.GetState() != pb.ContainerState_C_COMPLETE {
			live[id.App()] = append(live[id.App()], id.String())
		}
	}
	return live
}

func (s *server) apps(r *http.Request) (httpd.Answer, error) {
	query := r.URL.Query()
	state, user := query.Get("state"), query.Get("user")
	switch {
	case state != "" && !slices.Contains(appStates, state):
		return nil, httpd.BadArgument.Errorf("the state %q is not one of %s", state, strings.Join(appStates, ", "))
	case query.Has("user") && user == "":
		return nil, httpd.BadRequest.Errorf("Error: You must specify a non-empty string for the user")
	}
	var list []fields
	live := s.liveContainers()
	for _, id := range s.node.Apps() {
		app, ok := s.node.App(id)
		if ok && !app.Uploaded && (state == "" || state == app.State) && (user == "" || user == app.User) && s.canList(r, id) {
			list = append(list, describeApp(id, app, live[id]))
		}
	}
	return httpd.Document{Root: "apps", Fields: fields{"app", list}}, nil
}

func (s *server) app(r *http.Request) (httpd.Answer, error) {
	id, err := httpd.PathID(r, "app", ids.ParseApp)
	if err != nil {
		return nil, err
	}
	app, ok := s.node.App(id)
	if !ok {
		return nil, httpd.NotFound.Errorf("app with id %s not found", r.PathValue("app"))
	}
	return httpd.Document{Root: "app", Fields: describeApp(id, app, s.liveContainers()[id])}, nil
}

func (s *server) describe(r *http.Request, id ids.Container, c Container) fields {
	var diagnostics string
	var logs []string
	if s.canView(r, id.App()) { // diagnostics quote the logs
		diagnostics = c.Status.GetDiagnostics()
		files, _ := s.logFiles(id)
		for _, f := range files {
			logs = append(logs, f.Name)
		}
	}
	link, size := url.URL{Scheme: httpd.Scheme(r), Host: r.Host, Path: logsPath + id.String() + "/" + c.User}, c.Status.GetCapability()
	return fields{
		"id", id, "state", c.State, "exitCode", c.Status.GetExitStatus(), "diagnostics", diagnostics, "user", c.User,
		"totalMemoryNeededMB", size.GetMemory(), "totalVCoresNeeded", size.GetVirtualCores(), "executionType", c.Status.GetExecutionType(),
		"containerLogsLink", link.String(), "nodeId", s.id, "containerLogFiles", logs,
	}
}

func (s *server) containers(r *http.Request) (httpd.Answer, error) {
	var list []fields
	for _, id := range s.node.Containers() {
		if c, ok := s.node.Container(id); ok && s.canList(r, id.App()) {
			list = append(list, s.describe(r, id, c))
		}
	}
	return httpd.Document{Root: "containers", Fields: fields{"container", list}}, nil
}

func (s *server) container(r *http.Request) (httpd.Answer, error) {
	id, err := containerID(r)
	if err != nil {
		return nil, err
	}
	c, ok := s.node.Container(id)
	if !ok {
		return nil, httpd.NotFound.Errorf("container with id, %s, not found", id)
	}
	return httpd.Document{Root: "container", Fields: s.describe(r, id, c)}, nil
}

func noManifest(*http.Request) (httpd.Answer, error) {
	return nil, httpd.BadRequest.Errorf("Auxiliary services manifest is not enabled")
}
