package rm

import (
	"bytes"
	"maps"
	"testing"

	"google.golang.org/protobuf/encoding/protodelim"
)

func FuzzStoredAttributes(f *testing.F) {
	var seed bytes.Buffer
	a := newAttributes()
	a.hosts["host"] = map[attributeKey]string{{assignedPrefix, "os"}: "linux"}
	if _, err := protodelim.MarshalTo(&seed, a.assigned()); err != nil {
		f.Fatal(err)
	}
	f.Add(seed.Bytes(), int32(1), seed.Bytes())
	f.Fuzz(func(t *testing.T, mirror []byte, code int32, edit []byte) {
		first, second := newAttributes(), newAttributes()
		if first.ReadMirror(bytes.NewReader(mirror)) != nil || first.Replay(code, bytes.NewReader(edit)) != nil {
			return
		}
		if err := second.assign(first.assigned()); err != nil || !maps.EqualFunc(first.hosts, second.hosts, maps.Equal) {
			t.Errorf("%v was saved as %v, %v", first.hosts, second.hosts, err)
		}
	})
}
