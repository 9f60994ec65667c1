package check

import (
	"bufio"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"unicode"
)

var headings = map[Level]string{
	Blocker:  "Blocks the move",
	Warning:  "Hurts on any YARN",
	Ignored:  "Bobbin ignores these; do without them, or keep Hadoop's daemon where you need one",
	Unknown:  "Neither Bobbin nor Hadoop 3.4.2 has these keys; remove them, unless a vendor's patch needs them",
	Reached:  "Tried from this host",
	JVMOnly:  "No meaning without a JVM",
	Honoured: "Honoured",
	Unused:   "For other programs, for features that are off, or at Hadoop's default",
}

// Print writes the report for a person. Without all, settings that need no attention are only counted.
func (r *Report) Print(w io.Writer, all bool) error {
	out := bufio.NewWriter(w)
	counts := map[Level]int{}
	for _, f := range r.Findings {
		if counts[f.Level]++; f.Level >= JVMOnly && !all {
			continue
		}
		if counts[f.Level] == 1 {
			fmt.Fprintf(out, "%s:\n", headings[f.Level])
		}
		subject := strings.TrimSpace(r.place(f) + "  " + f.Key)
		switch advice := printable(strings.TrimSuffix(sentence(f.Problem)+" "+f.Remedy, " "+correctIt)); {
		case f.Level <= Warning && subject != "":
			fmt.Fprintf(out, "  %s\n      %s\n", printable(subject), advice)
		case f.Level <= Warning:
			fmt.Fprintf(out, "  %s\n", advice)
		case f.Level == Reached || subject == "":
			fmt.Fprintf(out, "  %s\n", printable(f.Problem))
		case f.Level == Ignored && f.Problem != "it is not supported":
			fmt.Fprintf(out, "  %s: %s\n", printable(subject), printable(f.Problem))
		default:
			fmt.Fprintf(out, "  %s\n", printable(subject))
		}
	}
	for _, untried := range r.Untried {
		fmt.Fprintf(out, "Not checked: %s.\n", untried)
	}
	if !all {
		fmt.Fprintf(out, "Other settings: %d honoured, %d with no meaning without a JVM, %d unused. --all lists them.\n",
			counts[Honoured], counts[JVMOnly], counts[Unused])
	}
	if r.CanMove {
		fmt.Fprintf(out, "%s can move to Bobbin.\n", r.Dir)
	} else {
		fmt.Fprintf(out, "%s cannot move to Bobbin yet.\n", r.Dir)
	}
	return out.Flush()
}

// place leaves out the folder that was checked.
func (r *Report) place(f Finding) string {
	name := strings.TrimPrefix(f.File, r.Dir+string(filepath.Separator))
	if f.Line > 0 {
		return fmt.Sprintf("%s:%d", name, f.Line)
	}
	return name
}

func sentence(text string) string {
	if first, _, _ := strings.Cut(text, " "); first != "" && !strings.ContainsAny(first, "./:") {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	return strings.TrimSuffix(text, ".") + "."
}

// printable keeps what a file holds from acting on the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
