// Package logview is the page of a container's logs, wherever they are: a
// window on one file that follows its growth, a search, and the bare bytes.
package logview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-yarn/bobbin/internal/httpd/page"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

// Logs is one container's logs, for a viewer who may see them.
type Logs struct {
	Site      *page.Site
	Section   string
	Crumbs    []page.Link
	Container ids.Container
	Path      string // of the page, to which a file's name is added

	Node, Store Source // either may be nil
	Rolling     bool   // parts may be in the store while others are on the node
	Growing     bool   // read before any file's size, or a log could pass for complete

	State, Cause string // of the container, as far as they are known
	Facts        []Fact
	// Missing answers if there is no such log, or is nil to leave that to the page.
	Missing func()
}

// A Fact is something to say of the container. Its URL may be empty.
type Fact struct {
	Name string
	page.Link
}

// AddFact adds to what the page says of the container.
func (c *Logs) AddFact(name, text, url string) {
	c.Facts = append(c.Facts, Fact{name, page.Link{Text: text, URL: url}})
}

// AddMemory adds the container's grant, and its peak if that was measured.
func (c *Logs) AddMemory(grantedMiB, peakMiB int64) {
	if c.AddFact("Granted", page.MiB(float64(grantedMiB)), ""); peakMiB > 0 {
		c.AddFact("Peak", page.MiB(float64(peakMiB)), "")
	}
}

// list looks in the store only if it must, since that costs calls to HDFS.
func (c *Logs) list(ctx context.Context, name string) (logs []log, _ error) {
	var errs []error
	add := func(source Source, aggregated bool) {
		files, err := source.List(ctx)
		errs = append(errs, err)
		slices.SortFunc(files, func(a, b File) int { return cmp.Compare(a.Name, b.Name) })
		onNode := logs
		for _, f := range files {
			logs = append(logs, log{f, source, aggregated, slices.ContainsFunc(onNode, func(l log) bool { return l.Name == f.Name })})
		}
	}
	if c.Node != nil {
		add(c.Node, false)
	}
	if c.Store != nil && (c.Rolling || !slices.ContainsFunc(logs, func(l log) bool { return name == "" || l.Name == name })) {
		add(c.Store, true)
	}
	return logs, errors.Join(errs...)
}

// telling lists first the logs that most often say what happened.
var telling = []string{"syslog", "stderr", "stdout", "prelaunch.err"}

// pick returns the log that the address names, or with no name the one most worth a look.
func (c *Logs) pick(logs []log, name string, twin bool) (log, bool) {
	if name != "" {
		i := slices.IndexFunc(logs, func(l log) bool { return l.Name == name && l.twin == twin })
		if i < 0 {
			return log{}, false
		}
		return logs[i], true
	}
	if len(logs) == 0 {
		return log{}, false
	}
	rank := func(l log) int {
		i := slices.IndexFunc(telling, func(part string) bool { return strings.HasSuffix(l.Name, part) })
		switch {
		case i < 0:
			return 2 * len(telling)
		case l.Size == 0:
			return len(telling) + i
		}
		return i
	}
	return slices.MinFunc(logs, func(a, b log) int { return rank(a) - rank(b) }), true
}

func (c *Logs) link(l log, pairs ...string) string {
	q := page.Query{Values: url.Values{}}
	if l.twin {
		q.Set("part", "aggregated")
	}
	return strings.TrimSuffix(c.Path+"/"+url.PathEscape(l.Name)+q.With(pairs...), "?")
}

