package conf

import (
	"fmt"
	"strings"
)

const (
	maxSubstitutions = 20 // Hadoop's bound on the variables replaced in one value
	maxValueGrowth   = 256 << 10
)

// expand resolves ${...} by Hadoop's rules: the first unbound variable ends
// the work, and a variable that refers to itself leaves the value as written.
func (c *Config) expand(raw string) (string, error) {
	text := raw
	for range maxSubstitutions {
		start, end := findVariable(text)
		if start < 0 {
			return text, nil
		}
		ref := text[start:end]
		value, ok := c.variable(ref[len("${") : len(ref)-len("}")])
		if !ok {
			return text, nil
		}
		if strings.Contains(value, ref) {
			return raw, nil
		}
		if text = text[:start] + value + text[end:]; len(text) > len(raw)+maxValueGrowth {
			return raw, fmt.Errorf("variables add more than %d KiB to the value", maxValueGrowth>>10)
		}
	}
	return raw, fmt.Errorf("the value needs %d or more substitutions; do its variables form a loop?", maxSubstitutions)
}

// findVariable returns the bounds of the first ${name} whose name is not empty
// and holds no space or dollar sign, or -1.
func findVariable(text string) (start, end int) {
	for from := 0; ; {
		i := strings.Index(text[from:], "${")
		if i < 0 {
			return -1, -1
		}
		name := from + i + len("${")
		n := strings.IndexAny(text[name:], "} $")
		if n < 0 {
			return -1, -1
		}
		if n > 0 && text[name+n] == '}' {
			return from + i, name + n + 1
		}
		from = name + n
	}
}

func (c *Config) variable(name string) (string, bool) {
	if spec, isEnv := strings.CutPrefix(name, "env."); isEnv && spec != "" {
		if value, ok := c.envVariable(spec); ok {
			return value, true
		}
	} else if value, ok := c.process.property(name); ok {
		return value, true
	}
	s, ok := c.unexpanded(name)
	return s.Raw, ok
}

// envVariable reads NAME, NAME-fallback or NAME:-fallback as a shell would.
func (c *Config) envVariable(spec string) (string, bool) {
	name, fallback, hasFallback := strings.Cut(spec, "-")
	if !hasFallback {
		return c.LookupEnv(name)
	}
	name, alsoIfEmpty := strings.CutSuffix(name, ":")
	value, ok := c.LookupEnv(name)
	if !ok || alsoIfEmpty && value == "" {
		return fallback, true
	}
	return value, true
}
