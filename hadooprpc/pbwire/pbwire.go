// Package pbwire reads and writes protobuf fields in place, for the few messages that are so
// frequent that building their structs would be most of a server's work.
package pbwire

import (
	"encoding/binary"
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// A field's tag is its number<<3 plus one of these.
const (
	Varint    = uint64(protowire.VarintType)
	Delimited = uint64(protowire.BytesType)
)

// ErrMalformed is returned for bytes that are no protobuf message.
var ErrMalformed = errors.New("invalid wire-format data")

// Field is one field of a message. Its slices are parts of that message.
type Field struct {
	Tag   uint64
	Value uint64 // of a varint, or a float's bits
	Bytes []byte // of a string or a message
}

// Cut reads the first field of a message, and returns the rest.
func (f *Field) Cut(message []byte) (rest []byte, err error) {
	if len(message) >= 2 && message[0]|message[1] < 0x80 && message[0] >= 1<<3 { // as most fields begin
		f.Tag, f.Value, rest = uint64(message[0]), uint64(message[1]), message[2:]
		if kind := f.Tag & 7; kind == Varint {
			return rest, nil
		} else if kind == Delimited && f.Value <= uint64(len(rest)) {
			f.Bytes = rest[:f.Value]
			return rest[f.Value:], nil
		}
	}
	number, kind, n := protowire.ConsumeTag(message)
	if n < 0 {
		return nil, ErrMalformed
	}
	f.Tag, rest = protowire.EncodeTag(number, kind), message[n:]
	switch kind {
	case protowire.VarintType:
		f.Value, n = protowire.ConsumeVarint(rest)
	case protowire.BytesType:
		f.Bytes, n = protowire.ConsumeBytes(rest)
	case protowire.Fixed32Type:
		var bits uint32
		bits, n = protowire.ConsumeFixed32(rest)
		f.Value = uint64(bits)
	default:
		n = protowire.ConsumeFieldValue(number, kind, rest)
	}
	if n < 0 {
		return nil, ErrMalformed
	}
	return rest[n:], nil
}

// Find returns the first field with that number, or the zero Field if none comes before the end or a fault.
func Find(message []byte, number uint64) Field {
	for len(message) > 0 {
		var f Field
		var err error
		if message, err = f.Cut(message); err == nil && f.Tag>>3 == number {
			return f
		}
	}
	return Field{}
}

func appendTag(b []byte, number int, kind uint64) []byte {
	return binary.AppendUvarint(b, uint64(number)<<3|kind)
}

// Int appends a field of type int32, int64, uint32, uint64 or enum.
func Int[T ~int32 | ~int64](b []byte, number int, value T) []byte {
	return binary.AppendUvarint(appendTag(b, number, Varint), uint64(value))
}

// Bytes appends a string, or a message that is already encoded.
func Bytes[T string | []byte](b []byte, number int, value T) []byte {
	return append(binary.AppendUvarint(appendTag(b, number, Delimited), uint64(len(value))), value...)
}

// Open begins a field that holds what is appended until [Close], which needs start.
func Open(b []byte, number int) (_ []byte, start int) {
	b = append(appendTag(b, number, Delimited), 0)
	return b, len(b)
}

// Close ends the field that was opened at start.
func Close(b []byte, start int) []byte {
	if size := len(b) - start; size < 0x80 {
		b[start-1] = byte(size)
		return b
	}
	return widen(b, start)
}

// widen makes room for a length of more than one byte.
func widen(b []byte, start int) []byte {
	size := uint64(len(b) - start)
	more := protowire.SizeVarint(size) - 1
	b = slices.Grow(b, more)[:len(b)+more]
	copy(b[start+more:], b[start:])
	binary.PutUvarint(b[start-1:], size)
	return b
}
