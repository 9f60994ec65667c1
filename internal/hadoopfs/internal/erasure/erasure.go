// Package erasure rebuilds the lost cells of a stripe, for HDFS's three codecs.
//
// Each codec is linear over GF(2⁸): a parity cell is a sum of multiples of the data cells. Any set
// of as many cells as there are data cells is thus a system of equations with one solution.
package erasure

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
)

// Code is one codec at one width.
type Code struct {
	Data, Parity int
	rows         [][]byte // for each cell, the factor of each data cell in it
}

// New returns the code that a policy's schema names.
func New(codec string, data, parity int) (*Code, error) {
	if data < 1 || parity < 1 || data+parity > 255 {
		return nil, fmt.Errorf("an erasure code cannot have %d data and %d parity cells", data, parity)
	}
	c := &Code{Data: data, Parity: parity, rows: make([][]byte, data+parity)}
	for i := range c.rows {
		c.rows[i] = make([]byte, data)
	}
	for j := range data {
		c.rows[j][j] = 1
		for i, row := range c.rows[data:] {
			switch {
			case codec == "xor" && parity == 1:
				row[j] = 1
			case codec == "rs": // a Cauchy matrix
				row[j] = inverse(byte((data + i) ^ j))
			case codec == "rs-legacy":
				row[j] = remainderOfPower(parity+j, parity)[i]
			default:
				return nil, fmt.Errorf("the erasure codec %q is not supported: %w", codec, errors.ErrUnsupported)
			}
		}
	}
	return c, nil
}

// remainderOfPower divides xⁿ by (x+1)(x+2)(x+4)…, of the given degree. The lowest term comes first.
func remainderOfPower(n, degree int) []byte {
	divisor := []byte{1}
	for root := byte(1); len(divisor) <= degree; root = multiply(root, 2) {
		shifted := append([]byte{0}, divisor...)
		addMultiple(shifted, divisor, root)
		divisor = shifted
	}
	rest := make([]byte, n+1)
	rest[n] = 1
	for top := n; top >= degree; top-- {
		addMultiple(rest[top-degree:], divisor, rest[top])
	}
	return rest[:degree]
}

// Rebuild fills in the data cells that are not among have, which lists Data cells by index.
// Every cell has its true length, and counts as zeros beyond that.
func (c *Code) Rebuild(cells [][]byte, have []int) error {
	// Gauss-Jordan elimination turns the left halves into the identity, and the right ones into the solution.
	rows := make([][]byte, c.Data)
	for i, cell := range have {
		rows[i] = append(slices.Clone(c.rows[cell]), c.rows[i]...)
	}
	for col := range rows {
		pivot := slices.IndexFunc(rows[col:], func(row []byte) bool { return row[col] != 0 })
		if pivot < 0 {
			return errors.New("the remaining cells do not determine the lost ones")
		}
		scaled := make([]byte, 2*c.Data)
		addMultiple(scaled, rows[col+pivot], inverse(rows[col+pivot][col]))
		rows[col+pivot] = rows[col]
		rows[col] = scaled
		for i, row := range rows {
			if i != col {
				addMultiple(row, scaled, row[col])
			}
		}
	}
	for lost, row := range rows {
		if !slices.Contains(have, lost) {
			clear(cells[lost])
			for i, cell := range have {
				addMultiple(cells[lost], cells[cell], row[c.Data+i])
			}
		}
	}
	return nil
}

// addMultiple adds factor times src to dst, as far as both reach.
func addMultiple(dst, src []byte, factor byte) {
	src = src[:min(len(dst), len(src))]
	dst = dst[:len(src)]
	switch factor {
	case 0:
	case 1:
		subtle.XORBytes(dst, dst, src)
	default:
		var products [256]byte
		for b := 1; b < len(products); b++ {
			products[b] = double(products[b/2]) ^ factor*byte(b&1)
		}
		for i, b := range src {
			dst[i] ^= products[b]
		}
	}
}

// double multiplies by x, modulo x⁸+x⁴+x³+x²+1.
func double(a byte) byte { return a<<1 ^ 0x1d*(a>>7) }

func multiply(a, b byte) (product byte) {
	for ; b > 0; a, b = double(a), b>>1 {
		product ^= a * (b & 1)
	}
	return product
}

// inverse is a²⁵⁴, since a²⁵⁵ is 1.
func inverse(a byte) byte {
	result := byte(1)
	for range 7 {
		a = multiply(a, a)
		result = multiply(result, a)
	}
	return result
}
