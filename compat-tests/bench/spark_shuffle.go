package main

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/compat-tests/jobs"
)

var _ = add(group{"spark-shuffle", 71, func(t harness.T, s *side) []figure {
	service := harness.NewSparkService(t, "spark_shuffle", nil)
	c := shuffleCluster(t, s, harness.SparkServices(t, s.Pairing, service))
	return shuffleFigures(t, c, "Spark shuffle", func(o output) newFetcher { return serveSpark(t, c, service, o) })
}})

// serveSpark's fetchers keep their connections, and write each request for a chunk by itself, as executors do.
func serveSpark(t harness.T, c *harness.Cluster, service harness.SparkService, o output) newFetcher {
	_, app, dir := jobs.HoldServices(t, c, []byte{}, service.Name)
	dir = filepath.Join(dir, "blockmgr")
	var index []byte
	for i := range o.partitions + 1 {
		index = sparkAppend(index, int64(i*o.size))
	}
	data := strings.Repeat("\x00", o.partitions*o.size)
	for i := range o.maps {
		harness.WriteFile(t, fmt.Sprintf("%s/00/shuffle_0_%d_0.data", dir, i), data)
		harness.WriteFile(t, fmt.Sprintf("%s/00/shuffle_0_%d_0.index", dir, i), string(index))
	}
	dial := func() sparkConn {
		conn, err := net.Dial("tcp", "localhost:"+service.Port)
		harness.Check(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		return sparkConn{conn, bufio.NewReaderSize(conn, 64<<10)}
	}
	const register, fetchBlocks, one = byte(2), byte(9), int32(1)
	_, err := dial().call(sparkAppend(nil, register, app, "1", one, dir, one, "org.apache.spark.shuffle.sort.SortShuffleManager"))
	harness.Check(t, err)
	return func() func(int, int) error {
		conn := dial()
		return func(partition, first int) error {
			maps := sparkAppend(nil, fetchBlocks, app, "1", int32(0), int32(blocksPerFetch))
			partitions := sparkAppend(nil, int32(blocksPerFetch))
			for i := range blocksPerFetch {
				maps, partitions = sparkAppend(maps, int64(first+i)), sparkAppend(partitions, one, int32(partition))
			}
			handle, err := conn.call(sparkAppend(maps, partitions, false))
			if err != nil {
				return err
			}
			return conn.takeChunks(handle[1:9], o.size)
		}
	}
}

// sparkAppend encodes values as Spark does: big-endian, and texts after their length.
func sparkAppend(b []byte, values ...any) []byte {
	for _, value := range values {
		if text, ok := value.(string); ok {
			b = append(sparkAppend(b, int32(len(text))), text...)
		} else {
			b, _ = binary.Append(b, binary.BigEndian, value) // All have a fixed size.
		}
	}
	return b
}

type sparkConn struct {
	net.Conn
	in *bufio.Reader
}

const sparkChunk, sparkCall = 0, 3

func (c sparkConn) send(kind byte, content []byte) error {
	_, err := c.Write(sparkAppend(nil, int64(9+len(content)), kind, content))
	return err
}

// receive reads the head of the successful reply to a kind of frame, and returns the length of its body.
func (c sparkConn) receive(kind byte) (int64, error) {
	var head [21]byte
	if _, err := io.ReadFull(c.in, head[:]); err != nil {
		return 0, err
	}
	length := int64(binary.BigEndian.Uint64(head[:])) - int64(len(head))
	if head[8] != kind+1 {
		cause, _ := io.ReadAll(io.LimitReader(c.in, length))
		return 0, fmt.Errorf("the service refused: %.500q", cause)
	}
	return length, nil
}

func (c sparkConn) call(body []byte) ([]byte, error) {
	if err := c.send(sparkCall, sparkAppend(nil, int64(1), string(body))); err != nil {
		return nil, err
	}
	length, err := c.receive(sparkCall)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(c.in, length))
}

func (c sparkConn) takeChunks(stream []byte, size int) error {
	for i := range int32(blocksPerFetch) {
		if err := c.send(sparkChunk, sparkAppend(nil, stream, i)); err != nil {
			return err
		}
	}
	for range blocksPerFetch {
		length, err := c.receive(sparkChunk)
		if err != nil {
			return err
		}
		if n, err := drain(io.LimitReader(c.in, length)); err != nil || n != int64(size) {
			return fmt.Errorf("a block of %d bytes, want %d: %w", n, size, err)
		}
	}
	return nil
}
