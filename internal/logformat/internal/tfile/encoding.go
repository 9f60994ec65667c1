package tfile

import (
	"bufio"
	"io"
	"math"
	"math/bits"

	"github.com/bobbin-yarn/bobbin/internal/javaio"
)

// TFile's variable-length integers differ from Writable's. A first byte of -32
// or more is the number itself. Below that, each of these forms owns a range of
// first bytes, which carry the number's top part. Lower still, the first byte
// only counts the 4 to 8 bytes that follow.
var shortForms = []struct{ bytes, bias, span int64 }{{1, -52, 20}, {2, -88, 16}, {3, -112, 8}}

const longFormBias = -129

func appendVLong(b []byte, n int64) []byte {
	if n >= -32 && n < 128 {
		return append(b, byte(n))
	}
	size := max(4, int64(bits.Len64(uint64(n^n>>63)))/8+1)
	first := size + longFormBias
	for _, form := range shortForms {
		if top := n >> (8 * form.bytes); top >= -form.span && top < form.span {
			size, first = form.bytes, top+form.bias
			break
		}
	}
	b = append(b, byte(first))
	for size--; size >= 0; size-- {
		b = append(b, byte(n>>(8*size)))
	}
	return b
}

func appendBytes[T ~string | ~[]byte](b []byte, value T) []byte {
	return append(appendVLong(b, int64(len(value))), value...)
}

// decoder yields zero values after its first error.
type decoder struct {
	*bufio.Reader
	err error
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = javaio.NoEOF(err)
	}
}

func (d *decoder) byte() byte {
	if d.err != nil {
		return 0
	}
	b, err := d.ReadByte()
	d.fail(err)
	return b
}

func (d *decoder) vlong() int64 {
	first := int64(int8(d.byte()))
	if first >= -32 {
		return first
	}
	for _, form := range shortForms {
		if first >= form.bias-form.span {
			return d.shiftIn(first-form.bias, form.bytes)
		}
	}
	size := first - longFormBias
	if size < 4 {
		d.fail(errCorrupt)
	}
	return d.shiftIn(int64(int8(d.byte())), size-1)
}

func (d *decoder) shiftIn(n, bytes int64) int64 {
	for range bytes {
		n = n<<8 | int64(d.byte())
	}
	return n
}

func (d *decoder) count(limit int64) int64 {
	n := d.vlong()
	if n < 0 || n > limit {
		d.fail(errCorrupt)
	}
	if d.err != nil {
		return 0
	}
	return n
}

func (d *decoder) bytes() []byte {
	b := make([]byte, d.count(maxKey))
	_, err := io.ReadFull(d, b)
	d.fail(err)
	return b
}

func (d *decoder) region() Region {
	r := Region{Offset: d.count(math.MaxInt64), Size: d.count(math.MaxInt64)}
	d.vlong() // the raw size, which Hadoop cuts to 32 bits
	return r
}

func appendRegion(b []byte, r Region) []byte {
	return appendVLong(appendVLong(appendVLong(b, r.Offset), r.Size), r.rawSize)
}
