package hadoopfs

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"

	"github.com/bobbin-yarn/bobbin/internal/hadoopfs/internal/erasure"
)

// Groups of every size are read from any offset, while one block breaks at any point.
func TestStripedReadsSurviveABrokenBlock(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		code, _ := erasure.New("xor", 1+random.IntN(4), 1)
		l := layout{code, 1 + random.Int64N(5), 1 + random.Int64N(60)}
		data, blocks := make([]byte, l.size), make([][]byte, l.Data+1)
		blocks[l.Data] = make([]byte, l.blockSize(l.Data))
		for i := range data {
			data[i] = byte(random.Int())
			index := i / int(l.cell) % l.Data
			blocks[l.Data][len(blocks[index])] ^= data[i]
			blocks[index] = append(blocks[index], data[i])
		}
		broken, from := random.IntN(len(blocks)), random.Int64N(l.size)
		r := newStripedReader(l, from, func(index int, offset int64) io.ReadCloser {
			if int64(len(blocks[index])) != l.blockSize(index) {
				t.Errorf("%+v: block %d has %d bytes, not %d", l, index, len(blocks[index]), l.blockSize(index))
			}
			rest := blocks[index][offset:]
			if index == broken {
				rest = rest[:int(l.size+from)%len(rest)]
			}
			return io.NopCloser(io.MultiReader(bytes.NewReader(rest), iotest.ErrReader(errors.New("broken"))))
		})
		if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, data[from:]) {
			t.Fatalf("%+v from %d, with block %d broken: got %x (%v), want %x", l, from, broken, got, err, data[from:])
		}
	}
}
