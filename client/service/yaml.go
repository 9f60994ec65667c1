package service

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxFaults bounds an error, since aliases can repeat a fault a great many times.
const maxFaults = 20

// reader takes values out of YAML nodes, and gathers what is wrong with them.
type reader struct {
	path   string
	faults []error
	last   *yaml.Node // the latest to fail, of which one fault is enough
}

func (r *reader) place(n *yaml.Node) string { return fmt.Sprintf("%s:%d", r.path, n.Line) }

func (r *reader) fail(n *yaml.Node, format string, args ...any) {
	if n != r.last && len(r.faults) < maxFaults {
		r.faults = append(r.faults, fmt.Errorf("%s: %s", r.place(n), fmt.Sprintf(format, args...)))
	}
	r.last = n
}

// unseen matches what looks like spaces, but is none to YAML.
var unseen = regexp.MustCompile("(?m)^ *\t|\u00a0")

// syntaxError words the parser's error as ours are.
func syntaxError(path string, text []byte, err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(message, "line "); ok {
		message = path + ":" + rest
	} else if strings.Contains(message, "cannot start any token") || strings.Contains(message, "in this context") {
		message = path + ":1: " + message // the parser leaves the first line's number out
	} else {
		message = path + ": " + message
	}
	if at := unseen.FindIndex(text); at != nil {
		message += fmt.Sprintf("; line %d has a tab or a no-break space, where YAML wants plain spaces", 1+bytes.Count(text[:at[0]], []byte("\n")))
	}
	return errors.New(message)
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// items returns a list's entries. A lone value counts as a list of one, and a missing one as none.
func items(n *yaml.Node) (all []*yaml.Node) {
	switch {
	case isNull(n):
		return nil
	case n.Kind != yaml.SequenceNode:
		return []*yaml.Node{n}
	}
	for _, item := range n.Content {
		all = append(all, resolved(item))
	}
	return all
}

// pairs visits a mapping's entries in order.
func (r *reader) pairs(n *yaml.Node, what string, visit func(key, value *yaml.Node)) {
	if n.Kind != yaml.MappingNode {
		r.fail(n, "%s must be lines of key: value", what)
		return
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := resolved(pair[0])
		if first, repeated := lines[key.Value]; repeated {
			r.fail(key, "%q is given twice, first in line %d", key.Value, first)
			continue
		}
		lines[key.Value] = key.Line
		visit(key, resolved(pair[1]))
	}
}

// fields are the keys of an object, each with what reads its value.
type fields map[string]func(*yaml.Node)

func (r *reader) object(n *yaml.Node, what string, required []string, known fields) {
	r.pairs(n, what, func(key, value *yaml.Node) {
		if read := known[key.Value]; read != nil {
			read(value)
			required = slices.DeleteFunc(required, func(name string) bool { return name == key.Value })
		} else {
			r.fail(key, "%s has no key %q; its keys are %s", what, key.Value, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
	})
	if len(required) > 0 {
		r.fail(n, "%s needs %s", what, strings.Join(required, " and "))
	}
}

// text returns a value as it is written, so that 010 and no stay what they are.
func (r *reader) text(n *yaml.Node) string {
	switch {
	case n.Kind != yaml.ScalarNode:
		r.fail(n, "want a single value; quote it if it holds brackets or a colon")
	case strings.ContainsRune(n.Value, 0):
		r.fail(n, "no program can receive a NUL byte")
	}
	return n.Value
}

func (r *reader) number(n *yaml.Node, least, most int) int {
	number, err := strconv.Atoi(r.text(n))
	if err != nil || number < least || number > most {
		r.fail(n, "want a whole number from %d to %d, not %q", least, most, n.Value)
		return least
	}
	return number
}

type nameRule struct {
	pattern *regexp.Regexp
	words   string
}

func (rule nameRule) check(name string) error {
	if !rule.pattern.MatchString(name) {
		return fmt.Errorf("%q is no name; use %s, up to 63 in all", name, rule.words)
	}
	return nil
}

func (r *reader) name(n *yaml.Node, rule nameRule) string {
	if err := rule.check(r.text(n)); err != nil {
		r.fail(n, "%v", err)
	}
	return n.Value
}

func (r *reader) names(n *yaml.Node, rule nameRule) (all []string) {
	seen := map[string]bool{}
	for _, item := range items(n) {
		name := r.name(item, rule)
		if seen[name] {
			r.fail(item, "%q is given twice", name)
		}
		seen[name], all = true, append(all, name)
	}
	return all
}
