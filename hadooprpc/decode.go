package hadooprpc

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const (
	// maxNesting is how deep Java lets messages nest.
	maxNesting = 100
	// MaxElements limits the messages and list elements in one request. Each may take two
	// bytes on the wire and hundreds in memory, so a frame's size alone bounds too little.
	MaxElements = 2_000_000
)

// Decode reads a request as a server does.
func Decode(request []byte, m proto.Message) error {
	if len(request) > MaxElements && countOff(MaxElements, request, m.ProtoReflect().Descriptor(), maxNesting) < 0 {
		return fmt.Errorf("it has more than %d messages and list elements", MaxElements)
	}
	return proto.UnmarshalOptions{RecursionLimit: maxNesting}.Unmarshal(request, m)
}

// countOff takes a message's elements from an allowance, until that is negative. It leaves what is malformed to the decoder.
func countOff(allowance int, b []byte, message protoreflect.MessageDescriptor, depth int) int {
	for len(b) > 0 && allowance >= 0 && depth > 0 {
		number, kind, tag := protowire.ConsumeTag(b)
		size := protowire.ConsumeFieldValue(number, kind, b[max(tag, 0):])
		if tag < 0 || size < 0 {
			break
		}
		switch field := message.Fields().ByNumber(number); {
		case field == nil:
		case field.Message() != nil && kind == protowire.BytesType:
			inner, _ := protowire.ConsumeBytes(b[tag:])
			allowance = countOff(allowance-1, inner, field.Message(), depth-1)
		case !field.IsList():
		case kind == protowire.BytesType && field.Kind() != protoreflect.StringKind && field.Kind() != protoreflect.BytesKind:
			allowance -= size // packed numbers, of a byte or more each
		default:
			allowance--
		}
		b = b[tag+size:]
	}
	return allowance
}
