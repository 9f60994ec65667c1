package nodelogs

import (
	"context"
	"io"
)

// Tail follows the growing files of one container.
type Tail struct {
	logs    Container
	open    func(File) (w io.Writer, offset int64)
	streams map[string]*stream
}

type stream struct {
	w      io.Writer // nil for a file that is not wanted
	offset int64
}

// Tail returns a follower that calls open once for each file that it sees, to
// learn where its bytes go and where to start. A nil writer skips the file.
func (c Container) Tail(open func(File) (w io.Writer, offset int64)) *Tail {
	return &Tail{logs: c, open: open, streams: map[string]*stream{}}
}

// Poll copies whatever the files have gained, and reports whether there was any.
// After an error the next call resumes at the first byte not yet written.
func (t *Tail) Poll(ctx context.Context) (grew bool, err error) {
	files, err := t.logs.List(ctx)
	if err != nil {
		return false, err
	}
	for _, f := range files {
		if f.Aggregated {
			continue
		}
		s := t.streams[f.Name]
		if s == nil {
			s = &stream{}
			s.w, s.offset = t.open(f)
			t.streams[f.Name] = s
		}
		if f.Size < s.offset {
			s.offset = 0 // truncated or rotated
		}
		if s.w == nil || f.Size == s.offset {
			continue
		}
		n, err := t.logs.CopyFrom(ctx, s.w, f, s.offset)
		s.offset += n
		grew = grew || n > 0
		if err != nil {
			return grew, err
		}
	}
	return grew, nil
}
