package shuffle

import (
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// segment is one piece of a reply: a header, then a range of a task's data file.
type segment struct {
	header         []byte
	task           string
	offset, length int64
}

const (
	// Ranges up to smallRange are gathered and go out in one write; sendfile costs less for larger ones.
	smallRange = 32 << 10
	gatherSize = 256 << 10

	// A fetcher that takes less than stride in stallTimeout is dropped. Its own read timeout is 3 minutes.
	stride       = 4 << 20
	stallTimeout = 5 * time.Minute
)

var gatherBuffers = sync.Pool{New: func() any { return new([gatherSize]byte) }}

type sender struct {
	w        http.ResponseWriter
	gathered []byte
}

func send(w http.ResponseWriter, outputs *outputs, segments []segment) error {
	var total int64
	for _, s := range segments {
		total += int64(len(s.header)) + s.length
	}
	w.Header().Set("Content-Length", strconv.FormatInt(total, 10))
	w.Header().Set("Content-Type", "application/octet-stream")

	buffer := gatherBuffers.Get().(*[gatherSize]byte)
	defer gatherBuffers.Put(buffer)
	out := sender{w, buffer[:0]}
	for _, s := range segments {
		if err := out.add(outputs, s); err != nil {
			return err
		}
	}
	return out.flush()
}

func (out *sender) add(outputs *outputs, s segment) error {
	if len(out.gathered)+len(s.header)+smallRange > cap(out.gathered) {
		if err := out.flush(); err != nil {
			return err
		}
	}
	out.gathered = append(out.gathered, s.header...)
	if s.length <= smallRange {
		start := len(out.gathered)
		out.gathered = out.gathered[:start+int(s.length)]
		return outputs.readData(s.task, out.gathered[start:], s.offset)
	}
	if err := out.flush(); err != nil {
		return err
	}
	file, err := outputs.open(s.task, mapDataName) // sendfile moves the file's position, so it can't share one
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(s.offset, io.SeekStart); err != nil {
		return err
	}
	for left := s.length; left > 0; left -= stride {
		out.extendDeadline()
		if _, err := io.CopyN(out.w, file.File, min(left, stride)); err != nil { // net/http makes this sendfile.
			return err
		}
	}
	return nil
}

func (out *sender) flush() error {
	out.extendDeadline()
	_, err := out.w.Write(out.gathered)
	out.gathered = out.gathered[:0]
	return err
}

func (out *sender) extendDeadline() {
	// This fails only on a closed connection, which the next write reports.
	_ = http.NewResponseController(out.w).SetWriteDeadline(time.Now().Add(stallTimeout))
}
