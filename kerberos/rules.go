package kerberos

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Rules turn principals into user names, as Hadoop reads auth_to_local.
type Rules struct {
	rules []rule
	realm string // that DEFAULT is for
	mit   bool
}

type rule struct {
	text       string
	components int // zero for DEFAULT
	format     string
	filter     *regexp.Regexp
	from       *regexp.Regexp
	to         string
	all, lower bool
}

var (
	ruleSyntax = regexp.MustCompile(`^(?:DEFAULT|RULE:\[(\d+):([^\]]*)\](\([^)]*\))?(s/([^/]*)/([^/]*)/(g?))?)/?(L?)`)
	component  = regexp.MustCompile(`\$\d*`)
	// In Java's replacements a backslash quotes, and a group's number ends at the first other character.
	javaReplacement = regexp.MustCompile(`\\.|\$\d`)
)

// ParseRules reads the rules. With mit, a name may keep a / or an @, and one that no rule fits stays whole.
func ParseRules(text, defaultRealm string, mit bool) (*Rules, error) {
	r := &Rules{realm: defaultRealm, mit: mit}
	for text = strings.TrimSpace(text); text != ""; {
		m := ruleSyntax.FindStringSubmatch(text)
		if m == nil {
			line, _, _ := strings.Cut(text, "\n")
			return nil, fmt.Errorf("%q is neither DEFAULT nor of the form RULE:[n:format](regexp)s/from/to/", line)
		}
		one, err := newRule(m)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m[0], err)
		}
		r.rules, text = append(r.rules, one), strings.TrimSpace(text[len(m[0]):])
	}
	return r, nil
}

func newRule(m []string) (r rule, err error) {
	r = rule{text: m[0], format: m[2], all: m[7] != "", lower: m[8] != "" && m[1] != ""}
	if m[1] == "" {
		return r, nil
	}
	if r.components, err = strconv.Atoi(m[1]); err != nil || r.components == 0 {
		return r, fmt.Errorf("no principal has %s components", m[1])
	}
	for _, reference := range component.FindAllString(r.format, -1) {
		if n, err := strconv.Atoi(reference[1:]); err != nil || n > r.components {
			return r, fmt.Errorf("%s is not one of $0 to $%d", reference, r.components)
		}
	}
	if m[3] != "" {
		if r.filter, err = regexp.Compile("^" + m[3] + "$"); err != nil {
			return r, err
		}
	}
	if m[4] != "" {
		r.from, err = regexp.Compile(m[5])
		r.to = javaReplacement.ReplaceAllStringFunc(m[6], func(special string) string {
			if special[0] == '$' {
				return "${" + special[1:] + "}"
			}
			return strings.ReplaceAll(special[1:], "$", "$$")
		})
	}
	return r, err
}

// ShortName returns the user that a principal stands for. A plain name stands for itself.
func (r *Rules) ShortName(name string) (string, error) {
	if !strings.ContainsAny(name, "/@") {
		return name, nil
	}
	p, err := ParsePrincipal(name)
	if err != nil {
		return "", err
	}
	parts := []string{p.Realm, p.Primary, p.Instance}
	if p.Instance == "" {
		parts = parts[:2]
	}
	for _, rule := range r.rules {
		switch short, ok := rule.apply(parts, r.realm); {
		case !ok:
		case short == "" || !r.mit && strings.ContainsAny(short, "/@"):
			return "", fmt.Errorf("Non-simple name %q for %s after auth_to_local rule %s", short, name, rule.text)
		default:
			return short, nil
		}
	}
	if r.mit {
		return name, nil
	}
	return "", fmt.Errorf("No rules applied to %s; add one to hadoop.security.auth_to_local", name)
}

func (r rule) apply(parts []string, defaultRealm string) (string, bool) {
	if r.components == 0 {
		return parts[1], parts[0] == defaultRealm
	}
	if r.components != len(parts)-1 {
		return "", false
	}
	name := component.ReplaceAllStringFunc(r.format, func(reference string) string {
		n, _ := strconv.Atoi(reference[1:]) // checked with the rule
		return parts[n]
	})
	switch {
	case r.filter != nil && !r.filter.MatchString(name):
		return "", false
	case r.from == nil:
	case r.all:
		name = r.from.ReplaceAllString(name, r.to)
	default:
		if at := r.from.FindStringSubmatchIndex(name); at != nil {
			name = string(r.from.ExpandString([]byte(name[:at[0]]), r.to, name, at)) + name[at[1]:]
		}
	}
	if r.lower {
		name = strings.ToLower(name)
	}
	return name, true
}
