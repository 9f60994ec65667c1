package zookeeper

import (
	"bytes"
	"testing"
)

func FuzzGreeting(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x08\x00\x00\x00\x00\x00\x00\x27\x10"))
	f.Fuzz(func(t *testing.T, said []byte) {
		if frame, err := readFrame(bytes.NewReader(said)); err == nil && (len(frame) < 12 || !bytes.HasPrefix(said, frame)) {
			t.Errorf("read %x from %x", frame, said)
		}
	})
}
