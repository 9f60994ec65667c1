package cluster

import (
	"regexp"
	"strings"
)

// causeLimit is the most bytes of a cause that a first line quotes.
const causeLimit = 1000

var (
	timestamp  = regexp.MustCompile(`\[\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d+\]`)
	tailHeader = regexp.MustCompile(`^Last \d+ bytes of .* :$`)
	// noise is what a node or a JVM prints whatever the cause.
	noise = regexp.MustCompile(`^(N/A$|at \S+\(|\.\.\. \d+ (more|common frames)|log4j:WARN|SLF4J|Picked up |` +
		`Exception from container-launch|Container id:|Exit code:|Container exited with a non-zero|` +
		`Container killed on request|Killed by external signal|Stack trace:)`)
)

// cause picks the line of a container's diagnostics that best says why it
// failed: the node's own words if it has any, else the end of the error output.
func cause(diagnostics string) string {
	var found string
	inOutput := false
	for line := range strings.Lines(timestamp.ReplaceAllString(diagnostics, "\n")) {
		line = strings.TrimSpace(line)
		if tailHeader.MatchString(line) {
			inOutput = true
		} else if line != "" && !noise.MatchString(line) {
			if found = line; !inOutput {
				break
			}
		}
	}
	if len(found) > causeLimit {
		found = found[:causeLimit] + "..."
	}
	return strings.ToValidUTF8(found, "")
}

// bounded cuts diagnostics to the limit. It keeps the end, where causes are found.
func (c *Cluster) bounded(diagnostics string) string {
	if over := len(diagnostics) - c.cfg.DiagnosticsLimit; over > 0 {
		diagnostics = "..." + diagnostics[over:]
	}
	return strings.ToValidUTF8(diagnostics, "\uFFFD")
}
