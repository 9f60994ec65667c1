package tfile

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"testing"
)

func TestVLongAtTheEdgesOfEachForm(t *testing.T) {
	for n, want := range map[int64]string{
		-32: "e0", 127: "7f", 128: "cc80", -33: "cbdf", 20<<8 - 1: "dfff", -20 << 8: "b800",
		20 << 8: "a81400", 16 << 16: "90100000", -8 << 24: "88000000", 8 << 24: "8308000000",
		1 << 31: "840080000000", -1 << 63: "878000000000000000",
	} {
		encoded := appendVLong(nil, n)
		d := decoder{Reader: bufio.NewReader(bytes.NewReader(encoded))}
		if got := d.vlong(); hex.EncodeToString(encoded) != want || got != n || d.err != nil {
			t.Errorf("%d became %x, want %s, and came back as %d (%v)", n, encoded, want, got, d.err)
		}
	}
}
