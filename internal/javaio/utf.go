// Package javaio reads and writes two encodings of java.io: DataOutput's
// strings, and as much of object serialization as plain data classes need.
package javaio

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"unicode/utf16"
)

// MaxUTF is the most bytes of UTF-8 that are sure to fit in AppendUTF's length.
const MaxUTF = math.MaxUint16 / 3

var errBadUTF = errors.New("malformed Java string")

// AppendUTF is DataOutput.writeUTF: a 16-bit length, then each UTF-16 unit on
// its own as UTF-8, with NUL in two bytes. s must not be longer than MaxUTF.
func AppendUTF(b []byte, s string) []byte {
	b = append(b, 0, 0)
	start := len(b)
	for _, u := range utf16.Encode([]rune(s)) {
		switch {
		case u != 0 && u < 0x80:
			b = append(b, byte(u))
		case u < 0x800:
			b = append(b, 0xc0|byte(u>>6), 0x80|byte(u&0x3f))
		default:
			b = append(b, 0xe0|byte(u>>12), 0x80|byte(u>>6&0x3f), 0x80|byte(u&0x3f))
		}
	}
	binary.BigEndian.PutUint16(b[start-2:], uint16(len(b)-start))
	return b
}

// ReadUTF is DataInput.readUTF. It returns io.EOF only if it read nothing.
func ReadUTF(r io.Reader) (string, error) {
	var size [2]byte
	if _, err := io.ReadFull(r, size[:]); err != nil {
		return "", err
	}
	b := make([]byte, binary.BigEndian.Uint16(size[:]))
	if _, err := io.ReadFull(r, b); err != nil {
		return "", NoEOF(err)
	}
	units := make([]uint16, 0, len(b))
	for len(b) > 0 {
		switch {
		case b[0] < 0x80:
			units, b = append(units, uint16(b[0])), b[1:]
		case b[0]&0xe0 == 0xc0 && len(b) >= 2:
			units, b = append(units, uint16(b[0]&0x1f)<<6|uint16(b[1]&0x3f)), b[2:]
		case b[0]&0xf0 == 0xe0 && len(b) >= 3:
			units, b = append(units, uint16(b[0])<<12|uint16(b[1]&0x3f)<<6|uint16(b[2]&0x3f)), b[3:]
		default:
			return "", errBadUTF
		}
	}
	return string(utf16.Decode(units)), nil
}

// NoEOF is for a read in the middle of a structure, where the end is an error.
func NoEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
