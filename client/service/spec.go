// Package service runs long-lived services: sets of commands that are kept running until someone stops them.
//
// [Start] submits an application whose master is this same binary, running [Master]. The master
// keeps each component at its count, and answers a [Remote]. A container's request id says which
// instance it is and which ports it has, so a new master learns all but the counts from the
// containers that it inherits.
package service

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/client/internal/ship"
)

// The limits of a service.
const (
	MaxFileBytes  = 64 << 10
	MaxComponents = 100
	MaxInstances  = 1000 // of all components together
	MaxPorts      = 16   // of one instance
)

// Spec is a service as its file describes it.
type Spec struct {
	Name         string
	Queue, Label string
	View, Modify string // Hadoop ACLs
	Components   []Component
}

// Component is one command, of which some instances run.
type Component struct {
	Name      string
	Command   []string
	Count     int
	MemoryMB  int64
	VCores    int32
	Resources []string // custom ones, as NAME=amount
	Label     string
	Ports     []string
	Needs     []string // the components whose addresses it is told
	Contents

	where string // the file and the line, for errors that only the cluster can find
}

// Contents are what a container holds.
type Contents struct {
	Env             []string // NAME=value
	Files, Archives []string // absolute paths or URLs, each with an optional #name
}

var (
	serviceName   = nameRule{regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,62}$`), "ASCII letters, digits, '.', '_' and '-'"}
	componentName = nameRule{regexp.MustCompile(`^[a-z][a-z0-9-]{0,62}$`), "a lower-case letter, then those, digits and '-'"}
	portName      = nameRule{regexp.MustCompile(`^[a-z][a-z0-9]{0,62}$`), "a lower-case letter, then those and digits"}
)

// Rename gives the service another name than its file does.
func (s *Spec) Rename(name string) error {
	s.Name = name
	return serviceName.check(name)
}

// ReadFile reads a service's file. Its error names each fault with its line.
func ReadFile(path string) (*Spec, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, MaxFileBytes+1))
	if err != nil {
		return nil, err
	}
	return parse(path, text)
}

func parse(path string, text []byte) (*Spec, error) {
	if len(text) > MaxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d KiB; ship long scripts as files", path, MaxFileBytes>>10)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	var document, another yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s is empty", path)
	} else if err != nil {
		return nil, syntaxError(path, text, err)
	}
	r := &specReader{reader: reader{path: path}, dir: dir}
	if err := decoder.Decode(&another); err == nil && !isNull(another.Content[0]) {
		r.fail(&another, "a file describes one service")
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, syntaxError(path, text, err)
	}
	spec := r.service(document.Content[0])
	if r.faults != nil {
		return nil, errors.Join(r.faults...)
	}
	return spec, nil
}

type specReader struct {
	reader
	dir   string
	needs []*yaml.Node // to be checked once all components are known
}

func (r *specReader) service(root *yaml.Node) *Spec {
	s := new(Spec)
	var shared Contents
	var components *yaml.Node
	names := ship.Names{}
	r.object(root, "the service", []string{"name", "components"}, r.withContents(&shared, names, fields{
		"name":  func(n *yaml.Node) { s.Name = r.name(n, serviceName) },
		"queue": func(n *yaml.Node) { s.Queue = r.text(n) },
		"label": func(n *yaml.Node) { s.Label = r.text(n) },
		"acl": func(n *yaml.Node) {
			r.object(n, "acl", nil, fields{
				"view":   func(n *yaml.Node) { s.View = r.text(n) },
				"modify": func(n *yaml.Node) { s.Modify = r.text(n) },
			})
		},
		"components": func(n *yaml.Node) { components = n },
	}))
	if components != nil {
		s.Components = r.components(components, shared, names)
	}
	return s
}

func (r *specReader) components(n *yaml.Node, shared Contents, names ship.Names) (all []Component) {
	if n.Kind == yaml.MappingNode && (len(n.Content) == 0 || len(n.Content) > 2*MaxComponents) {
		r.fail(n, "a service has from 1 to %d components", MaxComponents)
		return nil
	}
	instances := 0
	r.pairs(n, "components", func(key, value *yaml.Node) {
		c := r.component(key, value, shared, names)
		if instances += c.Count; instances > MaxInstances && instances-c.Count <= MaxInstances {
			r.fail(key, "the counts add up to more than %d", MaxInstances)
		}
		all = append(all, c)
	})
	for _, need := range r.needs {
		if !slices.ContainsFunc(all, func(c Component) bool { return c.Name == need.Value }) {
			r.fail(need, "no component is called %q", need.Value)
		}
	}
	return all
}

func (r *specReader) component(key, n *yaml.Node, shared Contents, sharedNames ship.Names) Component {
	c := Component{
		Name: r.name(key, componentName), Count: 1, MemoryMB: 512, VCores: 1, where: r.place(key),
		Contents: Contents{slices.Clone(shared.Env), slices.Clone(shared.Files), slices.Clone(shared.Archives)},
	}
	r.object(n, "component "+key.Value, []string{"command"}, r.withContents(&c.Contents, maps.Clone(sharedNames), fields{
		"command": func(n *yaml.Node) { c.Command = r.command(n) },
		"count":   func(n *yaml.Node) { c.Count = r.number(n, 0, MaxInstances) },
		"memory":  func(n *yaml.Node) { c.MemoryMB = r.memory(n) },
		"vcores":  func(n *yaml.Node) { c.VCores = int32(r.number(n, 1, 1<<20)) },
		"label":   func(n *yaml.Node) { c.Label = r.text(n) },
		"resources": func(n *yaml.Node) {
			r.pairs(n, "resources", func(name, amount *yaml.Node) { c.Resources = append(c.Resources, name.Value+"="+r.text(amount)) })
		},
		"ports": func(n *yaml.Node) {
			if c.Ports = r.names(n, portName); len(c.Ports) > MaxPorts {
				r.fail(n, "an instance has at most %d ports", MaxPorts)
			}
		},
		"needs": func(n *yaml.Node) { c.Needs, r.needs = r.names(n, componentName), append(r.needs, items(n)...) },
	}))
	return c
}

// command gives a text to the shell, and takes a list as a program and its arguments.
func (r *specReader) command(n *yaml.Node) (argv []string) {
	for _, word := range items(n) {
		argv = append(argv, r.text(word))
	}
	if n.Kind != yaml.MappingNode && (len(argv) == 0 || strings.TrimSpace(argv[0]) == "") {
		r.fail(n, "the command is empty")
	}
	if n.Kind == yaml.ScalarNode {
		return append([]string{"bash", "-c"}, argv...)
	}
	return argv
}

func (r *specReader) memory(n *yaml.Node) int64 {
	text := r.text(n)
	amount, err := client.ParseMemory(text)
	if err != nil || amount < 1 {
		r.fail(n, "want a number of MiB or a size such as 2g, not %q", text)
	}
	return amount
}

// withContents adds the keys that the service and its components have in common.
func (r *specReader) withContents(c *Contents, names ship.Names, to fields) fields {
	to["env"] = func(n *yaml.Node) {
		r.pairs(n, "env", func(name, value *yaml.Node) { c.Env = append(c.Env, r.variable(name, value)) })
	}
	to["files"] = func(n *yaml.Node) { c.Files = append(c.Files, r.sources(n, names)...) }
	to["archives"] = func(n *yaml.Node) { c.Archives = append(c.Archives, r.sources(n, names)...) }
	return to
}

// variable passes on the submitter's own value where the file gives none.
func (r *specReader) variable(name, value *yaml.Node) string {
	if !ship.IsVariableName(name.Value) {
		r.fail(name, "a shell accepts no variable called %q", name.Value)
	}
	if !isNull(value) {
		return name.Value + "=" + r.text(value)
	}
	own, set := os.LookupEnv(name.Value)
	if !set {
		r.fail(name, "%s has no value here or in your environment; write \"\" for an empty one", name.Value)
	}
	return name.Value + "=" + own
}

// sources finds relative paths from the file's folder.
func (r *specReader) sources(n *yaml.Node, names ship.Names) (specs []string) {
	for _, item := range items(n) {
		source, name, err := names.Claim(r.text(item))
		if err == nil && !ship.IsURL(source) {
			if !filepath.IsAbs(source) {
				source = filepath.Join(r.dir, source)
			}
			_, err = os.Stat(source)
		}
		if err != nil {
			r.fail(item, "%v", err)
		}
		specs = append(specs, source+"#"+name)
	}
	return specs
}
