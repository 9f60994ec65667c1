package web

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/internal/safeopen"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

type logFileJSON struct {
	Name     string `json:"fileName"`
	Size     int64  `json:"fileSize,string"`
	Modified string `json:"lastModifiedTime"`
}

func logDir(id ids.Container) string { return filepath.Join(id.App().String(), id.String()) }

func formatTime(ms int64) string { return time.UnixMilli(ms).Format("Mon Jan 02 15:04:05 -0700 2006") }

// logFiles lists a container's logs on every disk, and reports whether any
// disk has a folder for it. The disks decide, so logs outlast the container's
// place in the node's table.
func (s *server) logFiles(id ids.Container) (files []logFileJSON, found bool) {
	for _, root := range s.logRoots() {
		dir, err := safeopen.OpenDir(root, logDir(id))
		if err != nil {
			continue
		}
		found = true
		names, _ := dir.Names()
		for _, name := range names {
			if f, err := dir.Open(name, os.Geteuid()); err == nil {
				files = append(files, logFileJSON{name, f.Size, formatTime(f.ModifiedMs)})
				_ = f.Close()
			}
		}
		dir.Close()
	}
	return files, found
}

func (s *server) openLog(id ids.Container, name string) (safeopen.File, bool) {
	if strings.Contains(name, "/") || !filepath.IsLocal(name) { // a slash may arrive escaped
		return safeopen.File{}, false
	}
	for _, root := range s.logRoots() {
		if f, err := safeopen.Open(root, logDir(id)+"/"+name, os.Geteuid()); err == nil {
			return f, true
		}
	}
	return safeopen.File{}, false
}

func (s *server) admitsToLogs(w http.ResponseWriter, r *http.Request, app ids.App) bool {
	ok := s.canView(r, app)
	if !ok {
		httpd.Error(w, httpd.Forbidden, fmt.Sprintf("User [%s] is not authorized to view the logs for application %s", s.viewer(r), app))
	}
	return ok
}

// notHere sends the caller on to the log server, if there is one. That would
// send it back but for the last parameter.
func (s *server) notHere(w http.ResponseWriter, r *http.Request, id ids.Container, path, message string) {
	service := conf.LogServerWebService.Get(s.cfg)
	if service == "" {
		httpd.Error(w, httpd.NotFound, message)
		return
	}
	query := r.URL.Query()
	query.Del("nm.id")
	query.Set("redirected_from_node", "true")
	http.Redirect(w, r, fmt.Sprintf("%s/containers/%s/%s?%s", strings.TrimSuffix(service, "/"), id, path, query.Encode()), http.StatusTemporaryRedirect)
}

func (s *server) listLogs(w http.ResponseWriter, r *http.Request, id ids.Container) {
	if !s.admitsToLogs(w, r, id.App()) {
		return
	}
	files, found := s.logFiles(id)
	if !found {
		s.notHere(w, r, id, "logs", fmt.Sprintf("%s has no logs on this node: it has not been launched here, or they have been aggregated or deleted", id))
		return
	}
	info := wrapList("containerLogInfo", files)
	info["logAggregationType"], info["containerId"], info["nodeId"] = "LOCAL", id.String(), s.id.String()
	httpd.JSON(w, object{"containerLogsInfo": info})
}

// appLogs, which stock lacks, names the containers that have logs here. The
// ResourceManager forgets a container when it ends.
func (s *server) appLogs(w http.ResponseWriter, r *http.Request, app ids.App) {
	if !s.admitsToLogs(w, r, app) {
		return
	}
	var names []string
	for _, root := range s.logRoots() {
		if dir, err := safeopen.OpenDir(root, app.String()); err == nil {
			found, _ := dir.Names()
			names = append(names, found...)
			dir.Close()
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		id, err := ids.ParseContainer(name)
		return err != nil || id.App() != app
	})
	if len(names) == 0 {
		httpd.Error(w, httpd.NotFound, fmt.Sprintf("%s has no logs on this node", app))
		return
	}
	slices.Sort(names)
	httpd.JSON(w, object{"containerids": slices.Compact(names)})
}

var contentTypes = map[string]string{"text": "text/plain", "octet-stream": "application/octet-stream"}

// sendLog sends the first size bytes of a log, or the last if size is negative,
// framed as `yarn logs` prints it. The header's length is the whole file's, by
// which a follower knows where the bytes belong.
func (s *server) sendLog(w http.ResponseWriter, r *http.Request, id ids.Container) {
	query, name := r.URL.Query(), r.PathValue("f")
	size, err := strconv.ParseInt(cmp.Or(query.Get("size"), strconv.Itoa(math.MaxInt)), 10, 64)
	contentType := contentTypes[strings.ToLower(cmp.Or(query.Get("format"), "text"))]
	if err != nil || contentType == "" {
		httpd.Error(w, httpd.BadRequest, "size must be a number of bytes, and format must be text or octet-stream")
		return
	}
	if !s.admitsToLogs(w, r, id.App()) {
		return
	}
	c, _ := s.node.Container(id) // before the file's length, or a log could pass for complete
	f, ok := s.openLog(id, name)
	if !ok {
		s.notHere(w, r, id, "logs/"+url.PathEscape(name), "Cannot find this log on the local disk.")
		return
	}
	defer f.Close()
	start, length := int64(0), min(size, f.Size)
	if size < 0 {
		start = max(0, f.Size+size)
		length = f.Size - start
	}
	title := fmt.Sprintf("Container: %s on %s", id, s.id)
	header := fmt.Sprintf("%s\nLogAggregationType: LOCAL\n%s\nLogType:%s\nLogLastModifiedTime:%s\nLogLength:%d\nLogContents:\n",
		title, strings.Repeat("=", len(title)), name, formatTime(f.ModifiedMs), f.Size)
	w.Header().Set("Content-Type", contentType+"; charset=utf-8")
	body := io.MultiReader(strings.NewReader(header), io.NewSectionReader(f, start, length), strings.NewReader(trailer(id, name, c.State == "RUNNING")))
	if _, err := io.Copy(w, body); err != nil {
		panic(http.ErrAbortHandler) // so that the caller sees a broken reply, not a short log
	}
}

func trailer(id ids.Container, name string, running bool) string {
	end, warning := "End of LogType:"+name, ""
	if running {
		warning = fmt.Sprintf("This log file belongs to a running container (%s) and so may not be complete.", id)
	}
	return fmt.Sprintf("%s.%s\n%s\n\n", end, warning, strings.Repeat("*", len(end)+50))
}
