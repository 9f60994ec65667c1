package pages

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/internal/httpd/page"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
)

var appTemplate = parse("app.html")

const mostAttemptsShown = 20

type appView struct {
	*appRow
	cluster.AppDetail
	Report   cluster.AppReport
	Attempts []attemptRow

	Verdict  string // the heading of the notice at the top, if there is one
	Tone     string
	Details  string // all diagnostics, if Why is not all of them
	Suspect  *runRow
	Holds    string
	Asks     string
	MasterUI string
	Kill     *killForm

	containersView
}

type killForm struct {
	NeedsName bool
	Guard     string // the header that the REST call may require
}

type attemptRow struct {
	ID             ids.Attempt
	Status, Why    string
	Started, Ended time.Time
	Node           *cluster.Address
	NodeURL, Logs  string
}

func (s *server) forgotten(w http.ResponseWriter, r *http.Request, id ids.App) {
	s.Error(w, r, http.StatusNotFound, fmt.Sprintf("The ResourceManager does not know %s. It was never submitted here, "+
		"or it ended before the latest %s applications did. If its logs were aggregated, this still reads them: bobbin logs -applicationId %[1]s",
		id, page.Count(int64(conf.RMMaxCompletedApps.Get(s.rm.Conf)))), appsSection)
}

func (s *server) denied(w http.ResponseWriter, r *http.Request, by cluster.Caller, id ids.App) {
	s.Error(w, r, http.StatusForbidden, fmt.Sprintf("User %s may not view %s. Its owner, those on its view ACL and administrators may.", by.Name, id), appsSection)
}

func (s *server) attempt(w http.ResponseWriter, r *http.Request, id ids.Attempt) { s.app(w, r, id.App) }

func (s *server) app(w http.ResponseWriter, r *http.Request, id ids.App) {
	by, v := s.rm.Caller(r.Context()), appView{appRow: new(appRow)}
	var (
		known    bool
		attempts []*pb.ApplicationAttemptReport
	)
	s.rm.Read(func(c *cluster.Cluster) {
		if v.AppRow, known = c.AppRow(by, id); known && v.Viewable { // so none of these can fail
			v.Report, _ = c.AppReport(by, id)
			v.AppDetail, _ = c.AppDetail(by, id)
			attempts, _ = c.AttemptReports(by, id)
		}
	})
	switch {
	case !known:
		s.forgotten(w, r, id)
		return
	case !v.Viewable:
		s.denied(w, r, by, id)
		return
	}
	runs := append(s.liveRuns(v.Live), runRows(v.Past)...)
	v.containersView = newContainersView(page.QueryOf(r), runs, v.Ended)
	v.Unlisted = v.EndedContainers - len(v.Past)
	v.addAttempts(attempts)
	v.addVerdict(runs)
	if used := s.rm.Types.FromProto(v.Report.GetAppResourceUsage().GetUsedResources()); v.Containers > 0 {
		v.Holds = s.describe(used)
	}
	if v.Asking {
		v.Asks = s.describe(v.Pending)
	}
	// The master wrote its own address, so the link is to the proxy, which judges that.
	if own := v.Report.GetOriginalTrackingUrl(); own != "" && own != "N/A" && !strings.HasSuffix(own, appURL(id)) {
		v.MasterUI = cluster.ProxyPath(id) + "/"
		if conf.RMWebProxy.IsSet(s.rm.Conf) && !v.Context.GetUnmanagedAm() {
			v.MasterUI = v.Report.GetTrackingUrl()
		}
	}
	if anonymous := s.Viewer(r) == ""; conf.PageActions.Get(s.rm.Conf) && v.Modifiable && (!anonymous || httpd.MayClaim(r)) {
		v.Kill = &killForm{anonymous && !conf.WebAnonymousChanges.Get(s.rm.Conf), conf.RMWeb.CSRFHeader.Get(s.rm.Conf)}
	}
	s.Render(w, r, page.Page{Template: appTemplate, Title: v.Name(), Section: appsSection.Text, Live: true, Data: &v})
}

