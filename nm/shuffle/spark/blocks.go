package spark

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"

	"github.com/bobbin-yarn/bobbin/nm/shuffle"
)

// An index is the offset of each partition in a map's data file, and then that file's size.
const (
	offsetSize    = 8
	maxPartitions = 1 << 24
)

// A block is some consecutive partitions of a map's output, or a cached partition of an RDD.
type block struct {
	cached     bool
	set        int32 // the shuffle or the RDD
	task       int64 // the map, or the RDD's partition
	first, end int32
}

// parseBlock reads "shuffle_SHUFFLE_MAP_REDUCE" or "rdd_RDD_PARTITION".
func parseBlock(id string) (block, error) {
	parts := strings.SplitN(id, "_", 5)
	valid := true
	number := func(i, bits int) int64 {
		n, err := strconv.ParseUint(parts[i], 10, bits)
		valid = valid && err == nil
		return int64(n)
	}
	var b block
	switch {
	case parts[0] == "shuffle" && len(parts) == 4:
		b = block{set: int32(number(1, 31)), task: number(2, 63), first: int32(number(3, 30))}
	case parts[0] == "rdd" && len(parts) == 3:
		b = block{cached: true, set: int32(number(1, 31)), task: number(2, 31)}
	default:
		valid = false
	}
	if !valid {
		return block{}, fmt.Errorf("Unexpected block id format: %.100q", id)
	}
	b.end = b.first + 1
	return b, nil
}

// fileName gives the name of one of a map's files.
func (b block) fileName(extension string) string {
	name := append(make([]byte, 0, 64), "shuffle_"...)
	name = append(strconv.AppendInt(name, int64(b.set), 10), '_')
	name = append(strconv.AppendInt(name, b.task, 10), "_0."...)
	return string(append(name, extension...))
}

// An extent is where a block lies. Its receiver releases it.
type extent struct {
	*shuffle.File
	offset, length int64
}

func (e *executor) find(b block) (extent, error) {
	if e.app.Ended() {
		return extent{}, fmt.Errorf("%s has ended", e.app.id)
	}
	if b.cached { // The executor may replace it at any time, so it is not kept open.
		file, err := e.open(fmt.Sprintf("rdd_%d_%d", b.set, b.task))
		if err != nil {
			return extent{}, err
		}
		return extent{file, 0, file.Size()}, nil
	}
	key := e.key(b.fileName("data"))
	data, err := e.app.Data(key, func() (*shuffle.File, error) { return e.open(key.Name) })
	if err != nil {
		return extent{}, err
	}
	// Before Spark 3, a map that runs again writes the same names.
	versioned := shuffle.Key{Dir: key.Dir, Name: key.Name, Version: data.Version()}
	index, err := e.app.Index(versioned, func() ([]byte, error) { return e.readIndex(b, data.Size()) })
	if err != nil {
		e.app.ForgetData(key)
	} else if count := len(index)/offsetSize - 1; b.first < 0 || b.end <= b.first || int(b.end) > count {
		err = fmt.Errorf("it has %d partitions, so none from %d up to %d", count, b.first, b.end)
	}
	if err != nil {
		data.Release()
		return extent{}, fmt.Errorf("%s: %w", key.Name, err)
	}
	start := offsetAt(index, int(b.first))
	return extent{data, start, offsetAt(index, int(b.end)) - start}, nil
}

func offsetAt(index []byte, i int) int64 {
	return int64(binary.BigEndian.Uint64(index[i*offsetSize:]))
}

func (e *executor) readIndex(b block, dataSize int64) ([]byte, error) {
	file, err := e.open(b.fileName("index"))
	if err != nil {
		return nil, err
	}
	defer file.Release()
	index, err := file.ReadAll((maxPartitions + 1) * offsetSize)
	if err != nil {
		return nil, err
	}
	return index, checkIndex(index, dataSize)
}

func checkIndex(index []byte, dataSize int64) error {
	if len(index) == 0 || len(index)%offsetSize != 0 {
		return errors.New("its index is cut short")
	}
	var last int64
	for i := range len(index) / offsetSize {
		offset := offsetAt(index, i)
		if offset < last || i == 0 && offset != 0 {
			return fmt.Errorf("its index is corrupt at partition %d", i)
		}
		last = offset
	}
	if last != dataSize {
		return fmt.Errorf("it has %d bytes, but its index says %d", dataSize, last)
	}
	return nil
}

// removable matches the files that the service serves, and their checksums.
var removable = regexp.MustCompile(`^(rdd_\d+_\d+|shuffle_\d+_\d+_0\.(data|index|checksum\.\w+))$`)

// remove returns how many of the files were there and are now gone.
func (e *executor) remove(names []string) (removed int32, firstErr error) {
	for _, name := range names {
		if !removable.MatchString(name) {
			continue
		}
		switch err := e.app.Delete(e.place(name)); {
		case err == nil:
			removed++
		case firstErr == nil && !errors.Is(err, fs.ErrNotExist):
			firstErr = err
		}
		e.app.ForgetData(e.key(name))
	}
	return removed, firstErr
}
