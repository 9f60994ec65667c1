package conf

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// ParseBool reads true or false in any case.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(trim(text)) {
	case "true":
		return true, nil
	case "false":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}

// ParseInt reads a decimal number, or a hexadecimal one after 0x.
func ParseInt(text string) (int, error) {
	digits, base := strings.ToLower(trim(text)), 10
	if strings.HasPrefix(strings.TrimPrefix(digits, "-"), "0x") {
		digits, base = strings.Replace(digits, "0x", "", 1), 16
	}
	n, err := strconv.ParseInt(digits, base, 0)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number", text)
	}
	return int(n), nil
}

// ParseFloat reads a finite number, which may end in Java's f or d.
func ParseFloat(text string) (float64, error) {
	digits := trim(text)
	if n := len(digits); n > 0 && strings.ContainsAny(digits[n-1:], "fFdD") {
		digits = digits[:n-1]
	}
	f, err := strconv.ParseFloat(digits, 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return 0, fmt.Errorf("%q is not a number", text)
	}
	return f, nil
}

// ParseSize reads a count of bytes, which may end in k, m, g, t, p or e.
func ParseSize(text string) (int64, error) {
	digits, shift := strings.ToLower(trim(text)), 0
	if n := len(digits); n > 0 {
		if i := strings.IndexByte("kmgtpe", digits[n-1]); i >= 0 {
			digits, shift = digits[:n-1], 10*(i+1)
		}
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || n<<shift>>shift != n {
		return 0, fmt.Errorf("%q is not a size such as 4096, 64k or 10g", text)
	}
	return n << shift, nil
}

var timeUnits = []struct {
	suffix string
	unit   time.Duration
}{
	{"ns", time.Nanosecond}, {"us", time.Microsecond}, {"ms", time.Millisecond},
	{"s", time.Second}, {"m", time.Minute}, {"h", time.Hour}, {"d", 24 * time.Hour},
}

// longest is what a time too long for a Duration becomes: operators write
// Java's largest long for "never". It leaves room for arithmetic.
const longest = 100 * 365 * 24 * time.Hour

// ParseDuration reads a whole number that ends in ns, us, ms, s, m, h or d, or
// else counts unit.
func ParseDuration(text string, unit time.Duration) (time.Duration, error) {
	digits := strings.ToLower(trim(text))
	for _, u := range timeUnits {
		if rest, ok := strings.CutSuffix(digits, u.suffix); ok {
			digits, unit = rest, u.unit
			break
		}
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a time such as 500, 30s or 2h", text)
	}
	most := int64(longest / unit)
	return time.Duration(max(-most, min(n, most))) * unit, nil
}

// SplitList splits at commas and line ends, trims the items and drops empty ones.
func SplitList(text string) []string {
	var items []string
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		if item = trim(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
