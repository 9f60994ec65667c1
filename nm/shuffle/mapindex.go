package shuffle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// A map task leaves these two files in a folder named after its attempt.
const (
	mapDataName  = "file.out"
	mapIndexName = "file.out.index"
)

const (
	mapEntrySize     = 24
	checksumSize     = 8
	maxMapPartitions = 1 << 20

	indexCacheBytes = 32 << 20
	entryOverhead   = 256 // roughly what the key, the list and the maps take for each index
)

// mapIndex is a checked index: three 64-bit numbers for each partition of a map's output.
type mapIndex []byte

func (x mapIndex) cost() int { return len(x) + entryOverhead }
func (mapIndex) drop()       {}

type partition struct {
	offset, rawLength, storedLength int64
}

func readMapIndex(outputs *outputs, id string) (mapIndex, error) {
	data, err := outputs.open(id, mapDataName)
	if err != nil {
		return nil, err
	}
	defer data.Close()
	file, err := outputs.open(id, mapIndexName)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if file.Size > maxMapPartitions*mapEntrySize+checksumSize {
		return nil, fmt.Errorf("its index is over the limit of %d partitions", maxMapPartitions)
	}
	content := make([]byte, file.Size)
	if _, err := io.ReadFull(file, content); err != nil {
		return nil, err
	}
	return parseMapIndex(content, data.Size)
}

// parseMapIndex checks an index file against its checksum and its data file's size.
func parseMapIndex(content []byte, dataSize int64) (mapIndex, error) {
	if len(content)%mapEntrySize != checksumSize {
		return nil, errors.New("its index is cut short")
	}
	index, checksum := mapIndex(content[:len(content)-checksumSize]), content[len(content)-checksumSize:]
	if uint64(crc32.ChecksumIEEE(index)) != binary.BigEndian.Uint64(checksum) {
		return nil, errors.New("its index fails its checksum")
	}
	for i := range len(index) / mapEntrySize {
		if p, _ := index.partition(i); p.offset < 0 || p.storedLength < 0 || p.storedLength > dataSize-p.offset {
			return nil, fmt.Errorf("partition %d lies outside its %d bytes of output", i, dataSize)
		}
	}
	return index, nil
}

func (x mapIndex) partition(i int) (partition, error) {
	if count := len(x) / mapEntrySize; i >= count {
		return partition{}, fmt.Errorf("it has %d partitions, so none numbered %d", count, i)
	}
	field := func(n int) int64 { return int64(binary.BigEndian.Uint64(x[i*mapEntrySize+8*n:])) }
	return partition{offset: field(0), rawLength: field(1), storedLength: field(2)}, nil
}
