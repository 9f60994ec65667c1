package monitor

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/bobbin-yarn/bobbin/internal/httpd"
)

const (
	domain        = "Hadoop"
	maxQueryBytes = 4096
)

// Beans collects the answer to one JMX query.
type Beans struct {
	service string
	pattern objectPattern
	found   []httpd.Fields
}

// Wants reports whether the query asks for a bean, such as "QueueMetrics,q0=root".
func (b *Beans) Wants(name string) bool { return b.pattern.matches(b.properties(name)) }

// WantsAny reports whether the query may ask for a bean of that name with any further properties.
func (b *Beans) WantsAny(name string) bool {
	own := b.pattern.properties["name"]
	return own == nil || own.MatchString(name)
}

func (b *Beans) properties(name string) string { return "service=" + b.service + ",name=" + name }

// Add adds a bean of Hadoop's metrics system, if it is wanted.
func (b *Beans) Add(name, context string, attributes httpd.Fields) {
	host, _ := os.Hostname() // a tag may be empty
	b.AddPlain(name, name, append(httpd.Fields{"tag.Context", context, "tag.Hostname", host}, attributes...))
}

// AddPlain adds a bean that has no tags, if it is wanted.
func (b *Beans) AddPlain(name, class string, attributes httpd.Fields) {
	if b.Wants(name) {
		b.found = append(b.found, append(httpd.Fields{"name", domain + ":" + b.properties(name), "modelerType", class}, attributes...))
	}
}

// objectPattern is a JMX ObjectName in which * and ? are wildcards.
type objectPattern struct {
	domain     *regexp.Regexp
	properties map[string]*regexp.Regexp
	open       bool // a bean may have other properties too
}

func parsePattern(text string) (objectPattern, error) {
	name, list, ok := strings.Cut(strings.ToValidUTF8(text, "?"), ":")
	if !ok || len(text) > maxQueryBytes {
		return objectPattern{}, fmt.Errorf("%.100q is not a name of beans such as Hadoop:name=QueueMetrics,*", text)
	}
	p := objectPattern{domain: wildcards(name), properties: map[string]*regexp.Regexp{}}
	for property := range strings.SplitSeq(list, ",") {
		key, value, ok := strings.Cut(property, "=")
		switch {
		case ok:
			p.properties[key] = wildcards(value)
		case property == "*":
			p.open = true
		default:
			return p, fmt.Errorf("%.100q is neither key=value nor *", property)
		}
	}
	return p, nil
}

func wildcards(text string) *regexp.Regexp {
	return regexp.MustCompile("^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(text)) + "$")
}

func (p objectPattern) matches(properties string) bool {
	matched := 0
	for property := range strings.SplitSeq(properties, ",") {
		key, value, _ := strings.Cut(property, "=")
		if wanted := p.properties[key]; wanted != nil && wanted.MatchString(value) {
			matched++
		} else if wanted != nil || !p.open {
			return false
		}
	}
	return matched == len(p.properties) && p.domain.MatchString(domain)
}

// jmx answers ?qry=PATTERN, or ?get=NAME::ATTRIBUTE.
func (o Options) jmx(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	name, attribute, one := strings.Cut(query.Get("get"), "::")
	pattern, err := parsePattern(cmp.Or(name, query.Get("qry"), "*:*"))
	if err == nil && query.Has("get") && !one {
		err = fmt.Errorf("get takes NAME::ATTRIBUTE")
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	beans := &Beans{service: o.Service, pattern: pattern}
	o.Source.Beans(beans)
	for _, port := range o.Ports {
		port.bean(beans)
	}
	if one && !beans.keepOnly(attribute) {
		http.Error(w, "No attribute with name "+attribute+" was found.", http.StatusNotFound)
		return
	}
	list := any(beans.found)
	if len(beans.found) == 0 {
		list = httpd.EmptyList{}
	}
	httpd.Document{Style: httpd.Bare, Fields: httpd.Fields{"beans", list}}.SendAs(w, false, http.StatusOK)
}

func (b *Beans) keepOnly(attribute string) bool {
	const identity = 4 // the name and the class, with their values
	for i, bean := range b.found {
		kept := slices.Clone(bean[:identity])
		for pair := range slices.Chunk(bean[identity:], 2) {
			if pair[0] == attribute {
				kept = append(kept, pair...)
			}
		}
		if b.found[i] = kept; len(kept) == identity {
			return false
		}
	}
	return true
}
