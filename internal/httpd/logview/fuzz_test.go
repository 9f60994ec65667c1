package logview

import (
	"net/url"
	"testing"
)

func FuzzRangeStaysInTheLog(f *testing.F) {
	f.Add("-4096", "", uint32(100))
	f.Add("9223372036854775807", "-9223372036854775808", uint32(1))
	f.Fuzz(func(t *testing.T, from, to string, size uint32) {
		if asked, err := parseRange(url.Values{"start": {from}, "end": {to}}); err == nil {
			if start, end := asked.within(int64(size)); start < 0 || end < start || end > int64(size) {
				t.Errorf("%d to %d of %d bytes", start, end, size)
			}
		}
	})
}
