package check

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/bobbin-yarn/bobbin/conf"
)

// stockKeyList has the keys that Hadoop 3.4.2's code and files of defaults name in full, one to a line, in order.
//
//go:embed stock-keys.txt
var stockKeyList string

var stockKeys = sync.OnceValue(func() []string { return strings.Fields(stockKeyList) })

func isStocks(key string) bool {
	_, found := slices.BinarySearch(stockKeys(), key)
	return found
}

// Short keys, and those that name a file system's scheme, differ from each other by a letter or two.
const (
	shortestSuspect = 16
	mostSlips       = 2
)

// spelling finds keys that no program reads and that are a slip or two from one that does.
func (c *checker) spelling() {
	speller := newSpeller()
	for _, s := range c.written {
		if meant := speller.nearest(s.Key); meant != "" {
			c.appraise(s, Warning, "there is no such key", "Rename it to "+meant+".")
		}
	}
}

type speller struct {
	declared []conf.Declaration
	byLength map[int][]spelling
}

// A spelling is a real key, with its letters alone.
type spelling struct{ key, letters string }

func newSpeller() *speller {
	s := &speller{declared: conf.Declared(), byLength: map[int][]spelling{}}
	keys := slices.Clone(stockKeys())
	for _, d := range s.declared {
		if !strings.Contains(d.Name, "*") {
			keys = append(keys, d.Name)
		}
	}
	for _, key := range keys {
		letters := lettersOf(key)
		s.byLength[len(letters)] = append(s.byLength[len(letters)], spelling{key, letters})
	}
	return s
}

// lettersOf makes case and punctuation count for nothing.
func lettersOf(key string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, key)
}

// nearest returns the key that was meant, or "" if this one is real or like no other.
func (s *speller) nearest(key string) (meant string) {
	if isStocks(key) || len(key) < shortestSuspect || strings.HasPrefix(key, "fs.") && !strings.HasPrefix(key, "fs.def") {
		return ""
	}
	var candidates []spelling
	for _, d := range s.declared {
		if d.Covers(key) {
			return ""
		}
		if filled, ok := fill(d.Name, key); ok {
			candidates = append(candidates, spelling{filled, lettersOf(filled)})
		}
	}
	letters, fewest := lettersOf(key), mostSlips+1
	for length := len(letters) - mostSlips; length <= len(letters)+mostSlips; length++ {
		candidates = append(candidates, s.byLength[length]...)
	}
	for _, c := range candidates {
		// A key may go on with an id or a number, as in .rm1 or .8020.
		if strings.HasPrefix(key, c.key+".") || max(len(letters), len(c.letters))-min(len(letters), len(c.letters)) >= fewest {
			continue
		}
		// A slip does not add or drop a whole part: hadoop.ssl.enabled is an old key, and no misspelt hadoop.zk.ssl.enabled.
		if slips := levenshtein.ComputeDistance(letters, c.letters); slips < fewest && (slips < mostSlips || strings.Count(key, ".") == strings.Count(c.key, ".")) {
			meant, fewest = c.key, slips
		}
	}
	return meant
}

// fill puts in place of a pattern's one * the parts that the key has there, such as a queue's path.
func fill(pattern, key string) (string, bool) {
	head, tail, _ := strings.Cut(pattern, "*")
	parts, before, after := strings.Split(key, "."), strings.Count(head, "."), strings.Count(tail, ".")
	if strings.Count(pattern, "*") != 1 || len(parts) <= before+after {
		return "", false
	}
	return head + strings.Join(parts[before:len(parts)-after], ".") + tail, true
}
