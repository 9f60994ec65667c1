package nm

import (
	"strings"
	"testing"
)

func FuzzExpandBraces(f *testing.F) {
	f.Add("{*err*,*ERR*}.{a,{b}")
	f.Fuzz(func(t *testing.T, glob string) {
		for _, pattern := range expandBraces(glob[:min(len(glob), 40)]) { // each pair multiplies the patterns
			if _, rest, _ := strings.Cut(pattern, "{"); strings.Contains(rest, "}") {
				t.Errorf("%q left %q", glob, pattern)
			}
		}
	})
}
