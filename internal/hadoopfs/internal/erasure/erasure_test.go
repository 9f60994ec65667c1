package erasure

import (
	"bytes"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"testing"
)

// Hadoop's encoders gave these parity cells for data cells of two bytes, of which byte j of cell i is 31i+101j+7.
var stock = []struct {
	codec        string
	data, parity int
	cells        string
}{
	{"xor", 2, 1, "21e7"},
	{"rs", 3, 2, "a04500f4"},
	{"rs", 6, 3, "5f3c8a245f8c"},
	{"rs", 10, 4, "c35d02099502bfd0"},
	{"rs-legacy", 6, 3, "558bb4b5c055"},
}

func TestAnyCellsMayBeLost(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, s := range stock {
		code, err := New(s.codec, s.data, s.parity)
		if err != nil {
			t.Fatal(err)
		}
		var want []byte
		for i := range s.data {
			want = append(want, byte(31*i+7), byte(31*i+108))
		}
		parity, _ := hex.DecodeString(s.cells)
		for range 200 {
			all := slices.Concat(want, parity)
			cells, order := slices.Collect(slices.Chunk(all, 2)), random.Perm(s.data+s.parity)
			for _, lost := range order[s.data:] {
				cells[lost][0]++
			}
			if err := code.Rebuild(cells, order[:s.data]); err != nil || !bytes.Equal(all[:len(want)], want) {
				t.Fatalf("%s-%d-%d without %v gives %x (%v), want %x", s.codec, s.data, s.parity, order[s.data:], all, err, want)
			}
		}
	}
}

func BenchmarkRebuildOneCellOfSix(b *testing.B) {
	code, _ := New("rs", 6, 3)
	cells := slices.Collect(slices.Chunk(make([]byte, 9<<20), 1<<20))
	b.SetBytes(6 << 20)
	for b.Loop() {
		_ = code.Rebuild(cells, []int{1, 2, 3, 4, 5, 6})
	}
}
