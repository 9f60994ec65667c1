package nodelogs

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"strconv"
	"strings"
)

// Whole is the size that asks for all of a file.
const Whole = math.MaxInt64

const maxHeaderLines = 16

// Framed returns a file between the header and trailer that `yarn logs` prints.
// size limits it to that many bytes from the start, or if negative, from the end.
func (c Container) Framed(ctx context.Context, file string, size int64) (io.ReadCloser, error) {
	u := c.url
	u.Path, u.RawPath = u.Path+"/"+file, u.Path+"/"+url.PathEscape(file)
	return c.client.get(ctx, u, "text/plain", url.Values{"size": {strconv.FormatInt(size, 10)}})
}

// Span returns where the part that size selects begins in a file of the given
// length, and how long it is.
func Span(length, size int64) (start, n int64) {
	if size >= 0 {
		return 0, min(size, length)
	}
	start = max(length+size, 0)
	return start, length - start
}

// Copy writes the bare contents of a file, limited by size as in [Container.Framed].
func (c Container) Copy(ctx context.Context, w io.Writer, file string, size int64) error {
	answer, err := c.open(ctx, file, size)
	if err != nil {
		return err
	}
	defer answer.Close()
	_, n := Span(answer.length, size)
	_, err = answer.copy(w, 0, n)
	return err
}

// CopyFrom writes the bytes of f from offset to its present end, which may lie
// past f.Size by now, and returns how many it wrote.
//
// The API can only count back from the end of a file that may be growing. So
// this asks for a longer tail than it needs and skips the overlap, and asks
// again if the file outgrew that margin.
func (c Container) CopyFrom(ctx context.Context, w io.Writer, f File, offset int64) (int64, error) {
	length := f.Size
	for margin := int64(1 << 10); ; margin *= 4 {
		size := -(max(length-offset, 0) + margin)
		tail, err := c.open(ctx, f.Name, size)
		if err != nil {
			return 0, err
		}
		start, _ := Span(tail.length, size)
		if start <= offset {
			defer tail.Close()
			return tail.copy(w, offset-start, tail.length-offset)
		}
		tail.Close()
		margin, length = max(margin, tail.length-length), tail.length
	}
}

// contents is an answer read up to the end of its header.
type contents struct {
	*bufio.Reader
	io.Closer
	length int64 // of the whole file
}

func (c Container) open(ctx context.Context, file string, size int64) (*contents, error) {
	body, err := c.Framed(ctx, file, size)
	if err != nil {
		return nil, err
	}
	r := bufio.NewReader(body)
	length, err := readHeader(r)
	if err != nil {
		body.Close()
		return nil, fmt.Errorf("read %s from %s: %w", file, c.url.Host, err)
	}
	return &contents{r, body, length}, nil
}

func (c *contents) copy(w io.Writer, skip, n int64) (int64, error) {
	if n <= 0 {
		return 0, nil
	}
	if _, err := io.CopyN(io.Discard, c, skip); err != nil {
		return 0, err
	}
	written, err := io.CopyN(w, c, n)
	if err == nil {
		_, _ = c.Discard(maxErrorBytes) // reading past the trailer frees the connection for reuse
	}
	return written, err
}

// readHeader returns the length that a log's header states.
func readHeader(r *bufio.Reader) (int64, error) {
	length := int64(-1)
	for range maxHeaderLines {
		raw, err := r.ReadSlice('\n')
		if err != nil {
			return 0, fmt.Errorf("log header: %w", err)
		}
		key, value, _ := strings.Cut(strings.TrimSpace(string(raw)), ":")
		switch {
		case key == "LogLength":
			if length, err = strconv.ParseInt(value, 10, 64); err != nil {
				return 0, fmt.Errorf("log header: %w", err)
			}
		case key == "LogContents" && length >= 0:
			return length, nil
		}
	}
	return 0, errors.New("the answer has no log header")
}
