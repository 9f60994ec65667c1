package monitor

import (
	"fmt"
	"html"
	"log/slog"
	"net/http"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/daemonlog"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
)

func (o Options) logs(w http.ResponseWriter, _ *http.Request) {
	log := daemonlog.Of(o.Log)
	if log == nil || !conf.WebLogs.Get(o.Conf) {
		http.Error(w, "this daemon does not serve its log; see "+conf.WebLogs.Name(), http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = w.Write(log.Recent()) // only the connection can fail
}

// The levels of log4j.
var levels = map[string]slog.Level{
	"ALL": slog.LevelDebug, "TRACE": slog.LevelDebug, "DEBUG": slog.LevelDebug, "INFO": slog.LevelInfo,
	"WARN": slog.LevelWarn, "ERROR": slog.LevelError, "FATAL": slog.LevelError,
}

// `hadoop daemonlog` prints the lines that begin with the marker.
const levelPage = `<!DOCTYPE html>
<meta charset="utf-8"><title>Log level</title><h1>Log level</h1>
<!-- OUTPUT -->Submitted Class Name: <b>%s</b> (one level holds for the whole daemon)<br>
<!-- OUTPUT -->Effective Level: <b>%s</b><br>
<form method="post"><select name="level" aria-label="Level"><option>INFO<option>DEBUG<option>WARN<option>ERROR</select> <button>Set</button></form>
`

func (o Options) logLevel(w http.ResponseWriter, r *http.Request) {
	log, name := daemonlog.Of(o.Log), strings.ToUpper(r.FormValue("level"))
	level, known := levels[name]
	switch {
	case log == nil:
		http.Error(w, "this daemon's log level is set by the program that it is part of", http.StatusNotFound)
		return
	case name == "":
	case !known:
		http.Error(w, "the level must be DEBUG, INFO, WARN or ERROR", http.StatusBadRequest)
		return
	case r.Method != http.MethodPost && httpd.FromBrowser(r): // any page can make a browser send a GET, and hide that it did
		http.Error(w, "a browser must use the form at /logLevel", http.StatusForbidden)
		return
	default:
		o.Log.Warn("changing the log level", "to", level, "user", httpd.User(r))
		log.Level.Set(level)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	fmt.Fprintf(w, levelPage, html.EscapeString(r.FormValue("log")), log.Level.Level())
}