// describe words an amount of every resource that it has any of.
func (s *server) describe(v resource.Vector) string {
	parts := []string{page.MiB(float64(v[resource.Memory])), page.Plural(int(v[resource.VCores]), "vcore")}
	for i, kind := range s.rm.Types.All() {
		if i > resource.VCores && v[i] > 0 {
			parts = append(parts, page.Count(v[i])+kind.Units+" "+kind.Name)
		}
	}
	return strings.Join(parts, ", ")
}

func (v *appView) addAttempts(reports []*pb.ApplicationAttemptReport) {
	for _, report := range slices.Backward(reports[max(0, len(reports)-mostAttemptsShown):]) {
		row := attemptRow{
			ID: ids.AttemptFromProto(report.GetApplicationAttemptId()), Started: time.UnixMilli(report.GetStartTime()), Ended: time.UnixMilli(report.GetFinishTime()),
			Status: strings.TrimPrefix(report.GetYarnApplicationAttemptState().String(), "APP_ATTEMPT_"),
		}
		if master := ids.ContainerFromProto(report.GetAmContainerId()); v.Masters[master] != nil {
			row.Node, row.NodeURL, row.Logs = v.Masters[master], nodeURL(v.Masters[master].ID), containerURL(master)
		}
		if report.GetFinishTime() > 0 && len(reports) > 1 {
			row.Why = page.Text(16<<10, report.GetDiagnostics())
		}
		v.Attempts = append(v.Attempts, row)
	}
}

// addVerdict says at the top why the application waits or failed, and names the container to look at.
func (v *appView) addVerdict(runs []*runRow) {
	diagnostics := strings.TrimSpace(v.Report.GetDiagnostics())
	line, _, _ := strings.Cut(diagnostics, "\n")
	if v.Why = page.Text(1500, line); v.Why != diagnostics {
		v.Details = page.Text(128<<10, diagnostics)
	}
	for _, run := range runs { // the first to fail is most often the cause of the others
		if run.Failed() && (v.Suspect == nil || run.Ended < v.Suspect.Ended) {
			v.Suspect = run
		}
	}
	v.Tone = page.Tone(v.Status())
	switch status := v.Status(); {
	case status == "FAILED":
		v.Verdict, v.Why = "Why it failed", cmp.Or(v.Why, "Its master reported failure, and gave no reason.")
		return
	case v.Why == "":
	case status == "WAITING" || v.Asking:
		v.Verdict, v.Tone = "Why it waits", "warn"
	case status == "KILLED":
		v.Verdict = "Why it was killed"
	default:
		v.Verdict, v.Tone = "Diagnostics", "quiet"
	}
	v.Suspect = nil
}

// QueueURL leads to the application's queue.
func (v *appView) QueueURL() string { return queueURL(v.Queue()) }

// FinalStatus is as stock words it.
func (v *appView) FinalStatus() string { return strings.TrimPrefix(v.Result.String(), "APP_") }

// LogStatus is how far the aggregation of its logs has come.
func (v *appView) LogStatus() string {
	if v.Report.LogAggregationStatus == nil {
		return ""
	}
	return strings.Replace(strings.TrimPrefix(v.Report.GetLogAggregationStatus().String(), "LOG_"), "NOT_START", "NOT_STARTED", 1)
}

// Deadline is the end of its lifetime, if it has one.
func (v *appView) Deadline() (deadline time.Time) {
	for _, timeout := range v.Report.GetAppTimeouts() {
		deadline, _ = time.Parse(cluster.TimeLayout, timeout.GetApplicationTimeout().GetExpireTime()) // UNLIMITED leaves it zero
	}
	return deadline
}

// Consumed sums what it has held over time.
func (v *appView) Consumed() string {
	usage := v.Report.GetAppResourceUsage()
	return fmt.Sprintf("%.2f GiB-hours, %.2f vcore-hours", float64(usage.GetMemorySeconds())/1024/3600, float64(usage.GetVcoreSeconds())/3600)
}
