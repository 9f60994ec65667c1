package web

import (
	"fmt"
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

type object = map[string]any

func (s *server) info(w http.ResponseWriter, _ *http.Request) {
	info := s.node.Info()
	var types []string
	for _, t := range info.Types.All() {
		if t.Units != "" {
			t.Name += " (unit=" + t.Units + ")"
		}
		types = append(types, t.Name)
	}
	memory, build := info.Capacity[resource.Memory], info.Version+" from Bobbin"
	httpd.JSON(w, object{"nodeInfo": object{
		"id": info.ID.String(), "nodeHostName": info.ID.Host, "nmStartupTime": info.Started.UnixMilli(),
		"nodeHealthy": info.Health.GetIsNodeHealthy(), "healthReport": info.Health.GetHealthReport(),
		"lastNodeUpdateTime":             info.Health.GetLastHealthReportTime(),
		"totalPmemAllocatedContainersMB": memory,
		"totalVmemAllocatedContainersMB": int64(math.Floor(float64(memory) * conf.VirtualMemoryRatio.Get(s.cfg))),
		"totalVCoresAllocatedContainers": info.Capacity[resource.VCores],
		"pmemCheckEnabled":               conf.PhysicalMemoryCheck.Get(s.cfg), "vmemCheckEnabled": conf.VirtualMemoryCheck.Get(s.cfg),
		"resourceTypes":      strings.Join(types, ", "),
		"nodeManagerVersion": info.Version, "nodeManagerBuildVersion": build, "nodeManagerVersionBuiltOn": "",
		"hadoopVersion": info.Version, "hadoopBuildVersion": build, "hadoopVersionBuiltOn": "",
	}})
}

type appJSON struct {
	ID         string   `json:"id"`
	State      string   `json:"state"`
	User       string   `json:"user"`
	Containers []string `json:"containerids,omitempty"`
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

func (s *server) apps(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	state, user := query.Get("state"), query.Get("user")
	switch {
	case state != "" && !slices.Contains(appStates, state):
		httpd.Error(w, r, httpd.BadRequest, fmt.Sprintf("the state %q is not one of %s", state, strings.Join(appStates, ", ")))
		return
	case query.Has("user") && user == "":
		httpd.Error(w, r, httpd.BadRequest, "Error: You must specify a non-empty string for the user")
		return
	}
	var list []appJSON
	live := s.liveContainers()
	for _, id := range s.node.Apps() {
		app, ok := s.node.App(id)
		if ok && (state == "" || state == app.State) && (user == "" || user == app.User) && s.canList(r, id) {
			list = append(list, appJSON{id.String(), app.State, app.User, live[id]})
		}
	}
	httpd.JSON(w, object{"apps": wrapList("app", list)})
}

// wrapList gives stock's form of a list, which has no key when it is empty.
func wrapList[T any](name string, list []T) object {
	if len(list) == 0 {
		return object{}
	}
	return object{name: list}
}

func (s *server) app(w http.ResponseWriter, r *http.Request, id ids.App) {
	app, ok := s.node.App(id)
	if !ok {
		httpd.Error(w, r, httpd.NotFound, fmt.Sprintf("app with id %s not found", id))
		return
	}
	httpd.JSON(w, object{"app": appJSON{id.String(), app.State, app.User, s.liveContainers()[id]}})
}

type containerJSON struct {
	ID            string   `json:"id"`
	State         string   `json:"state"`
	ExitCode      int32    `json:"exitCode"`
	Diagnostics   string   `json:"diagnostics"`
	User          string   `json:"user"`
	MemoryMB      int64    `json:"totalMemoryNeededMB"`
	VCores        int32    `json:"totalVCoresNeeded"`
	ExecutionType string   `json:"executionType"`
	LogsLink      string   `json:"containerLogsLink"`
	NodeID        string   `json:"nodeId"`
	LogFiles      []string `json:"containerLogFiles,omitempty"`
}

func (s *server) describe(r *http.Request, id ids.Container, c Container) containerJSON {
	link := url.URL{Scheme: "http", Host: r.Host, Path: logsPath + id.String() + "/" + c.User}
	described := containerJSON{
		ID: id.String(), State: c.State, ExitCode: c.Status.GetExitStatus(), User: c.User,
		MemoryMB: c.Status.GetCapability().GetMemory(), VCores: c.Status.GetCapability().GetVirtualCores(),
		ExecutionType: c.Status.GetExecutionType().String(), LogsLink: link.String(), NodeID: s.id.String(),
	}
	if s.canView(r, id.App()) { // diagnostics quote the logs
		described.Diagnostics = c.Status.GetDiagnostics()
		files, _ := s.logFiles(id)
		for _, f := range files {
			described.LogFiles = append(described.LogFiles, f.Name)
		}
	}
	return described
}

func (s *server) containers(w http.ResponseWriter, r *http.Request) {
	var list []containerJSON
	for _, id := range s.node.Containers() {
		if c, ok := s.node.Container(id); ok && s.canList(r, id.App()) {
			list = append(list, s.describe(r, id, c))
		}
	}
	httpd.JSON(w, object{"containers": wrapList("container", list)})
}

func (s *server) container(w http.ResponseWriter, r *http.Request, id ids.Container) {
	c, ok := s.node.Container(id)
	if !ok {
		httpd.Error(w, r, httpd.NotFound, fmt.Sprintf("container with id, %s, not found", id))
		return
	}
	httpd.JSON(w, object{"container": s.describe(r, id, c)})
}
