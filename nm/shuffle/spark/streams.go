package spark

import (
	"fmt"
	"strconv"
	"strings"
)

// maxPending bounds the blocks that a connection has opened and not yet taken.
const maxPending = 1 << 18

var errTooManyBlocks = fmt.Errorf("over the limit of %d open blocks on one connection", maxPending)

// A stream is the blocks of one request, which the client then takes in order.
// It belongs to its connection, so no other client can read it.
type stream struct {
	executor *executor
	blocks   []block
	next     int32
}

func (c *connection) openStream(e *executor, blocks []block) (message, error) {
	if c.pending+len(blocks) > maxPending {
		return nil, errTooManyBlocks
	}
	id := c.streamID.Add(1)
	if len(blocks) > 0 {
		c.streams[id] = &stream{executor: e, blocks: blocks}
		c.pending += len(blocks)
	}
	return message{streamHandle}.int64(id).count(len(blocks)), nil
}

// take finds a stream's next block, and says how many partitions it has.
func (c *connection) take(id int64, index int32) (extent, int, error) {
	s := c.streams[id]
	if s == nil {
		return extent{}, 0, fmt.Errorf("stream %d is not open on this connection", id)
	}
	if index != s.next {
		return extent{}, 0, fmt.Errorf("asked for chunk %d of stream %d, where %d is next", index, id, s.next)
	}
	if s.next++; int(s.next) == len(s.blocks) {
		delete(c.streams, id)
		c.pending -= len(s.blocks)
	}
	b := s.blocks[index]
	found, err := s.executor.find(b)
	return found, int(b.end - b.first), err
}

// sendChunk sends a block within a frame.
func (c *connection) sendChunk(id int64, index int32) {
	found, partitions, err := c.take(id, index)
	if err != nil {
		c.fail(c.scratch.frame(chunkFailure).int64(id).int32(index), err)
		return
	}
	c.send(c.scratch.frame(chunkSuccess).int64(id).int32(index).sized(found.length), found, partitions)
}

// sendStream sends a block after a frame, for a client that writes it to disk. The name is "STREAM_CHUNK".
func (c *connection) sendStream(name string) {
	idText, indexText, _ := strings.Cut(name, "_")
	id, idErr := strconv.ParseInt(idText, 10, 64)
	index, indexErr := strconv.ParseInt(indexText, 10, 32)
	if idErr != nil || indexErr != nil {
		c.fail(c.scratch.frame(streamFailure).text(name), fmt.Errorf("Stream '%.100s' was not found.", name))
		return
	}
	found, partitions, err := c.take(id, int32(index))
	if err != nil {
		c.fail(c.scratch.frame(streamFailure).text(name), err)
		return
	}
	c.send(c.scratch.frame(streamResponse).text(name).int64(found.length).sized(0), found, partitions)
}

func (c *connection) send(header message, found extent, partitions int) {
	defer found.Release()
	c.out.Bytes(header)
	c.out.Range(found.File, found.offset, found.length, partitions)
}
