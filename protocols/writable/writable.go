// Package writable reads and writes the values of Hadoop's Writable encoding.
package writable

import (
	"errors"
	"io"
	"math/bits"
)

// A number from -112 up is its own single byte. A lower first byte gives the
// sign and the count of big-endian bytes that follow.
const (
	positiveBase = -112
	negativeBase = -120
)

// AppendVLong appends a variable-length number. A vint has the same form.
func AppendVLong(b []byte, n int64) []byte {
	if n >= positiveBase && n <= 127 {
		return append(b, byte(n))
	}
	base := positiveBase
	if n < 0 {
		n, base = ^n, negativeBase
	}
	size := (bits.Len64(uint64(n)) + 7) / 8
	b = append(b, byte(base-size))
	for i := size - 1; i >= 0; i-- {
		b = append(b, byte(n>>(8*i)))
	}
	return b
}

// AppendBytes appends bytes or a Text, after their length.
func AppendBytes[T ~string | ~[]byte](b []byte, value T) []byte {
	return append(AppendVLong(b, int64(len(value))), value...)
}

// Reader takes values off the front of a buffer. After its first error it
// returns zero values, so a caller checks [Reader.Err] once, at the end.
type Reader struct {
	rest []byte
	err  error
}

var errNegativeLength = errors.New("negative length")

// NewReader reads from b. The slices that it returns point into b.
func NewReader(b []byte) *Reader { return &Reader{rest: b} }

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// Fixed reads the next n bytes.
func (r *Reader) Fixed(n int64) []byte {
	switch {
	case r.err != nil:
	case n < 0:
		r.err = errNegativeLength
	case n > int64(len(r.rest)):
		r.err = io.ErrUnexpectedEOF
	default:
		taken := r.rest[:n:n]
		r.rest = r.rest[n:]
		return taken
	}
	return nil
}

// VLong reads a variable-length number.
func (r *Reader) VLong() int64 {
	head := r.Fixed(1)
	if head == nil {
		return 0
	}
	first := int64(int8(head[0]))
	if first >= positiveBase {
		return first
	}
	base, flip := int64(positiveBase), int64(0)
	if first < negativeBase {
		base, flip = negativeBase, -1
	}
	var n int64
	for _, b := range r.Fixed(base - first) {
		n = n<<8 | int64(b)
	}
	if r.err != nil {
		return 0
	}
	return n ^ flip
}

// Bytes reads a length and that many bytes.
func (r *Reader) Bytes() []byte { return r.Fixed(r.VLong()) }

// Text reads a length and that many bytes as a string.
func (r *Reader) Text() string { return string(r.Bytes()) }
