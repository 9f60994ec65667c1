package ship

import (
	"fmt"
	"regexp"
	"strings"
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// IsVariableName reports whether a shell accepts the name.
func IsVariableName(name string) bool { return variableName.MatchString(name) }

// CommandLine returns the text of a launch command that runs argv with env
// added, and with its output in the container's log folder.
func CommandLine(env, argv []string) string {
	var b strings.Builder
	if len(env) > 0 {
		b.WriteString("export" + quoteAll(env) + " && ")
	}
	b.WriteString("exec --" + quoteAll(argv) + " 1>>'<LOG_DIR>/stdout' 2>>'<LOG_DIR>/stderr'")
	return b.String()
}

// quoteAll writes words so that they survive the NodeManager, which rewrites
// the likes of {{ and <CPS> and then has bash parse the command twice, the
// first time inside double quotes. Only the second pass sees $'...', whose
// octal escapes hide every special byte until then.
func quoteAll(words []string) string {
	var b strings.Builder
	for _, word := range words {
		b.WriteString(` \$'`)
		for _, c := range []byte(word) {
			if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte(" _-./=:,+@;|", c) >= 0 {
				b.WriteByte(c)
			} else {
				fmt.Fprintf(&b, `\%03o`, c)
			}
		}
		b.WriteByte('\'')
	}
	return b.String()
}
