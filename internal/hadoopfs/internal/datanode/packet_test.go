package datanode

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/bobbin-yarn/bobbin/internal/hadoopfs/internal/hdfspb"
)

func packet(data []byte) (summer, []byte) {
	s, _ := newSummer(&hdfspb.Checksum{Type: hdfspb.Checksum_CRC32C.Enum(), ChunkSize: new(uint32(chunkSize))})
	return s, append(s.appendHead(nil, &hdfspb.PacketHeader{Offset: new(int64(0)), Number: new(int64(0)), Last: new(false)}, data), data...)
}

func TestDamageToAPacketIsNoticed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		data := bytes.Repeat([]byte{byte(random.Int())}, 1+random.IntN(3*chunkSize))
		s, encoded := packet(data)
		read := func(b []byte) ([]byte, error) { return (&packetReader{summer: s, from: bytes.NewReader(b)}).next() }
		if got, err := read(encoded); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("%d bytes came back as %d (%v)", len(data), len(got), err)
		}
		_, cutErr := read(encoded[:random.IntN(len(encoded))])
		encoded[len(encoded)-1-random.IntN(len(data)+4)] ^= 1 << random.IntN(8)
		if _, err := read(encoded); err == nil || cutErr == nil {
			t.Fatalf("a flipped bit gave %v, and a cut %v", err, cutErr)
		}
	}
}

func FuzzPacket(f *testing.F) {
	s, encoded := packet([]byte("data"))
	f.Add(encoded)
	f.Fuzz(func(t *testing.T, input []byte) {
		if data, err := (&packetReader{summer: s, from: bytes.NewReader(input)}).next(); err == nil && !bytes.Contains(input, data) {
			t.Errorf("read %x from %x", data, input)
		}
	})
}
