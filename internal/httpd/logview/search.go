package logview

import (
	"bytes"
	"context"
	"time"

	"github.com/bobbin-yarn/bobbin/internal/httpd/page"
)

// A search stops at the first of these limits, and offers to go on.
const (
	mostMatches   = 200
	searchTime    = 2 * time.Second
	longestNeedle = 1000
	matchContext  = 200 // bytes shown on either side
)

// A match is a place where a text was found, with what is around it on its line.
type match struct {
	Offset              int64
	Before, Text, After string
}

// A searcher finds the first match on each line of what is written to it,
// whatever the case of ASCII letters. Its memory does not grow with a line's length.
type searcher struct {
	needle   []byte
	deadline time.Time // set by the first write, since reaching the start can take long
	matches  []match

	held   []byte // the end of what was written
	folded []byte
	base   int64 // the offset of held
	next   int64 // the offset from which to look
}

func fold(into, text []byte) []byte {
	into = append(into[:0], text...)
	for i, c := range into {
		if c-'A' < 26 {
			into[i] = c | 0x20
		}
	}
	return into
}

func (s *searcher) Write(p []byte) (int, error) {
	if s.deadline.IsZero() {
		s.deadline = time.Now().Add(searchTime)
	}
	s.held = append(s.held, p...)
	if s.scan(len(s.held) - len(s.needle) - matchContext); len(s.matches) == mostMatches || time.Now().After(s.deadline) {
		return len(p), errEnough
	}
	return len(p), nil
}

// scan finds the matches that start before limit, and drops what it no longer needs.
func (s *searcher) scan(limit int) {
	s.folded = fold(s.folded, s.held)
	from := int(s.next - s.base)
	for from < limit && len(s.matches) < mostMatches {
		i := bytes.Index(s.folded[from:], s.needle)
		if i < 0 || from+i >= limit {
			from = limit
			break
		}
		start, end := from+i, from+i+len(s.needle)
		before := s.held[max(0, start-matchContext):start]
		before = before[bytes.LastIndexByte(before, '\n')+1:]
		after, _, _ := bytes.Cut(s.held[end:min(len(s.held), end+matchContext)], []byte("\n"))
		s.matches = append(s.matches, match{s.base + int64(start), asText(before), asText(s.held[start:end]), asText(after)})
		from = end + len(after)
	}
	drop := max(0, from-matchContext)
	s.next, s.base, s.held = s.base+int64(from), s.base+int64(drop), append(s.held[:0], s.held[drop:]...)
}

func asText(b []byte) string { return page.Text(len(b), string(b)) }

// search looks for a text from an offset on. It returns the offset at which it stopped.
func search(ctx context.Context, l log, text string, offset int64) (matches []match, reached int64, _ error) {
	s := &searcher{needle: fold(nil, []byte(text)), base: offset, next: offset}
	err := l.copy(ctx, s, offset, l.Size)
	if s.base+int64(len(s.held)) >= l.Size {
		s.scan(len(s.held))
	}
	return s.matches, s.next, err
}
