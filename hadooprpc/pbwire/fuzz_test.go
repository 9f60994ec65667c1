package pbwire

import (
	"bytes"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

func FuzzCutAgreesWithTheLibrary(f *testing.F) {
	f.Add(Int(nil, 1, int32(-1)))
	f.Add(Bytes(Bytes(nil, 2, "short"), 300, make([]byte, 200)))
	f.Fuzz(func(t *testing.T, message []byte) {
		var field Field
		rest, err := field.Cut(message)
		number, kind, n := protowire.ConsumeField(message)
		if (err != nil) != (n < 0) || err == nil && (len(rest) != len(message)-n || field.Tag != protowire.EncodeTag(number, kind)) {
			t.Errorf("cut %+v and left %d bytes (%v); the library takes %d of %d", field, len(rest), err, n, len(message))
		}
		b, start := Open(nil, 7)
		if got := Find(Close(append(b, message...), start), 7); !bytes.Equal(got.Bytes, message) {
			t.Errorf("%x came back as %x", message, got.Bytes)
		}
	})
}
