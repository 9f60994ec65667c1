package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// arity says how many values an option takes.
type arity int

const (
	one      arity = iota // or none, if the option has no placeholder
	optional              // none or one
	words                 // one or more
	anyWords              // none or more
	list                  // one or more, each of which may hold several between commas
)

// option is written with one dash or two, whatever the length of its name.
type option struct {
	name, alias string
	value       string // the placeholder in the usage text
	arity       arity
	help        string // an option without any is left out of the usage text
	complete    completer

	action func(*call) error
	needs  string   // another option that the action needs
	alone  bool     // the action takes no other option of its command,
	allows []string // but for these
}

func (cmd *Command) allOptions() []option {
	return append(slices.Clone(cmd.options),
		option{name: "json", help: "print JSON"},
		option{name: "conf", alias: "config", value: "PATH", help: "a conf folder, or a file to lay over the usual one"},
		option{name: "D", value: "KEY=VALUE", help: "override a setting"},
		option{name: "fs", value: "URL"},
		option{name: "jt", value: "HOST:PORT"},
		option{name: "help", alias: "h", arity: anyWords, value: " ", help: "print this text"},
	)
}

// arguments are the options that were given.
type arguments struct {
	values map[string][]string // has a key for each, even without values
	stray  []string
}

func (a arguments) has(name string) bool {
	_, ok := a.values[name]
	return ok
}

// value returns an option's first value, or "".
func (a arguments) value(name string) string {
	if len(a.values[name]) == 0 {
		return ""
	}
	return a.values[name][0]
}

// number returns an option's value as a whole number, or fallback if it has none.
func (a arguments) number(name string, fallback int64, bits int) (int64, error) {
	if len(a.values[name]) == 0 {
		return fallback, nil
	}
	n, err := strconv.ParseInt(a.value(name), 10, bits)
	if err != nil {
		return 0, fmt.Errorf("-%s takes a whole number of up to %d bits, not %q", name, bits, a.value(name))
	}
	return n, nil
}

var errMissingValue = errors.New("lacks its value")

// match returns the option that a word names, and the value joined to it, if any.
func match(options []option, word string) (o *option, joined []string) {
	name, dashed := strings.CutPrefix(word, "-")
	name, value, hasValue := strings.Cut(strings.TrimPrefix(name, "-"), "=")
	i := slices.IndexFunc(options, func(o option) bool { return name == o.name || name == o.alias && name != "" })
	switch {
	case !dashed:
		return nil, nil
	case i < 0 && hasValue && strings.HasPrefix(word, "-D"):
		return match(options, "-D="+word[2:])
	case i < 0:
		return nil, nil
	case hasValue:
		return &options[i], []string{value}
	}
	return &options[i], nil
}

// parse reads words as `yarn` does: an option's values run up to the next known
// option, so that a value such as -1 needs no escape.
func parse(options []option, words []string) (arguments, error) {
	args := arguments{values: map[string][]string{}}
	for len(words) > 0 {
		word := words[0]
		words = words[1:]
		o, values := match(options, word)
		switch {
		case o == nil && strings.HasPrefix(word, "-"):
			return args, fmt.Errorf("Unrecognized option: %s", word)
		case o == nil:
			args.stray = append(args.stray, word)
			continue
		case o.value == "" && len(values) > 0:
			return args, fmt.Errorf("-%s takes no value", o.name)
		}
		for ; len(words) > 0 && o.takesMore(len(values)); words = words[1:] {
			if next, _ := match(options, words[0]); next != nil {
				break
			}
			values = append(values, words[0])
		}
		if len(values) == 0 && o.value != "" && o.arity != optional && o.arity != anyWords {
			return args, fmt.Errorf("-%s %w", o.name, errMissingValue)
		}
		if o.arity == list {
			values = splitList(strings.Join(values, ","))
		}
		args.values[o.name] = append(args.values[o.name], values...)
	}
	return args, nil
}

func (o *option) takesMore(has int) bool { return o.value != "" && (has == 0 || o.arity >= words) }

// splitList returns the distinct items between commas, trimmed.
func splitList(text string) []string {
	var items []string
	seen := map[string]bool{"": true}
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); !seen[item] {
			items, seen[item] = append(items, item), true
		}
	}
	return items
}

// Usage returns the command's help text.
func (cmd *Command) Usage() string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	if o := cmd.operand; o == nil {
		fmt.Fprintf(&b, "usage: bobbin %s [OPTION]...\n%s.\n\n", cmd.Name, cmd.Short)
	} else {
		fmt.Fprintf(&b, "usage: bobbin %s [OPTION]... [%s]\n%s.\n\n", cmd.Name, o.value, cmd.Short)
		fmt.Fprintf(w, " %s\t%s\n", o.value, o.help)
	}
	for _, o := range cmd.allOptions() {
		if o.help != "" {
			fmt.Fprintf(w, " -%s %s\t%s\n", o.name, o.value, o.help)
		}
	}
	w.Flush()
	return b.String()
}

// unsupported returns hidden options that are recognized only to be turned down.
func unsupported(why string, names ...string) []option {
	var options []option
	for _, name := range names {
		options = append(options, option{name: name, value: " ", arity: anyWords, action: func(c *call) error {
			return c.fail("%s -%s is not supported: %s", c.command.Name, name, why)
		}})
	}
	return options
}