// Serve answers for the named file, or with no name for the container. A
// browser gets the page. Any other caller of a file gets its bytes.
func (c *Logs) Serve(w http.ResponseWriter, r *http.Request, name string) {
	query := r.URL.Query()
	bare := name != "" && (query.Has("format") || !strings.Contains(r.Header.Get("Accept"), "text/html"))
	fail := func(status int, message string) {
		if bare {
			http.Error(w, message, status)
		} else {
			c.Site.Error(w, r, status, message, append(c.Crumbs, page.Link{Text: "Its logs", URL: c.Path})...)
		}
	}
	asked, err := parseRange(query)
	if err != nil {
		fail(http.StatusBadRequest, err.Error())
		return
	}
	if query.Get("format") == "text" && !query.Has("part") {
		c.Rolling = false // a follower asks every second
	}
	logs, err := c.list(r.Context(), name)
	l, found := c.pick(logs, name, query.Get("part") == "aggregated")
	switch {
	case found && bare:
		c.sendBytes(w, r, l, asked, fail)
	case found:
		c.sendPage(w, r, logs, l, asked)
	case c.Missing != nil:
		c.Missing()
	case len(logs) > 0 && err == nil:
		fail(http.StatusNotFound, fmt.Sprintf("%s has no log named %q.", c.Container, name))
	case bare:
		fail(statusOf(err), c.absence(err))
	default:
		c.render(w, r, statusOf(err), view{Problem: c.absence(err)})
	}
}

func statusOf(err error) int {
	switch {
	case err == nil:
		return http.StatusNotFound
	case errors.Is(err, fs.ErrPermission):
		return http.StatusForbidden
	}
	return http.StatusBadGateway
}

func (c *Logs) absence(err error) string {
	what := fmt.Sprintf("%s has no logs", c.Container)
	switch {
	case err != nil:
		return fmt.Sprintf("The logs of %s cannot be read: %v", c.Container, err)
	case c.Growing:
		return what + " yet."
	case c.Store == nil:
		return what + " here. It never started, or its node has deleted them. Log aggregation, which would keep them, is off."
	}
	return what + " on its node or among the aggregated logs. It never started, or they were not kept."
}

// A byteRange is stock's parameters start and end. A negative one counts from the end of the file.
type byteRange struct {
	start, end int64
	hasStart   bool
}

func parseRange(query url.Values) (byteRange, error) {
	start, startErr := strconv.ParseInt(cmp.Or(query.Get("start"), "0"), 10, 64)
	end, endErr := strconv.ParseInt(cmp.Or(query.Get("end"), strconv.Itoa(math.MaxInt)), 10, 64)
	switch {
	case startErr != nil || endErr != nil:
		return byteRange{}, errors.New("start and end must be numbers of bytes")
	case len(query.Get("q")) > longestNeedle:
		return byteRange{}, fmt.Errorf("a search may be at most %d bytes long", longestNeedle)
	}
	return byteRange{start, end, query.Get("start") != ""}, nil
}

func (b byteRange) within(size int64) (start, end int64) {
	place := func(offset int64) int64 {
		if offset < 0 {
			return max(0, size+offset)
		}
		return min(offset, size)
	}
	return place(b.start), max(place(b.start), place(b.end))
}

func (c *Logs) sendBytes(w http.ResponseWriter, r *http.Request, l log, asked byteRange, fail func(int, string)) {
	header := w.Header()
	header.Set("Content-Type", "text/plain; charset=utf-8")
	header.Set("Content-Security-Policy", "sandbox; default-src 'none'")
	header.Set("Cache-Control", "no-store")
	header.Set("Log-Size", strconv.FormatInt(l.Size, 10))
	header.Set("Log-Growing", strconv.FormatBool(c.Growing && !l.aggregated))
	if r.URL.Query().Get("format") == "download" {
		header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": c.Container.String() + "." + l.Name}))
	}
	start, end := asked.within(l.Size)
	sent := &limitedWriter{w, math.MaxInt64}
	if err := l.copy(r.Context(), sent, start, end); err != nil && sent.left < math.MaxInt64 {
		panic(http.ErrAbortHandler) // so that the caller sees a broken reply, not a short log
	} else if err != nil {
		header.Del("Content-Disposition")
		fail(statusOf(err), c.absence(err))
	}
}
