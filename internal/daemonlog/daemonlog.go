// Package daemonlog is a daemon's own log. Its level can change while it runs,
// it keeps its latest lines for the web port, and it writes the few kinds of
// line that other programs parse in the layout that they expect of stock.
package daemonlog

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
)

// keptBytes is how much of the log is always at hand. Twice that is held at most.
const keptBytes = 256 << 10

// Log is where a daemon's lines go.
type Log struct {
	Level slog.LevelVar

	mu     sync.Mutex
	to     io.Writer
	recent []byte
}

// New returns a logger that writes text.
func New(to io.Writer, level slog.Level) *slog.Logger {
	l := &Log{to: to}
	l.Level.Set(level)
	return slog.New(handler{slog.NewTextHandler(l, &slog.HandlerOptions{Level: &l.Level}), l})
}

// Of returns what is behind a logger from [New], or nil for any other.
func Of(logger *slog.Logger) *Log {
	h, _ := logger.Handler().(handler)
	return h.log
}

// Write takes one whole line.
func (l *Log) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.recent = append(l.recent, line[max(0, len(line)-keptBytes):]...); len(l.recent) > 2*keptBytes {
		cut := bytes.LastIndexByte(l.recent[:len(l.recent)-keptBytes], '\n')
		l.recent = slices.Delete(l.recent, 0, cut+1)
	}
	return l.to.Write(line)
}

// Recent returns the latest lines.
func (l *Log) Recent() []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	return bytes.Clone(l.recent)
}

// A StockLine is logged as the only attribute of a record, under [LineKey]. It
// takes the record's place, in the layout of Hadoop's log4j.properties.
type StockLine interface {
	fmt.Stringer
	// Logger returns stock's level and class for the line.
	Logger() (level, class string)
}

// LineKey is the key of a [StockLine].
const LineKey = "line"

type handler struct {
	slog.Handler
	log *Log
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(attrs), h.log}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.log}
}

func (h handler) Handle(ctx context.Context, r slog.Record) error {
	var line StockLine
	r.Attrs(func(a slog.Attr) bool {
		if a.Key == LineKey {
			line, _ = a.Value.Any().(StockLine)
		}
		return false
	})
	if line == nil {
		return h.Handler.Handle(ctx, r)
	}
	level, class := line.Logger()
	_, err := fmt.Fprintf(h.log, "%s %s %s: %s\n", r.Time.Format("2006-01-02 15:04:05,000"), level, class, line)
	return err
}
