package nodelogs

import (
	"fmt"
	"io"
	"strings"
)

// A Frame is the header and trailer that a NodeManager, and `yarn logs`, put
// around a log.
type Frame struct {
	Container, Node string
	File
	Running bool // the container may write more
}

// Write writes the part of content that size selects, as in [Span], in its
// frame. The header gives the whole length, by which a follower knows where
// the bytes belong.
func (f Frame) Write(w io.Writer, content io.Reader, size int64) error {
	title, end := fmt.Sprintf("Container: %s on %s", f.Container, f.Node), "End of LogType:"+f.Name
	kind, trailer := "LOCAL", end+"."
	switch {
	case f.Aggregated:
		kind, trailer = "AGGREGATED", "\n"+end
	case f.Running:
		trailer += fmt.Sprintf("This log file belongs to a running container (%s) and so may not be complete.", f.Container)
	}
	start, n := Span(f.Size, size)
	_, err := fmt.Fprintf(w, "%s\nLogAggregationType: %s\n%s\nLogType:%s\nLogLastModifiedTime:%s\nLogLength:%d\nLogContents:\n",
		title, kind, strings.Repeat("=", len(title)), f.Name, f.Modified, f.Size)
	if err == nil {
		err = skip(content, start)
	}
	if err == nil {
		_, err = io.CopyN(w, content, n)
	}
	if err != nil {
		return fmt.Errorf("%s of %s: %w", f.Name, f.Container, err)
	}
	_, err = fmt.Fprintf(w, "%s\n%s\n\n", trailer, strings.Repeat("*", len(end)+50))
	return err
}

func skip(r io.Reader, n int64) (err error) {
	if seeker, ok := r.(io.Seeker); ok {
		_, err = seeker.Seek(n, io.SeekCurrent)
	} else {
		_, err = io.CopyN(io.Discard, r, n)
	}
	return err
}
