package monitor

import (
	"net/http"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
)

// conf sends one setting or all. Unlike the REST calls, it sends XML unless asked for JSON.
func (o Options) conf(w http.ResponseWriter, r *http.Request) {
	name, keys := r.URL.Query().Get("name"), o.Conf.Keys()
	if name != "" {
		keys = []string{name}
	}
	asJSON := strings.Contains(r.Header.Get("Accept"), "json") || r.URL.Query().Get("format") == "json"
	redact := o.Conf.Redactor()
	var properties []httpd.Fields
	for _, key := range keys {
		s, found := o.Conf.Lookup(key)
		if !found {
			http.Error(w, "Property "+key+" not found", http.StatusNotFound)
			return
		}
		properties = append(properties, property(redact(s), asJSON))
	}
	switch {
	case !asJSON:
		httpd.Document{Root: "configuration", Fields: httpd.Fields{"property", properties}}.SendAs(w, true, http.StatusOK)
	case name == "":
		httpd.Document{Style: httpd.Bare, Fields: httpd.Fields{"properties", properties}}.SendAs(w, false, http.StatusOK)
	default:
		httpd.Document{Root: "property", Fields: properties[0]}.SendAs(w, false, http.StatusOK)
	}
}

func property(s conf.Setting, asJSON bool) httpd.Fields {
	if asJSON {
		return httpd.Fields{"key", s.Key, "value", s.Value, "isFinal", s.Final, "resource", s.Resource()}
	}
	if s.Raw == conf.Redacted {
		s.Raw = "******"
	}
	return httpd.Fields{"name", s.Key, "value", s.Raw, "final", s.Final, "source", s.Resource()}
}
