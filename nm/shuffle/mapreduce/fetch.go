package mapreduce

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/bobbin-yarn/bobbin/nm/shuffle"
	"github.com/bobbin-yarn/bobbin/protocols/writable"
)

// maxHeaderBytes bounds what the ranges of one Tez fetch make the node hold.
const maxHeaderBytes = 16 << 20

// A plan is a whole reply, made first so that a missing map fails the fetch before its first byte.
type plan struct {
	headers  []byte // of all segments
	segments []segment
}

// segment is one map's part of a reply: headers, then a range of its data file.
type segment struct {
	id             string
	headersEnd     int
	offset, length int64
}

// fetch returns an error only if it has sent nothing.
func (s *Server) fetch(x *exchange, j *job, r request) error {
	folder := j.Folder(r.folder)
	defer folder.Close()
	p := plan{make([]byte, 0, 64*len(r.maps)), make([]segment, 0, len(r.maps))}
	var length int64
	for _, id := range r.maps {
		start := len(p.headers)
		index, err := j.Index(shuffle.Key{Dir: r.folder, Name: id}, func() ([]byte, error) { return readMapIndex(j, folder, r.folder, id) })
		if err == nil {
			err = p.add(id, index, r, s.settings.Tez)
		}
		if err == nil {
			length += p.segments[len(p.segments)-1].length
			continue
		}
		err = fmt.Errorf("map %s: %w", id, err)
		if !s.settings.Tez || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errCorrupt) {
			return err
		}
		s.Refused(x.conn, err)
		p.headers, x.keepAlive = appendLoss(p.headers[:start], err), 0
		break
	}
	x.begin(http.StatusOK, length+int64(len(p.headers)))
	sent := 0
	for _, part := range p.segments {
		x.out.Bytes(p.headers[sent:part.headersEnd])
		sent = part.headersEnd
		data, err := openData(j, folder, r.folder, part.id)
		if err != nil {
			s.Refused(x.conn, err)
			x.keepAlive = 0 // The reply falls short of its length.
			return nil
		}
		x.out.Range(data, part.offset, part.length, r.last-r.first+1)
		if data.Release(); x.out.Err() != nil {
			return nil
		}
	}
	x.out.Bytes(p.headers[sent:])
	return nil
}

func openData(j *job, folder *shuffle.Folder, dir, id string) (*shuffle.File, error) {
	return j.Data(shuffle.Key{Dir: dir, Name: id}, func() (*shuffle.File, error) { return folder.Open(id + "/" + mapDataName) })
}

// add plans a map's segment. In Tez's dialect the count of partitions and all of their headers come first.
func (p *plan) add(id string, index mapIndex, r request, counted bool) error {
	if r.last >= index.count() {
		return fmt.Errorf("it has %d partitions, so none numbered %d", index.count(), r.last)
	}
	if counted {
		p.headers = writable.AppendVLong(p.headers, int64(r.last-r.first+1))
	}
	s := segment{id: id}
	for i := r.first; i <= r.last; i++ {
		part := index.partition(i)
		if s.length == 0 {
			s.offset = part.offset
		} else if part.storedLength > 0 && part.offset != s.offset+s.length {
			return fmt.Errorf("%w: partition %d does not follow the one before it", errCorrupt, i)
		}
		s.length += part.storedLength
		if p.headers = appendHeader(p.headers, id, part, i); len(p.headers) > maxHeaderBytes {
			return fmt.Errorf("the fetch's headers are over the limit of %d bytes", maxHeaderBytes)
		}
	}
	s.headersEnd = len(p.headers)
	p.segments = append(p.segments, s)
	return nil
}

func appendHeader(b []byte, id string, part partition, reduce int) []byte {
	b = writable.AppendBytes(b, id)
	for _, n := range [...]int64{part.storedLength, part.rawLength, int64(reduce)} {
		b = writable.AppendVLong(b, n)
	}
	return b
}
