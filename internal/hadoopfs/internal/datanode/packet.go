package datanode

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/internal/hadoopfs/internal/hdfspb"
)

// A packet is two lengths, a header, a checksum for each chunk of the data, and the data.
// The first length counts itself, the checksums and the data; the second is the header's.
const (
	lengthsSize = 6
	maxPacket   = 16 << 20 // Hadoop's limit
)

var errBadPacket = errors.New("malformed data packet")

// summer computes the checksums of chunks.
type summer struct {
	table     *crc32.Table // nil if there are none
	chunkSize int
}

func newSummer(c *hdfspb.Checksum) (summer, error) {
	s := summer{chunkSize: int(c.GetChunkSize())}
	switch c.GetType() {
	case hdfspb.Checksum_NONE:
		return s, nil
	case hdfspb.Checksum_CRC32:
		s.table = crc32.IEEETable
	case hdfspb.Checksum_CRC32C:
		s.table = crc32.MakeTable(crc32.Castagnoli)
	}
	if s.table == nil || s.chunkSize <= 0 {
		return s, fmt.Errorf("unknown checksum %s for chunks of %d bytes", c.GetType(), s.chunkSize)
	}
	return s, nil
}

func (s summer) appendSums(sums, data []byte) []byte {
	if s.table == nil {
		return sums
	}
	for chunk := range slices.Chunk(data, s.chunkSize) {
		sums = binary.BigEndian.AppendUint32(sums, crc32.Checksum(chunk, s.table))
	}
	return sums
}

// appendHead encodes all of a packet but the data that follows. The header lacks only the size.
func (s summer) appendHead(b []byte, header *hdfspb.PacketHeader, data []byte) []byte {
	header.Size = new(int32(len(data)))
	start := len(b)
	b, _ = proto.MarshalOptions{}.MarshalAppend(append(b, make([]byte, lengthsSize)...), header) // every field is set
	headerEnd := len(b)
	b = s.appendSums(b, data)
	binary.BigEndian.PutUint32(b[start:], uint32(4+len(b)-headerEnd+len(data)))
	binary.BigEndian.PutUint16(b[start+4:], uint16(headerEnd-start-lengthsSize))
	return b
}

// packetReader reads packets and checks their data.
type packetReader struct {
	summer
	from         io.Reader
	buffer, sums []byte
	header       hdfspb.PacketHeader // the last packet's
}

// next returns data that is valid until the next call.
func (r *packetReader) next() (data []byte, err error) {
	if r.buffer, err = readInto(r.buffer, r.from, lengthsSize); err != nil {
		return nil, err
	}
	bodySize, headerSize := int64(binary.BigEndian.Uint32(r.buffer))-4, int(binary.BigEndian.Uint16(r.buffer[4:]))
	if bodySize < 0 || bodySize > maxPacket {
		return nil, errBadPacket
	}
	if r.buffer, err = readInto(r.buffer, r.from, headerSize+int(bodySize)); err != nil {
		return nil, err
	}
	body := r.buffer[headerSize:]
	if proto.Unmarshal(r.buffer[:headerSize], &r.header) != nil || r.header.GetSize() < 0 || int(r.header.GetSize()) > len(body) {
		return nil, errBadPacket
	}
	sums := body[:len(body)-int(r.header.GetSize())]
	data = body[len(sums):]
	if r.sums = r.appendSums(r.sums[:0], data); string(r.sums) != string(sums) {
		return nil, fmt.Errorf("checksum error in the packet at byte %d of the block", r.header.GetOffset())
	}
	return data, nil
}

// readInto reads exactly size bytes, in buffer if they fit.
func readInto(buffer []byte, r io.Reader, size int) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], size)[:size]
	_, err := io.ReadFull(r, buffer)
	return buffer, unexpectedEOF(err)
}
