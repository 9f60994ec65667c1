package resource

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// scales gives each unit as a fraction of the plain one.
var scales = map[string][2]int64{
	"p": {1, 1e12}, "n": {1, 1e9}, "u": {1, 1e6}, "m": {1, 1e3}, "": {1, 1},
	"k": {1e3, 1}, "M": {1e6, 1}, "G": {1e9, 1}, "T": {1e12, 1}, "P": {1e15, 1},
	"Ki": {1 << 10, 1}, "Mi": {1 << 20, 1}, "Gi": {1 << 30, 1}, "Ti": {1 << 40, 1}, "Pi": {1 << 50, 1},
}

// Convert changes an amount's units, rounding towards zero. With an error it
// returns -1 for an unknown unit, and the largest number for an overflow.
func Convert(amount int64, from, to string) (int64, error) {
	for _, unit := range []string{from, to} {
		if _, known := scales[unit]; !known {
			return -1, fmt.Errorf("unknown unit %q: use p, n, u, m, k, M, G, T, P, Ki, Mi, Gi, Ti or Pi", unit)
		}
	}
	if from == to {
		return amount, nil
	}
	n := big.NewInt(amount)
	n.Mul(n, big.NewInt(scales[from][0])).Mul(n, big.NewInt(scales[to][1]))
	n.Quo(n, big.NewInt(scales[from][1])).Quo(n, big.NewInt(scales[to][0]))
	if !n.IsInt64() {
		return math.MaxInt64, fmt.Errorf("%d%s is too large", amount, from)
	}
	return n.Int64(), nil
}

// ParseAmount reads a number with optional units, such as 4 or 8Gi, into the
// type's own units. A bare number is in those already.
func (t Type) ParseAmount(text string) (int64, error) {
	text = strings.TrimSpace(text)
	units := strings.TrimLeft(text, "0123456789")
	amount, err := strconv.ParseInt(strings.TrimSuffix(text, units), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not an amount of %s, such as 4 or 8Gi", text, t.Name)
	}
	if units == "" {
		return amount, nil
	}
	return Convert(amount, strings.TrimSpace(units), t.Units)
}
