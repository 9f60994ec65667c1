package conf

import (
	"maps"
	"testing"
)

func FuzzSiteSurvivesWriting(f *testing.F) {
	f.Add("a.b", "<x> & ${y}\r\n")
	f.Add("a", "")
	f.Fuzz(func(t *testing.T, key, value string) {
		first, err := ParseSite("site.xml", FormatSite(map[string]string{key: value}))
		if err != nil {
			return
		}
		if second, err := ParseSite("site.xml", FormatSite(first)); err != nil || !maps.Equal(first, second) {
			t.Errorf("%q became %q, %v", first, second, err)
		}
	})
}

func FuzzModesAndSparkSizes(f *testing.F) {
	f.Add("750")
	f.Add("100MB")
	f.Fuzz(func(t *testing.T, text string) {
		if mode, err := parseMode(text); err == nil && mode > 0o777 {
			t.Errorf("accepted the mode %o", mode)
		}
		got, sparkErr := parseSparkSize(text)
		if want, err := ParseSize(text); err == nil && (sparkErr != nil || got != want) {
			t.Errorf("%q is %d, but for Spark %d, %v", text, want, got, sparkErr)
		}
	})
}
