package page

import (
	"math"
	"net/url"
	"testing"
	"time"
)

func TestWords(t *testing.T) {
	for _, c := range [][2]string{
		{MiB(0), "0"}, {MiB(512), "512 MiB"}, {MiB(1536), "1.5 GiB"}, {MiB(6 << 20), "6 TiB"}, {Bytes(8), "8 B"},
		{Count(999), "999"}, {Count(-123456), "-123,456"}, {Count(1234567), "1,234,567"}, {Plural(1, "node"), "1 node"}, {Plural(0, "node"), "0 nodes"},
		{Span(-time.Second), "0.0s"}, {Span(61 * time.Second), "1m 1s"}, {Span(time.Hour), "1h"}, {Span(50 * time.Hour), "2d 2h"},
		{Text(4, "café"), "caf…"}, {Text(9, "a\xffb"), "a\uFFFDb"}, {FirstLine("\n one\ntwo"), "one"}, {Words("NEW_SAVING"), "New saving"},
		{string(bar(math.NaN(), 0, "")), string(bar(0, 1, ""))}, {string(bar(9, 2, "")), string(bar(1, 1, ""))},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestTableKeepsFiltersInItsLinks(t *testing.T) {
	rows := []*int{new(2), new(5), new(1), new(4), new(3)}
	table := NewTable(Query{url.Values{"q": {"a&b"}, "sort": {"-n"}, "page": {"2"}}}, rows, 2,
		Column[int]{Key: "n", Title: "Number", Compare: By(func(n *int) int { return *n })})
	if len(table.Rows) != 2 || *table.Rows[0] != 3 || *table.Rows[1] != 2 {
		t.Errorf("the second page holds %d rows, from %d", len(table.Rows), *table.Rows[0])
	}
	if heading := table.Headings[0]; heading.Order != "descending" || heading.URL != "?q=a%26b&sort=n" || table.Next != "?page=3&q=a%26b&sort=-n" {
		t.Errorf("the heading is %+v, and the next page is at %s", heading, table.Next)
	}
}
