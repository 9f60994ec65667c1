package logview

import (
	"bytes"
	"context"
	"embed"
	"net/http"
	"strconv"
	"unicode/utf8"

	"github.com/bobbin-yarn/bobbin/internal/httpd/page"
)

// windowSize is how many bytes of a log one page shows.
const windowSize = 128 << 10

//go:embed log.html
var files embed.FS

var logTemplate = page.Parse(files, "log.html")

type view struct {
	*Logs
	Problem string
	Files   []fileTab
	File    log
	Search  string

	Start, End int64
	Text       match // Before holds all of it unless a match is marked
	AtEnd      bool
	Matches    []match

	Self, Raw, Download         string
	First, Earlier, Later, Last string
}

type fileTab struct {
	page.Tab
	Size int64
}

// Aggregated reports whether the file shown comes from the store.
func (v view) Aggregated() bool { return v.File.aggregated }

// Twin reports whether the file's address needs the parameter part.
func (v view) Twin() bool { return v.File.twin }

// Follows reports whether the page shows the end of a log that may grow.
func (v view) Follows() bool { return v.Growing && v.AtEnd && !v.File.aggregated }

// LinkTo leads to a match among the lines around it.
func (v view) LinkTo(m match) string {
	return v.link(v.File, "start", offset(max(0, m.Offset-windowSize/8)), "mark", offset(m.Offset), "length", strconv.Itoa(len(v.Search)))
}

func offset(n int64) string { return strconv.FormatInt(n, 10) }

func (c *Logs) sendPage(w http.ResponseWriter, r *http.Request, logs []log, l log, asked byteRange) {
	query := r.URL.Query()
	v := view{
		Logs: c, File: l, Search: query.Get("q"),
		Self: c.link(l), Raw: c.link(l, "format", "text"), Download: c.link(l, "format", "download"),
	}
	for _, other := range logs {
		tab := page.Tab{Link: page.Link{Text: other.Name, URL: c.link(other)}, Current: other.Name == l.Name && other.twin == l.twin}
		if other.twin {
			tab.Text += " (aggregated)"
		}
		v.Files = append(v.Files, fileTab{tab, other.Size})
	}
	var err error
	if v.Start, v.End = asked.within(l.Size); v.Search != "" {
		v.Matches, v.End, err = search(r.Context(), l, v.Search, v.Start)
		if v.End < l.Size {
			v.Later = c.link(l, "q", v.Search, "start", offset(v.End))
		}
	} else {
		mark, _ := strconv.ParseInt(query.Get("mark"), 10, 64) // without a usable place, nothing is marked
		length, _ := strconv.ParseInt(query.Get("length"), 10, 16)
		err = v.readWindow(r.Context(), asked, mark, length)
	}
	if err != nil {
		c.render(w, r, statusOf(err), view{Problem: c.absence(err)})
		return
	}
	c.render(w, r, http.StatusOK, v)
}

// readWindow reads the window that begins at the asked start, or else the one that ends at the asked end.
func (v *view) readWindow(ctx context.Context, asked byteRange, mark, length int64) error {
	chosenEnd := false
	if asked.hasStart && asked.start >= 0 {
		chosenEnd = v.End > v.Start+windowSize
		v.End = min(v.End, v.Start+windowSize)
	} else {
		v.Start = max(v.Start, v.End-windowSize)
	}
	var window bytes.Buffer
	if err := v.File.copy(ctx, &window, v.Start, v.End); err != nil {
		return err
	}
	text := window.Bytes()
	v.AtEnd = v.End == v.File.Size
	// Where the window's edge is ours to choose, it falls between lines. The next window starts just there.
	if v.Start > 0 && (!asked.hasStart || asked.start < 0 || length > 0) {
		cut := bytes.IndexByte(text[:min(len(text)/2, 1<<10)], '\n') + 1
		for cut < min(len(text), utf8.UTFMax-1) && !utf8.RuneStart(text[cut]) {
			cut++
		}
		text, v.Start = text[cut:], v.Start+int64(cut)
	}
	if cut := bytes.LastIndexByte(text, '\n') + 1; chosenEnd && cut > len(text)/2 {
		text = text[:cut]
	} else if !v.AtEnd || v.Growing {
		text = wholeRunes(text)
	}
	v.End = v.Start + int64(len(text))

	v.Text.Before = asText(text)
	if at := mark - v.Start; length > 0 && mark >= v.Start && mark <= v.End-length {
		v.Text = match{Before: asText(text[:at]), Text: asText(text[at : at+length]), After: asText(text[at+length:])}
	}
	if v.Start > 0 {
		v.First, v.Earlier = v.link(v.File, "start", "0"), v.link(v.File, "end", offset(v.Start))
	}
	if !v.AtEnd {
		v.Later, v.Last = v.link(v.File, "start", offset(v.End)), v.Self
	}
	return nil
}

// wholeRunes leaves out a character that is cut short at the end.
func wholeRunes(text []byte) []byte {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax); i-- {
		if utf8.RuneStart(text[i]) {
			if !utf8.FullRune(text[i:]) {
				return text[:i]
			}
			break
		}
	}
	return text
}

func (c *Logs) render(w http.ResponseWriter, r *http.Request, status int, v view) {
	v.Logs = c
	title := c.Container.String()
	if v.File.Name != "" {
		title = v.File.Name + " of " + title
	}
	c.Site.Render(w, r, page.Page{Template: logTemplate, Title: title, Section: c.Section, Status: status, Live: c.Growing && v.Problem != "", Data: v})
}
