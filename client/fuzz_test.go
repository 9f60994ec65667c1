package client

import (
	"strconv"
	"testing"
)

func FuzzParseMemory(f *testing.F) {
	for _, seed := range []string{"512", "2g", "1k", "0", "7e"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if mib, err := ParseMemory(text); err == nil && mib >= 0 && mib < 1<<43 {
			if again, err := ParseMemory(strconv.FormatInt(mib, 10)); err != nil || again != mib {
				t.Errorf("%q is %d MiB, which reads as %d, %v", text, mib, again, err)
			}
		}
	})
}
