// Package tfile writes and reads Hadoop's TFile, unsorted, as a stream of keys
// and values of any size.
//
// A file is a magic number, blocks of records, three named meta blocks, an
// index of those, that index's offset, a version, and the magic number again.
package tfile

import (
	"encoding/binary"
	"errors"
	"io"
)

const (
	magic   = "\xd1\x11\xd3\x68\x91\xb5\xd7\xb6\x39\xdf\x41\x40\x92\xba\xe1\x50"
	version = "\x00\x01\x00\x00"

	regionsBlock = "data:BCFile.index"
	keysBlock    = "data:TFile.index"
	summaryBlock = "data:TFile.meta"

	minBlock = 256 << 10
	maxKey   = 64 << 10
)

var errCorrupt = errors.New("the file is corrupt or cut short")

// Writer writes records. Close reports any error.
type Writer struct {
	out *BlockWriter

	lastKey          []byte
	records, inBlock int64
	blocks           int64
	regions, keys    []byte // the two indexes so far
}

// NewWriter starts a file.
func NewWriter(w io.Writer, compression Compression) *Writer {
	out := NewBlockWriter(w, 0, compression)
	out.Put([]byte(magic))
	return &Writer{out: out}
}

// Key ends the current record and starts another, whose value is what is
// written next.
func (w *Writer) Key(key []byte) {
	if w.records == 0 {
		w.keys = appendBytes(nil, appendBytes(nil, key))
	}
	w.endRecord(minBlock)
	if w.inBlock == 0 {
		w.out.Begin()
	}
	w.out.Put(appendBytes(nil, key))
	w.lastKey = key
	w.records++
	w.inBlock++
}

// Write adds a chunk to the value. A negative length says that more will follow.
func (w *Writer) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	w.out.Put(appendVLong(nil, -int64(len(p))))
	return w.out.Write(p)
}

// endRecord also ends the block, if that has reached the given size.
func (w *Writer) endRecord(blockSize int64) {
	if w.inBlock == 0 {
		return
	}
	w.out.Put([]byte{0}) // an empty last chunk
	if w.out.Offset()-w.out.block.Offset >= blockSize {
		w.regions = appendRegion(w.regions, w.out.End())
		w.keys = appendBytes(w.keys, appendVLong(appendBytes(nil, w.lastKey), w.inBlock))
		w.blocks++
		w.inBlock = 0
	}
}

// Close ends a file of at least one record. It leaves the underlying writer open.
func (w *Writer) Close() error {
	w.endRecord(0)
	const unsorted = ""
	meta := []struct {
		name    string
		content []byte
	}{
		{summaryBlock, appendBytes(appendVLong([]byte(version), w.records), unsorted)},
		{keysBlock, w.keys},
		{regionsBlock, append(appendVLong(appendBytes(nil, w.out.compression), w.blocks), w.regions...)},
	}
	index := appendVLong(nil, int64(len(meta)))
	for _, block := range meta {
		w.out.Begin()
		w.out.Put(block.content)
		index = appendRegion(appendBytes(appendBytes(index, block.name), w.out.compression), w.out.End())
	}
	index = binary.BigEndian.AppendUint64(index, uint64(w.out.Offset()))
	w.out.Put(append(index, version+magic...))
	return w.out.Flush()
}
