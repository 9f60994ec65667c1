package nodelogs

import (
	"bytes"
	"io"
	"sync"
)

// maxLine bounds the memory held for output that has no line ends.
const maxLine = 64 << 10

// Console merges the output of many containers without mixing their lines.
type Console struct {
	mu  sync.Mutex
	err error
}

// Err returns the first error that writing met.
func (c *Console) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// Lines is one source of a Console. It holds back an unfinished line.
type Lines struct {
	console *Console
	w       io.Writer
	prefix  string
	held    []byte
	midLine bool // the start of an overlong line has been written
}

// Lines returns a writer that passes whole lines to w, each after prefix.
func (c *Console) Lines(w io.Writer, prefix string) *Lines {
	return &Lines{console: c, w: w, prefix: prefix}
}

func (l *Lines) Write(p []byte) (int, error) {
	l.held = append(l.held, p...)
	end := bytes.LastIndexByte(l.held, '\n') + 1
	if len(l.held)-end > maxLine {
		end = len(l.held)
	}
	return len(p), l.emit(end)
}

// Flush writes an unfinished last line. Prefixed output gains a line end, lest
// the next prefix land in mid-line; other output stays as it was written.
func (l *Lines) Flush() error {
	if l.prefix != "" && (len(l.held) > 0 || l.midLine) {
		l.held = append(l.held, '\n')
	}
	return l.emit(len(l.held))
}

func (l *Lines) emit(end int) error {
	if end == 0 {
		return nil
	}
	var out []byte
	for line := range bytes.Lines(l.held[:end]) {
		if !l.midLine {
			out = append(out, l.prefix...)
		}
		out = append(out, line...)
		l.midLine = line[len(line)-1] != '\n'
	}
	l.held = append(l.held[:0], l.held[end:]...)

	l.console.mu.Lock()
	defer l.console.mu.Unlock()
	if l.console.err == nil {
		_, l.console.err = l.w.Write(out)
	}
	return l.console.err
}
