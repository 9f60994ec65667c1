package page

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// A Query is a page's parameters.
type Query struct{ url.Values }

// QueryOf returns a request's parameters, less the viewer's name, which a cookie carries from here on.
func QueryOf(r *http.Request) Query {
	values := r.URL.Query()
	values.Del("user.name")
	return Query{values}
}

// With returns a link to the same page with keys set to values, which come in
// turn. An empty value removes its key. Unless it says otherwise, it leads to the first page of a list.
func (q Query) With(pairs ...string) string {
	values := url.Values{}
	maps.Copy(values, q.Values)
	values.Del("page")
	for pair := range slices.Chunk(pairs, 2) {
		if values.Set(pair[0], pair[1]); pair[1] == "" {
			values.Del(pair[0])
		}
	}
	return "?" + values.Encode()
}

// Except returns the parameters that a form which sets the given ones must pass on.
func (q Query) Except(keys ...string) map[string]string {
	kept := map[string]string{}
	for key := range q.Values {
		if key != "page" && !slices.Contains(keys, key) {
			kept[key] = q.Get(key)
		}
	}
	return kept
}

// Matcher returns a test of whether each word of the parameter q is in one of some texts, in any case.
func (q Query) Matcher() func(texts ...string) bool {
	words := strings.Fields(strings.ToLower(q.Get("q")))
	words = slices.Compact(slices.Sorted(slices.Values(words)))
	return func(texts ...string) bool {
		if len(words) == 0 {
			return true
		}
		all := strings.ToLower(strings.Join(texts, "\n"))
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(all, word) })
	}
}

// A Tab is one choice of a filter.
type Tab struct {
	Link
	Count   int // not shown if negative
	Current bool
}

// Tab returns the choice that sets a key to a value.
func (q Query) Tab(text, key, value string, count int) Tab {
	return Tab{Link{text, q.With(key, value)}, count, strings.EqualFold(q.Get(key), value)}
}

// A Column is one that a list may be sorted by.
type Column[T any] struct {
	Key, Title, Class string
	Compare           func(a, b *T) int // nil if it can't sort
	LargestFirst      bool
}

// By returns a comparison of rows by a key.
func By[T any, K cmp.Ordered](key func(*T) K) func(a, b *T) int {
	return func(a, b *T) int { return cmp.Compare(key(a), key(b)) }
}

// A Heading is a column's title, which sorts by it.
type Heading struct {
	Link
	Class, Order string // Order is as aria-sort has it
}

// A Table is one page of a sorted list.
type Table[T any] struct {
	Headings       []Heading
	Rows           []*T
	From, To, Of   int // counted from 1
	Previous, Next string
}

// NewTable sorts rows by the parameter sort, which is a column's key, after a
// minus for the largest first. Ties keep their order, and so does the whole list
// without that parameter. It picks the rows of the parameter page.
func NewTable[T any](q Query, rows []*T, perPage int, columns ...Column[T]) Table[T] {
	t := Table[T]{Of: len(rows)}
	key, descending := strings.CutPrefix(q.Get("sort"), "-")
	for _, column := range columns {
		heading := Heading{Link: Link{Text: column.Title}, Class: column.Class}
		if column.Compare != nil {
			nextDescends := column.LargestFirst
			if column.Key == key {
				heading.Order, nextDescends = sortBy(rows, column.Compare, descending), !descending
			}
			if heading.URL = q.With("sort", column.Key); nextDescends {
				heading.URL = q.With("sort", "-"+column.Key)
			}
		}
		t.Headings = append(t.Headings, heading)
	}
	asked, _ := strconv.Atoi(q.Get("page")) // anything else is the first
	last := max(1, (len(rows)+perPage-1)/perPage)
	number := min(max(asked, 1), last)
	t.From, t.To = (number-1)*perPage+1, min(number*perPage, len(rows))
	t.Rows = rows[t.From-1 : t.To]
	if number > 1 {
		t.Previous = q.With("page", strconv.Itoa(number-1))
	}
	if number < last {
		t.Next = q.With("page", strconv.Itoa(number+1))
	}
	return t
}

func sortBy[T any](rows []*T, compare func(a, b *T) int, descending bool) (order string) {
	if descending {
		slices.SortStableFunc(rows, func(a, b *T) int { return compare(b, a) })
		return "descending"
	}
	slices.SortStableFunc(rows, compare)
	return "ascending"
}
