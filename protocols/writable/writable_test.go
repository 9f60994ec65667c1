package writable_test

import (
	"encoding/hex"
	"math/rand/v2"
	"testing"

	"github.com/bobbin-yarn/bobbin/protocols/writable"
)

func TestNumbersAsHadoopWritesThem(t *testing.T) {
	for n, want := range map[int64]string{
		0:                    "00",
		127:                  "7f",
		128:                  "8f80",
		-112:                 "90",
		-113:                 "8770",
		-256:                 "87ff",
		-257:                 "860100",
		65536:                "8d010000",
		9223372036854775807:  "887fffffffffffffff",
		-9223372036854775808: "807fffffffffffffff",
	} {
		if got := hex.EncodeToString(writable.AppendVLong(nil, n)); got != want {
			t.Errorf("%d: got %s, want %s", n, got, want)
		}
	}
}

func TestNumbersOfEverySizeRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10000 {
		n := int64(random.Uint64()) >> random.IntN(64)
		encoded := writable.AppendVLong(nil, n)
		if got := writable.NewReader(encoded).VLong(); got != n {
			t.Fatalf("%d came back as %d", n, got)
		}
		if cut := writable.NewReader(encoded[:len(encoded)-1]); cut.VLong() != 0 || cut.Err() == nil {
			t.Fatalf("%d was read without its last byte", n)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(writable.AppendBytes(nil, "text"))
	f.Add(writable.AppendVLong(nil, -1))
	f.Fuzz(func(t *testing.T, data []byte) {
		r := writable.NewReader(data)
		if text := r.Text(); r.Err() == nil && len(text) >= len(data) || r.Err() != nil && text != "" {
			t.Errorf("read %q with error %v", text, r.Err())
		}
	})
}
