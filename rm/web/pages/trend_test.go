package pages

import (
	"strings"
	"testing"
)

func TestTrendIsBoundedAndKeepsMeans(t *testing.T) {
	var tr trend
	for i := range 40_000 {
		tr.add(point{at: int64(3 * i), levels: [2]level{{total: 100, used: float32(i % 2 * 100)}}})
		if i == 100 && len(tr.read("24h")) != 101 {
			t.Errorf("a young trend gives %d points for a day, want all 101 samples", len(tr.read("24h")))
		}
	}
	for key, seconds := range map[string]int64{"": 15 * 60, "3h": 3 * 3600, "24h": 24 * 3600} {
		points := tr.read(key)
		if reach := points[len(points)-1].at - points[0].at; len(points) != pointsPerRange || reach > seconds || reach < seconds*99/100 {
			t.Errorf("range %q has %d points over %d s", key, len(points), reach)
		}
		if used := points[0].levels[0].used; key != "" && (used < 49.9 || used > 50.1) {
			t.Errorf("range %q has the mean %v, want 50", key, used)
		}
	}
}

func TestChartsDrawAnyCluster(t *testing.T) {
	for top, points := range map[string][]point{
		"2 MiB":  {{}},
		"8 GiB":  {{at: 1, levels: [2]level{{total: 8192, used: 1024}}}},
		"24 GiB": {{at: 1}, {at: 4, levels: [2]level{{total: 8192, used: 8192, pending: 1e12}}}},
	} {
		c := newChart("Memory", 0, points)
		if c.Y[0] != top || strings.ContainsAny(c.PendingArea+c.UsedArea+c.Limit, "NI-") {
			t.Errorf("the chart of %v reaches %s, want %s, and draws %s", points, c.Y[0], top, c.PendingArea)
		}
	}
}
