package logview

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/bobbin-yarn/bobbin/internal/logformat"
)

// inPieces is a log that was uploaded in pieces of a size, between those of another.
func inPieces(t testing.TB, text string, size int) log {
	source := Aggregated(func(_ context.Context, visit func(logformat.Log) error) error {
		for start := 0; start < len(text); start += size {
			piece := text[start:min(start+size, len(text))]
			for _, name := range []string{"stdout", "other"} {
				if err := visit(logformat.Log{Name: name, Size: int64(len(piece)), Content: iotest.HalfReader(strings.NewReader(piece))}); err != nil {
					return err
				}
			}
		}
		return nil
	})
	files, err := source.List(context.Background())
	if err != nil || len(files) != 2 || files[0].Size != int64(len(text)) {
		t.Fatalf("the files are %v, %v", files, err)
	}
	return log{File: files[0], source: source}
}

func randomLog(r *rand.Rand, lineLength int) string {
	var text strings.Builder
	for range 150_000 {
		text.WriteString([]string{"a", "B", "é", "漢", " ", "Error"}[r.IntN(6)])
		if r.IntN(lineLength) == 0 {
			text.WriteByte('\n')
		}
	}
	return text.String()
}

func TestWindowsCoverALogWithoutGapOrOverlap(t *testing.T) {
	for seed, lineLength := range []int{1, 40, 5000, 1 << 30} {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		text := randomLog(r, lineLength)
		l := inPieces(t, text, 1+r.IntN(100_000))
		read := func(asked byteRange) view {
			v := view{Logs: new(Logs), File: l}
			v.Start, v.End = asked.within(l.Size)
			if err := v.readWindow(t.Context(), asked, 0, 0); err != nil || v.Start >= v.End {
				t.Fatalf("seed %d: %+v gives %d to %d, %v", seed, asked, v.Start, v.End, err)
			}
			return v
		}
		var forwards, backwards string
		for v := (view{}); !v.AtEnd; forwards += v.Text.Before {
			v = read(byteRange{v.End, math.MaxInt64, true})
		}
		for v := (view{Start: l.Size}); v.Start > 0; backwards = v.Text.Before + backwards {
			v = read(byteRange{end: v.Start})
		}
		if forwards != text || backwards != text {
			t.Errorf("seed %d: of %d bytes, Later shows %d and Earlier %d", seed, len(text), len(forwards), len(backwards))
		}
	}
}

// checkSearch compares a search, resumed until the end, with one that has the whole text in hand.
func checkSearch(t *testing.T, text, needle string, pieceSize int) {
	var want, got []int64
	folded := fold(nil, []byte(text))
	for from := 0; ; {
		i := bytes.Index(folded[from:], fold(nil, []byte(needle)))
		if i < 0 {
			break
		}
		want, from = append(want, int64(from+i)), from+i+len(needle)
		rest, _, _ := strings.Cut(text[from:min(len(text), from+matchContext)], "\n")
		from += len(rest)
	}
	l := inPieces(t, text, pieceSize)
	for offset := int64(0); offset < l.Size; {
		matches, reached, err := search(t.Context(), l, needle, offset)
		if err != nil || reached <= offset {
			t.Fatalf("a search from %d reached %d: %v", offset, reached, err)
		}
		for _, m := range matches {
			if got = append(got, m.Offset); !utf8.ValidString(m.Before+m.Text+m.After) || strings.Contains(m.Before+m.After, "\n") {
				t.Fatalf("a match reads %+v", m)
			}
		}
		offset = reached
	}
	if !slices.Equal(got, want) {
		t.Errorf("%q is found %d times, want %d", needle, len(got), len(want))
	}
}

func TestSearchFindsWhatCrossesAnyBoundary(t *testing.T) {
	for seed, lineLength := range []int{3, 40, 1 << 30} {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		checkSearch(t, randomLog(r, lineLength), "eRRor b", 1+r.IntN(3000))
	}
}

func FuzzSearch(f *testing.F) {
	f.Add("one\ntwo Two\n\xffthree", "TWO", uint8(2))
	f.Fuzz(func(t *testing.T, text, needle string, pieceSize uint8) {
		if text != "" && needle != "" {
			checkSearch(t, text, needle, 1+int(pieceSize))
		}
	})
}

func TestSearchHoldsLittleOfAnEndlessLine(t *testing.T) {
	s := &searcher{needle: []byte("absent")}
	if _, err := io.Copy(s, iotest.HalfReader(bytes.NewReader(make([]byte, 4<<20)))); err != nil && !errors.Is(err, errEnough) || cap(s.held) > 64<<10 {
		t.Errorf("the search holds %d bytes: %v", cap(s.held), err)
	}
}
