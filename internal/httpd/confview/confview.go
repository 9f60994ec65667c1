// Package confview is the page of a daemon's settings.
package confview

import (
	"cmp"
	"embed"
	"net/http"
	"path/filepath"
	"strconv"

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
	case r.Source.File == "":
		return r.Source.String()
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

// Serve answers a viewer who may see the configuration. views are the site's other pages about it.
func Serve(w http.ResponseWriter, r *http.Request, site *page.Site, cfg *conf.Config, daemon conf.Role, views []page.Tab) {
	q := page.QueryOf(r)
	matches := q.Matcher()
	all, reloadErr := rows(cfg, daemon)
	groups := map[string][]*row{}
	for _, s := range all {
		if !matches(s.Key, s.Value, s.Place()) {
			continue
		}
		for name, in := range map[string]bool{"": !s.Default, "ignored": s.Standing == conf.Ignored, "changed": s.Changed, "all": true} {
			if in {
				groups[name] = append(groups[name], s)
			}
		}
	}
	tab := func(text, name string) page.Tab { return q.Tab(text, "show", name, len(groups[name])) }
	site.Render(w, r, page.Page{Template: settingsTemplate, Title: Section, Section: Section, Data: map[string]any{
		"Query": q, "Views": views, "Dir": cfg.Dir(), "Daemon": site.Daemon,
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
