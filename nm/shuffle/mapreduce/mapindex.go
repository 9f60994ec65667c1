package mapreduce

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/bobbin-yarn/bobbin/nm/shuffle"
)

// A map task leaves these two files in a folder named after its attempt, and never rewrites them.
const (
	mapDataName  = "file.out"
	mapIndexName = "file.out.index"
)

const (
	mapEntrySize     = 24
	checksumSize     = 8
	maxMapPartitions = 1 << 20
)

var errCorrupt = errors.New("its index is corrupt")

// mapIndex is a checked index: three 64-bit numbers for each partition of a map's output.
type mapIndex []byte

type partition struct {
	offset, rawLength, storedLength int64
}

func readMapIndex(j *job, folder *shuffle.Folder, dir, id string) (mapIndex, error) {
	data, err := openData(j, folder, dir, id)
	if err != nil {
		return nil, err
	}
	defer data.Release()
	file, err := folder.Open(id + "/" + mapIndexName)
	if err != nil {
		return nil, err
	}
	defer file.Release()
	content, err := file.ReadAll(maxMapPartitions*mapEntrySize + checksumSize)
	if err != nil {
		return nil, err
	}
	return parseMapIndex(content, data.Size())
}

// parseMapIndex checks an index file against its checksum and its data file's size.
func parseMapIndex(content []byte, dataSize int64) (mapIndex, error) {
	if len(content)%mapEntrySize != checksumSize {
		return nil, fmt.Errorf("%w: it is cut short", errCorrupt)
	}
	index, checksum := mapIndex(content[:len(content)-checksumSize]), content[len(content)-checksumSize:]
	if uint64(crc32.ChecksumIEEE(index)) != binary.BigEndian.Uint64(checksum) {
		return nil, fmt.Errorf("%w: it fails its checksum", errCorrupt)
	}
	for i := range index.count() {
		if p := index.partition(i); p.offset < 0 || p.storedLength < 0 || p.storedLength > dataSize-p.offset {
			return nil, fmt.Errorf("%w: partition %d lies outside its %d bytes of output", errCorrupt, i, dataSize)
		}
	}
	return index, nil
}

func (x mapIndex) count() int { return len(x) / mapEntrySize }

func (x mapIndex) partition(i int) partition {
	field := func(n int) int64 { return int64(binary.BigEndian.Uint64(x[i*mapEntrySize+8*n:])) }
	return partition{offset: field(0), rawLength: field(1), storedLength: field(2)}
}
