package tfile

import (
	"encoding/binary"
	"io"
	"math"
)

const (
	trailerSize   = int64(8 + len(version) + len(magic))
	maxMetaBlocks = 1 << 10
	maxBlocks     = 1 << 22 // a terabyte at the least
)

type block struct {
	Region
	compression Compression
	records     int64
}

// Read calls visit for each record in order, and stops at its first error. What
// visit leaves of a value is skipped. At the end of a block, which is where a
// large value lies, skipping reads nothing.
func Read(file io.ReadSeeker, size int64, visit func(key []byte, value io.Reader) error) error {
	r := NewBlockReader(file)
	blocks, err := readIndex(r, size)
	if err != nil {
		return err
	}
	for _, b := range blocks {
		d := open(r, b)
		for left := b.records; left > 0; left-- {
			key, value := d.bytes(), &chunks{decoder: d}
			if d.err != nil {
				return d.err
			}
			if err := visit(key, value); err != nil {
				return err
			}
			if left > 1 {
				_, _ = io.Copy(io.Discard, value) // d keeps the error
			}
		}
	}
	return nil
}

func open(r *BlockReader, b block) *decoder {
	in, err := r.Open(b.Region, b.compression)
	if err != nil {
		return &decoder{Reader: r.raw, err: err}
	}
	return &decoder{Reader: in}
}

func readIndex(r *BlockReader, size int64) ([]block, error) {
	meta, err := readMetaIndex(r, size)
	if err != nil {
		return nil, err
	}
	d := open(r, meta[regionsBlock])
	compression := Compression(d.bytes())
	var blocks []block
	var end int64
	for n := d.count(maxBlocks); n > 0 && d.err == nil; n-- {
		region := d.region()
		if region.Offset < end || region.Size == 0 || region.Size > size-region.Offset {
			d.fail(errCorrupt)
		}
		blocks, end = append(blocks, block{Region: region, compression: compression}), region.Offset+region.Size
	}
	if d.err != nil {
		return nil, d.err
	}
	d = open(r, meta[keysBlock])
	d.bytes() // the first key
	for i := range blocks {
		d.vlong() // the entry's size
		d.bytes() // the block's last key
		blocks[i].records = d.count(math.MaxInt64)
	}
	return blocks, d.err
}

func readMetaIndex(r *BlockReader, size int64) (map[string]block, error) {
	trailer, err := r.ReadAll(Region{Offset: size - trailerSize, Size: trailerSize})
	if err != nil {
		return nil, err
	}
	offset := int64(binary.BigEndian.Uint64(trailer))
	if string(trailer[8:]) != version+magic || offset < 0 || offset > size {
		return nil, errCorrupt
	}
	d := open(r, block{Region: Region{Offset: offset, Size: size - offset}, compression: None})
	meta := map[string]block{}
	for range d.count(maxMetaBlocks) {
		name, compression := string(d.bytes()), Compression(d.bytes())
		meta[name] = block{Region: d.region(), compression: compression}
	}
	return meta, d.err
}

// chunks reads one value.
type chunks struct {
	decoder *decoder
	left    int64
	last    bool
}

func (c *chunks) Read(p []byte) (int, error) {
	d := c.decoder
	if c.left == 0 && !c.last {
		size := d.vlong()
		if c.left, c.last = max(size, -size), size >= 0; c.left < 0 {
			d.fail(errCorrupt)
		}
	}
	if d.err != nil {
		return 0, d.err
	}
	if c.left == 0 {
		return 0, io.EOF
	}
	n, err := d.Read(p[:min(int64(len(p)), c.left)])
	c.left -= int64(n)
	if n == 0 {
		d.fail(err)
	}
	return n, d.err
}
