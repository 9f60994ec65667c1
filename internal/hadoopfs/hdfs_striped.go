package hadoopfs

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/internal/hadoopfs/internal/datanode"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs/internal/erasure"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs/internal/hdfspb"
)

// maxStripe bounds the memory of a reader, which holds one stripe. A built-in policy needs 14 MiB at most.
const maxStripe = 128 << 20

// layout says how an erasure-coded block group is cut up. Its bytes are dealt out, a cell at a
// time, to the data blocks. One round is a stripe, which has a cell in each parity block too.
type layout struct {
	*erasure.Code
	cell, size int64
}

func newLayout(policy *hdfspb.ErasureCodingPolicy, size int64) (layout, error) {
	schema := policy.GetSchema()
	codec, data, parity, cell := schema.GetCodec(), int(schema.GetDataUnits()), int(schema.GetParityUnits()), int64(policy.GetCellSize())
	if schema == nil {
		cell = 1 << 20
		switch policy.GetId() {
		case 1:
			codec, data, parity = "rs", 6, 3
		case 2:
			codec, data, parity = "rs", 3, 2
		case 3:
			codec, data, parity = "rs-legacy", 6, 3
		case 4:
			codec, data, parity = "xor", 2, 1
		case 5:
			codec, data, parity = "rs", 10, 4
		default:
			return layout{}, unsupported(fmt.Sprintf("the erasure coding policy %d is unknown", policy.GetId()))
		}
	}
	code, err := erasure.New(codec, data, parity)
	if err == nil && (cell == 0 || cell*int64(data+parity) > maxStripe) {
		err = unsupported(fmt.Sprintf("a stripe of %d cells of %d bytes is empty or over the limit of %d MiB", data+parity, cell, maxStripe>>20))
	}
	return layout{code, cell, size}, err
}

func (l layout) stripeSize() int64 { return l.cell * int64(l.Data) }

// cellSize is short or zero only in the last stripe. A parity cell is as long as the first data cell.
func (l layout) cellSize(stripe int64, index int) int64 {
	if index >= l.Data {
		index = 0
	}
	return min(max(l.size-stripe*l.stripeSize()-int64(index)*l.cell, 0), l.cell)
}

func (l layout) blockSize(index int) int64 {
	whole := l.size / l.stripeSize()
	return whole*l.cell + l.cellSize(whole, index)
}

// stripedReader reads a block group stripe by stripe, from all its data blocks at once. For each
// that fails it takes on a parity block, and rebuilds what is missing.
type stripedReader struct {
	layout
	openBlock func(index int, offset int64) io.ReadCloser

	offset   int64
	loaded   int64 // the stripe in cells, or -1
	cells    [][]byte
	streams  []io.ReadCloser // each is at the next stripe, if open
	failures []error
}

func newStripedReader(l layout, offset int64, openBlock func(index int, offset int64) io.ReadCloser) *stripedReader {
	n := l.Data + l.Parity
	return &stripedReader{
		layout: l, openBlock: openBlock, offset: offset, loaded: -1,
		cells: make([][]byte, n), streams: make([]io.ReadCloser, n), failures: make([]error, n),
	}
}

func (s *hdfsSource) openStriped(group *hdfspb.LocatedBlock, offset int64) (io.ReadCloser, error) {
	l, err := newLayout(s.located.GetPolicy(), group.GetBlock().GetSize())
	if err != nil {
		return nil, err
	}
	nodes, tokens := group.GetNodes(), group.GetTokens()
	if len(group.GetIndices()) != len(nodes) || len(tokens) != len(nodes) {
		return nil, errors.New("the NameNode's description of an erasure-coded block group is incomplete")
	}
	return newStripedReader(l, offset, func(index int, offset int64) io.ReadCloser {
		var replicas []datanode.Replica
		for i, held := range group.GetIndices() {
			if int(held) == index {
				replicas = append(replicas, datanode.Replica{Node: nodes[i], Token: tokens[i]})
			}
		}
		block := proto.CloneOf(group.GetBlock())
		block.Id, block.Size = new(block.GetId()+int64(index)), new(l.blockSize(index))
		return s.readBlock(block, replicas, offset)
	}), nil
}

func (r *stripedReader) Read(p []byte) (int, error) {
	if r.offset >= r.size {
		return 0, io.EOF
	}
	if stripe := r.offset / r.stripeSize(); stripe != r.loaded {
		if err := r.load(stripe); err != nil {
			return 0, err
		}
		r.loaded = stripe
	}
	n := copy(p, r.cells[r.offset%r.stripeSize()/r.cell][r.offset%r.cell:])
	r.offset += int64(n)
	return n, nil
}

func (r *stripedReader) load(stripe int64) error {
	var have []int
	for next := 0; len(have) < r.Data; {
		if next == len(r.cells) {
			return fmt.Errorf("more than %d of the %d blocks of an erasure-coded group are unreadable: %w", r.Parity, len(r.cells), errors.Join(r.failures...))
		}
		var reads sync.WaitGroup
		for ; len(have) < r.Data && next < len(r.cells); next++ {
			index := next
			have = append(have, index)
			reads.Go(func() { r.readCell(stripe, index) })
		}
		reads.Wait()
		have = slices.DeleteFunc(have, func(index int) bool { return r.failures[index] != nil && len(r.cells[index]) > 0 })
	}
	if have[r.Data-1] < r.Data {
		return nil
	}
	return r.Rebuild(r.cells, have)
}

func (r *stripedReader) readCell(stripe int64, index int) {
	size := int(r.cellSize(stripe, index))
	r.cells[index] = slices.Grow(r.cells[index][:0], size)[:size]
	if size == 0 || r.failures[index] != nil {
		return
	}
	if r.streams[index] == nil {
		r.streams[index] = r.openBlock(index, stripe*r.cell)
	}
	_, r.failures[index] = io.ReadFull(r.streams[index], r.cells[index])
}

func (r *stripedReader) Close() error {
	for _, stream := range r.streams {
		if stream != nil {
			_ = stream.Close()
		}
	}
	return nil
}
