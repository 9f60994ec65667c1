// Package confview is the page of a daemon's settings.
package confview

import (
	"cmp"
	"embed"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/httpd/page"
)

// Section is the page's place in a site's links.
const Section = "Configuration"

//go:embed settings.html
var files embed.FS

var settingsTemplate = page.Parse(files, "settings.html")

type row struct {
	conf.Appraisal
	Changed bool // since the daemon started
	OnDisk  string
}

// State names the standing for the part "state".
func (r *row) State() string {
	return [...]string{conf.Honoured: "HONOURED", conf.Ignored: "IGNORED", conf.Unused: "NOT_USED"}[r.Standing]
}

// Place is the setting's file without its folder.
func (r *row) Place() string {
	switch {
	case r.Default:
		return "default"
	case r.Source.Line == 0:
		return cmp.Or(r.Source.File, r.Source.String())
	}
	return filepath.Base(r.Source.File) + ":" + strconv.Itoa(r.Source.Line)
}

// rows hides secrets, and marks what the files now say otherwise.
func rows(cfg *conf.Config, daemon conf.Role) (all []*row, reloadErr error) {
	hide := cfg.Redactor()
	listed := map[string]bool{}
	for _, a := range cfg.Appraise(daemon) {
		all, listed[a.Key] = append(all, &row{Appraisal: a}), true
	}
	if disk, err := cfg.Reload(); err != nil {
		reloadErr = err
	} else {
		for _, a := range disk.Appraise(daemon) {
			if !listed[a.Key] {
				a.Setting = conf.Setting{Key: a.Key, Default: true}
				all = append(all, &row{Appraisal: a})
			}
		}
		hideOnDisk := disk.Redactor()
		for _, r := range all {
			now, _ := disk.Lookup(r.Key)
			if r.Changed = now.Default != r.Default || !r.Default && now.Raw != r.Raw; r.Changed {
				r.OnDisk = hide(hideOnDisk(now)).Value
			}
		}
	}
	for _, r := range all {
		r.Setting = hide(r.Setting)
	}
	return all, reloadErr
}

// Settings is what a daemon runs with.
type Settings struct {
	Daemon  conf.Role
	AtStart *conf.Config
	Queues  *conf.Config // from which the scheduler last took its keys; nil if there is none
	Views   []page.Tab   // the site's pages about the configuration
}

func (s Settings) rows() ([]*row, error) {
	all, reloadErr := rows(s.AtStart, s.Daemon)
	if s.Queues == nil {
		return all, reloadErr
	}
	isSchedulers := func(r *row) bool { return strings.HasPrefix(r.Key, conf.SchedulerPrefix) }
	all = slices.DeleteFunc(all, isSchedulers)
	refreshed, _ := rows(s.Queues, s.Daemon) // the same files
	for _, r := range refreshed {
		if isSchedulers(r) {
			r.Changed = r.Changed && !s.Queues.QueuesAreStored()
			all = append(all, r)
		}
	}
	slices.SortFunc(all, page.By(func(r *row) string { return r.Key }))
	return all, reloadErr
}

// Serve answers a viewer who may see the configuration.
func (s Settings) Serve(w http.ResponseWriter, r *http.Request, site *page.Site) {
	q := page.QueryOf(r)
	matches := q.Matcher()
	all, reloadErr := s.rows()
	groups := map[string][]*row{}
	for _, row := range all {
		if !matches(row.Key, row.Value, row.Place()) {
			continue
		}
		for name, in := range map[string]bool{"": !row.Default, "ignored": row.Standing == conf.Ignored, "changed": row.Changed, "all": true} {
			if in {
				groups[name] = append(groups[name], row)
			}
		}
	}
	tab := func(text, name string) page.Tab { return q.Tab(text, "show", name, len(groups[name])) }
	site.Render(w, r, page.Page{Template: settingsTemplate, Title: Section, Section: Section, Data: map[string]any{
		"Query": q, "Views": s.Views, "Dir": s.AtStart.Dir(), "Daemon": site.Daemon,
		"Unreadable": reloadErr != nil, // the error could quote a secret
		"Tabs":       []page.Tab{tab("Set", ""), tab("Ignored", "ignored"), tab("Changed on disk", "changed"), tab("With defaults", "all")},
		"Table": page.NewTable(q, groups[q.Get("show")], 250,
			page.Column[row]{Key: "key", Title: "Key", Compare: func(a, b *row) int { return cmp.Compare(a.Key, b.Key) }},
			page.Column[row]{Title: "Value"},
			page.Column[row]{Key: "file", Title: "From", Class: "optional", Compare: func(a, b *row) int {
				return cmp.Or(cmp.Compare(a.Source.File, b.Source.File), a.Source.Line-b.Source.Line)
			}},
			page.Column[row]{Key: "standing", Title: "Here", Compare: func(a, b *row) int { return cmp.Compare(a.Standing, b.Standing) }}),
	}})
}

// Admits reports whether the viewer may see the configuration, and tells one who may not.
func Admits(w http.ResponseWriter, r *http.Request, site *page.Site, cfg *conf.Config, admin bool) bool {
	if conf.WebMonitoringAdmins.Get(cfg) && (!admin || site.Viewer(r) == "") {
		site.Error(w, r, http.StatusForbidden, "Only administrators may see the configuration, since "+conf.WebMonitoringAdmins.Name()+" is set.")
		return false
	}
	return true
}
